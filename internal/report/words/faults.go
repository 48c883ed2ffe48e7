package words

import (
	"cmp"
	"fmt"
	"math"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

func advisedGoLimit(limit float64) string {
	return fmt.Sprintf("%.0fMiB", math.Floor(measure.GoLimitShare*limit/units.MiB))
}

// fault words a fault in the set-up.
func (t teller) fault(f *result.Finding, fault *verdict.Fault) {
	s := fault.Run.Setup
	limit := units.Bytes(s.Limit)
	fix := f.Fix
	f.Fix = "Set it to " + advisedGoLimit(s.Limit) + "."
	switch fault.Kind {
	case verdict.StartUpPeak, verdict.HasZombies, verdict.Fragmented, verdict.MayBeLazy:
		f.Fix = fix
		otherFault(f, fault)
	case verdict.NoCollector:
		f.Title, f.Fix = "GOGC is off, and no GOMEMLIMIT takes its place", "Unset GOGC, or set GOMEMLIMIT a tenth below the container's limit."
	case verdict.TinyLimit:
		f.Title, f.Fix = "The limit of "+limit+" leaves a Go program very little room", "Raise it to at least 128Mi, and set GOMEMLIMIT below it."
	case verdict.GoLimitAbove:
		f.Title = fmt.Sprintf("GOMEMLIMIT is %s, above the %s limit", units.Bytes(s.GoLimit), limit)
	case verdict.GoLimitEqual:
		f.Title = "GOMEMLIMIT equals the " + limit + " limit, which leaves no room for anything but Go"
	case verdict.GoLimitUnset:
		f.Title = "GOMEMLIMIT is not set, so garbage can fill the " + limit + " limit"
	case verdict.WasKilled:
		f.Title, f.Fix, f.Evidence = victim(fault.Run)+" has been OOM-killed"+times(t.kills()), "", killSigns(fault.Run)
	case verdict.UnboundedVolume:
		f.Title = fmt.Sprintf("The volume %s (%s) is kept in memory and has no size limit", fault.Volume.Name, fault.Volume.MountPath)
		f.Fix = "Set its sizeLimit: what is written there counts against the container's limit."
	}
}

// killSigns words each sign of an OOM kill.
func killSigns(r *verdict.Run) []string {
	var signs []string
	if c := r.Setup.Container; c != nil && c.OOMKilled {
		signs = append(signs, killedStatus(c))
	}
	if kills := r.Source.Kills; len(kills) > 0 {
		signs = append(signs, killedMessage(kills[len(kills)-1]))
	}
	switch count, _ := r.Latest(evidence.OOMKills); {
	case len(signs) > 0:
	case count > 0:
		signs = append(signs, "the cgroup counts "+units.Count(count, "OOM kill"))
	case r.Setup.Killed:
		signs = append(signs, "this run ended in an OOM kill")
	}
	return signs
}

func killedStatus(c *evidence.Container) string {
	line := "its status says OOMKilled"
	if name := containerName(c); name != "" {
		line = "the status of " + name + " says OOMKilled"
	}
	if !c.KilledAt.IsZero() {
		line += " at " + c.KilledAt.UTC().Format("2006-01-02 15:04 UTC")
	}
	if c.Restarts > 0 {
		line += ", with " + units.Count(float64(c.Restarts), "restart") + " in all"
	}
	return line
}

func killedMessage(kill evidence.Kill) string {
	line := "the kernel reports an OOM kill involving " + cmp.Or(kill.Process, "a process")
	if usage, ok := kill.Figures.Get(evidence.Usage); ok && !kill.NodeWide {
		line += " at " + units.Bytes(usage)
	} else if anonymous, ok := kill.Figures.Get(evidence.ProcessAnon); ok {
		line += " at " + units.Bytes(anonymous)
	}
	if kill.NodeWide {
		line += " because the node, and not the container, ran out of memory"
	}
	return line
}

// containerName gives a container's name and its workload's, either of which an excerpt may lack.
func containerName(c *evidence.Container) string {
	if c.Name == "" || c.Workload == "" {
		return c.Name + c.Workload
	}
	return c.Name + " in " + c.Workload
}
