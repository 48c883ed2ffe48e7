package words

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// askForMissing asks for what the evidence lacks and takes a minute to get. It returns nothing where caulk
// has itself looked at the program, or only more time would tell.
func (t teller) askForMissing() []result.Step {
	r := t.Look
	if t.target != "" || t.Evidence.History != nil || r.HeapFollowed() {
		return nil
	}
	if next := t.cause().Entry.Next; t.Claim.Rule == verdict.Unreaped {
		return []result.Step{{Why: next.Why, Command: cmp.Or(t.exec(next.Command), next.Command)}}
	}
	var steps []result.Step
	lacks := r.Lacks()
	if lacks.Container {
		steps = append(steps, t.readStat("The Go heap is small, so read the container's memory.stat, which says where the rest is")...)
	}
	ofGoroutines := slices.ContainsFunc(t.Findings, func(f diagnose.Finding) bool {
		return f.Site != nil && (len(f.Entry.Signs.Goroutine) > 0 || f.Entry.Kind == catalog.StuckGoroutine)
	})
	if lacks.Goroutines && (ofGoroutines || r.Crowded()) {
		steps = append(steps, t.fetch("Take one whole goroutine dump, which shows who started them and how long they have waited", "goroutines.txt", "goroutine?debug=2"))
	}
	if lacks.Heap {
		why := cmp.Or(
			when(t.Claim.Rule == verdict.KilledAtStart, "Raise the limit so that it starts, and take one heap profile at once, to see what it loads"),
			when(t.Claim.Kind == verdict.AtRisk, "Take one heap profile while memory is high, before it is killed"),
			when(r.Profiled(), "Give one whole heap profile, whose stacks show who is behind this"),
			"Take one heap profile, which shows what the Go heap holds")
		steps = append(steps, t.fetch(why, "heap.pb.gz", "heap?gc=1"))
	}
	// One look at a pod takes both profiles.
	return slices.CompactFunc(steps, func(a, b result.Step) bool { return a.Command == b.Command })
}

// fetch suggests saving one of pprof's pages, and setting it beside the memory that is known.
func (t teller) fetch(why, file, page string) result.Step {
	if workload := t.workload(); workload != "" {
		return result.Step{Why: why, Command: "caulk diagnose " + workload}
	}
	mebibytes := func(flag string, bytes float64) string {
		return when(bytes >= units.MiB, fmt.Sprintf(" --%s %.0fMiB", flag, bytes/units.MiB))
	}
	now := t.Look.Memory.Now
	return result.Step{
		Why: why + " (put in the program's pprof address)",
		Command: fmt.Sprintf("curl -o %s '%s/debug/pprof/%s' && caulk diagnose %[1]s", file, usualTarget, page) +
			when(now.Scope != ledger.Known && len(t.Evidence.Kills) == 0, mebibytes("observed", t.Look.Memory.InUse())) +
			when(t.Claim.Rule != verdict.KilledAtStart, mebibytes("limit", t.Look.Setup.Limit)),
	}
}
