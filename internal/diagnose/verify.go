package diagnose

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
)

// A Proof is what became of the leaks of one answer in another.
type Proof struct {
	Before, After *Answer
	Checks        []verdict.Check
	Outcome       result.Outcome
}

// Verify compares the answers from before and after a change.
func Verify(before, after *Answer) *Proof {
	checks := verdict.Checks(before.Decision, after.Decision, after.Options.Tolerate)
	return &Proof{Before: before, After: after, Checks: checks, Outcome: verdict.Outcome(checks)}
}

// Measured reports whether the evidence has any figure of memory or of goroutines.
func (a *Answer) Measured() bool {
	return len(a.Run.Memory.Now.Parts)+a.Run.Goroutines.Len()+a.Run.Heap().Len() > 0 || a.Run.Profiled()
}

// SplitAtRollout parts a history into the runs of its latest image and those before. It reports whether
// there are any of the latter.
func SplitAtRollout(h *evidence.History) (before, after *evidence.History, ok bool) {
	if len(h.Lifetimes) == 0 {
		return nil, nil, false
	}
	// Replicas of two images may end together, so the latest is the one that started last.
	latest := slices.MaxFunc(h.Lifetimes, func(a, b *evidence.Lifetime) int { return a.Snapshots[0].Time.Compare(b.Snapshots[0].Time) }).Build.Image
	part := func(isLatest bool) *evidence.History {
		ev := *h.Evidence
		ev.Lifetimes = slices.DeleteFunc(slices.Clone(ev.Lifetimes), func(l *evidence.Lifetime) bool {
			return l.Build.Image == "" || (l.Build.Image == latest) != isLatest
		})
		return &evidence.History{Evidence: &ev, End: h.End, Step: h.Step}
	}
	if before, after = part(false), part(true); len(before.Lifetimes) == 0 || len(after.Lifetimes) == 0 {
		return nil, nil, false
	}
	last := before.Lifetimes[len(before.Lifetimes)-1].Snapshots
	before.End = last[len(last)-1].Time
	return before, after, true
}
