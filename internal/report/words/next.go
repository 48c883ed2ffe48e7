package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
)

// next says what to do to settle a verdict, or to find what is behind it.
func (t teller) next() []result.Step {
	if t.summary() == noHistory {
		return []result.Step{{Why: "Check the name, the namespace and any label matchers, and that the kubelet's /metrics/cadvisor is scraped"}}
	}
	steps := slices.Concat(t.chooseContainer(), t.readLedger(), t.passFigures())
	switch t.Verdict {
	case result.OutsideHeap:
		steps = append(steps, t.lookOutside()...)
		if !slices.ContainsFunc(steps, func(s result.Step) bool { return s.Command != "" }) {
			_, split := t.Run.Memory.Now.Parts[ledger.Stacks]
			steps = append(steps, t.record(cmp.Or(when(split, "Record for longer, to see whether it levels off"), "Record the Go runtime's figures beside the container's"), shortestWatch))
		}
	case result.Suspect, result.Inconclusive:
		missing := slices.DeleteFunc(t.askForMissing(), func(s result.Step) bool {
			return slices.ContainsFunc(steps, func(have result.Step) bool { return have.Command == s.Command })
		})
		if steps = append(steps, missing...); len(missing) == 0 || t.Run.Followed() {
			steps = append(steps, t.settle())
		}
	case result.Leak:
		steps = append(steps, t.findCulprit()...)
	case result.NoLeak:
	}
	return slices.Concat(steps, t.findHolder(), t.compareBuilds())
}

func (t teller) chooseContainer() []result.Step {
	var names []string
	for _, c := range t.Look.Setup.Choices {
		names = append(names, cmp.Or(containerName(&c), "one with no name"))
	}
	if len(names) == 0 {
		return nil
	}
	return []result.Step{{Why: "No manifest was used. Give only the program's, or name its container with -c. They are: " + strings.Join(slices.Compact(names), ", ")}}
}

// readLedger asks for memory.stat where most of the container's memory is unexplained, or a trimmed one
// gives only a part of it.
func (t teller) readLedger() []result.Step {
	now := t.Run.Memory.Now
	_, anonymous := now.Sum(ledger.Anonymous, ledger.Native)
	_, cgroup := now.Sum(ledger.ActiveCache, ledger.InactiveCache, ledger.Cache, ledger.Tmpfs, ledger.ReclaimableKernel)
	lacking := now.Parts[ledger.Unexplained] > now.Total/2 || cgroup && !anonymous || t.Where == result.PageCache && now.MayHideTmpfs()
	if t.Verdict == result.Leak || t.Verdict == result.NoLeak || now.Scope == ledger.Process || !lacking {
		return nil
	}
	return t.readStat("Read the container's memory.stat, which says where the memory is")
}

func (t teller) readStat(why string) []result.Step {
	step := result.Step{Why: why}
	if step.Command = t.exec(`sh -c 'cat /sys/fs/cgroup/memory.stat || cat /sys/fs/cgroup/memory/memory.stat'`); step.Command == "" {
		return nil
	}
	step.Command += " > memory.stat && caulk diagnose memory.stat"
	return []result.Step{step}
}

func (t teller) passFigures() []result.Step {
	figures := t.Evidence.ProseFigures
	if len(figures) == 0 || t.Evidence.Observed != nil || t.Verdict == result.Leak || t.Verdict == result.NoLeak {
		return nil
	}
	return []result.Step{{Why: fmt.Sprintf(
		"The text seems to give figures, such as %q (%s). Prose is not interpreted: if they are the container's memory, pass them as --observed 1.3GiB or --observed 250MiB..1.3GiB/4w",
		figures[0].Phrase, figures[0].Origin)}}
}

// cause returns the first finding if it is a cause, and otherwise one that is empty.
func (t teller) cause() diagnose.Finding {
	if len(t.Findings) == 0 || t.Findings[0].Role != result.Cause {
		return diagnose.Finding{Entry: &catalog.Entry{}}
	}
	return t.Findings[0]
}

func (t teller) lookOutside() []result.Step {
	if next := t.cause().Entry.Next; next.Command != "" && t.exec(next.Command) != "" {
		return []result.Step{{Why: next.Why, Command: t.exec(next.Command)}}
	}
	return nil
}

// settle suggests a recording that is long enough to lift the doubts.
func (t teller) settle() result.Step {
	r := t.Run
	why, seconds := "Record for long enough to show whether memory keeps growing", longerTimes*r.Span()
	if !r.Followed() {
		return t.record(why, shortestWatch)
	} else if !r.Timed {
		return t.record(why, longerTimes*shortestWatch)
	}
	if age, _ := r.Age(); t.Claim.Rule == verdict.Steps {
		seconds = max(seconds, 2*age)
	}
	for _, d := range slices.Concat(t.Case.Against(t.Claim), t.levelDoubts()) {
		switch d.Rule {
		case verdict.NotRuledOut:
			return t.record("Record for "+duration(watchMargin*d.Watch)+", to rule out a leak as fast as you tolerate", watchMargin*d.Watch)
		case verdict.DailyCycle, verdict.WarmUp, verdict.UsualLevel:
			return t.record("Record for more than a day, or with heap profiles, which show whether what is gained stays", d.Watch)
		case verdict.CoarseSamples:
			why = "Record with the program's /metrics, or with runtime.MemProfileRate at its default"
		case verdict.Idle:
			why = "Record while the program is at work"
		default:
		}
		seconds = max(seconds, watchMargin*d.Watch)
	}
	return t.record(why, min(seconds, longestWatch))
}

// findCulprit asks for what would name the function behind a leak.
func (t teller) findCulprit() []result.Step {
	switch site, r := t.cause().Site, t.Look; {
	case site != nil && (site.Culprit != nil || site.External() || len(site.Families) > 0):
		return nil
	case site != nil && site.CutAt() > 0:
		return t.deepen(site.CutAt())
	case r.Unsampled() || r.Coarse():
		return []result.Step{t.record("Start it with runtime.MemProfileRate at its default, and record again. Until then no profile can name the function", shortestWatch)}
	case !r.HeapFollowed():
		return append(t.askForMissing(), t.record("Take heap and goroutine profiles over time, to find the function to change", shortestWatch))
	}
	why := "None of your code is in the growing stacks yet; record for longer, or name your code with --own"
	if site := t.cause().Site; site != nil && site.Module() != "" {
		why = "It is allocated in " + site.Module() + ", a dependency. To see where, run this again with --own " + site.Module() + ". To see whether it levels off"
	}
	return []result.Step{t.record(why, min(longerTimes*t.Look.Span(), longestWatch))}
}

// findHolder suggests reading the heap where a profile names only who allocates.
func (t teller) findHolder() []result.Step {
	cause := t.cause()
	allocates := cause.Entry.Kind == catalog.InformerCache || cause.Entry.Kind == catalog.UnboundedGrowth && (cause.Site.Culprit != nil || t.Look.Unsampled())
	if !allocates || t.HeapWasCopied() || !t.holdersCanRead() {
		return nil
	}
	return []result.Step{{Why: "A profile shows who allocates, and other code may keep it. This stops the program briefly, and shows the holder", Command: t.holders()}}
}

// compareBuilds points to verify where the evidence is of two builds.
func (t teller) compareBuilds() []result.Step {
	var ids []string
	for _, program := range t.Case.Programs {
		for _, r := range program.Where(func(r *verdict.Run) bool { return r.Source == t.Evidence && r.Followed() && r.Build.ID != "" }) {
			ids = append(ids, r.Build.ID)
		}
	}
	if len(slices.Compact(ids)) < 2 && t.earlierLeak() == nil {
		return nil
	}
	step := result.Step{Why: "The evidence is of two builds. To prove a fix, compare them for the same work", Command: "caulk verify BEFORE AFTER"}
	if t.Evidence.History != nil {
		step.Command = "caulk verify --prometheus URL " + cmp.Or(t.workload(), "deploy/NAME")
	}
	return []result.Step{step}
}
