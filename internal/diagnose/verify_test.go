package diagnose_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/report/words"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// verifies checks the outcome of a change, and the status of each leak.
func verifies(t *testing.T, before, after *program, want result.Outcome, statuses ...result.Status) *result.Verification {
	t.Helper()
	v := words.Verification(diagnose.Verify(before.answer(t), after.answer(t)), "", "")
	var got []result.Status
	for _, c := range v.Findings {
		got = append(got, c.Status)
	}
	if v.Result != want || !slices.Equal(got, statuses) {
		t.Errorf("got %s with %v (%s), want %s with %v", v.Result, got, v.Summary, want, statuses)
	}
	return v
}

// working leaks so many MiB a minute in a function, at so many reconciles a minute.
func working(function string, mib, reconciles float64) *program {
	return newProgram(12).heap(level(20), app+"load", "main.main").heap(line(4, mib), app+function, reconcile).
		mib(evidence.LiveHeap, line(24, mib)).figure(evidence.Reconciles, line(100, reconciles))
}

func TestEachOutcomeFollowsFromThePaceForTheSameWork(t *testing.T) {
	before := func() *program { return working("remember", 4, 600) }
	v := verifies(t, before(), working("remember", 0, 600), result.Fixed, result.Gone)
	if c := v.Findings[0]; c.After.BytesPerHour.High >= c.Before.BytesPerHour.Low/2 || c.Work.Ratio != 1 {
		t.Errorf("got %+v", c)
	}
	verifies(t, before(), before(), result.NotFixed, result.StillThere)
	verifies(t, before(), working("remember", 1, 600), result.Reduced, result.Slower)
	verifies(t, before(), working("remember", 1, 150), result.NotFixed, result.StillThere)
	verifies(t, before(), working("remember", 12, 600), result.Regressed, result.StillThere)
	verifies(t, before(), working("remember", 12, 1800), result.NotFixed, result.StillThere)
	verifies(t, before(), working("remember", 0, 0), result.Unproven, result.NotShown)
	verifies(t, working("remember", 0, 600), before(), result.Regressed, result.New)
	verifies(t, working("remember", 0, 600), working("remember", 0, 600), result.Unproven)
}

func TestARunThatIsTooShortIsToldHowLongToRecord(t *testing.T) {
	brief := working("remember", 0, 10).every(time.Second)
	if v := verifies(t, working("remember", 4, 600), brief, result.Unproven, result.NotShown); v.Next[0].Command == "" {
		t.Errorf("next is %v", v.Next)
	}
	strict := working("remember", 0, 600)
	strict.opts.Tolerate = units.MiB
	verifies(t, working("remember", 4, 600), strict, result.Unproven, result.NotShown)
}

func TestALeakThatCouldHideInTheFirstRunIsNotCalledOldOrNew(t *testing.T) {
	brief := working("remember", 0, 10).every(time.Second)
	if v := verifies(t, brief, working("remember", 4, 600), result.NotFixed, result.StillThere); !strings.Contains(v.Summary, "cannot rule it out") {
		t.Error(v.Summary)
	}
}

func TestALeakIsFollowedThroughARenameButAnotherIsNew(t *testing.T) {
	verifies(t, working("remember", 4, 600), working("recall", 4, 600), result.NotFixed, result.StillThere)
	moved := working("remember", 0, 600).heap(line(0, 4), app+"hoard", reconcile).mib(evidence.LiveHeap, line(24, 4))
	verifies(t, working("remember", 4, 600).heap(level(1), app+"hoard", reconcile), moved, result.Regressed, result.Gone, result.New)
}

func TestWithoutACounterWorkIsWhatTheLeakingPathStillAllocates(t *testing.T) {
	run := func(leak, bySync, byPoll float64) *program {
		p := newProgram(12).heap(line(4, leak), app+"get", app+"sync").heap(level(0), app+"get", app+"poll")
		for i, mib := range []float64{bySync, byPoll} {
			p.life.Stacks[i].AllocatedEarlier, p.life.Stacks[i].Allocated = 100*units.MiB, int64((100+mib)*units.MiB)
		}
		return p
	}
	verifies(t, run(4, 50, 2), run(0, 50, 2), result.Fixed, result.Gone)
	verifies(t, run(4, 50, 2), run(0, 0, 200), result.Unproven, result.NotShown)
}

func TestGoroutinesAndNativeMemoryAreFollowedToo(t *testing.T) {
	stuck := func(gain float64) *program {
		return working("remember", 0, 600).goroutines(line(3, gain), "runtime.chansend", app+"probe.func1")
	}
	verifies(t, stuck(10), stuck(0), result.Fixed, result.Gone)
	verifies(t, stuck(10), stuck(2), result.Reduced, result.Slower)
	native := func(mib float64) *program {
		return newProgram(8).container(sizes{ledger.Native: line(10, mib)}).figure(evidence.Reconciles, line(0, 60))
	}
	verifies(t, native(30), native(0), result.Fixed, result.Gone)
	verifies(t, native(30), native(30), result.NotFixed, result.StillThere)
}

func TestARolloutIsJudgedByTheImageBeforeIt(t *testing.T) {
	rollout := func(hours int, heap curve) result.Outcome {
		before, after, _ := diagnose.SplitAtRollout(historyOf(ran("a", "v1", 0, 199, line(100, 2)), ran("b", "v2", 200, 200+hours, heap)).History)
		answer := func(h *evidence.History) *diagnose.Answer {
			return diagnose.Diagnose(&evidence.Evidence{History: h}, catalogue(t), diagnose.Options{})
		}
		return diagnose.Verify(answer(before), answer(after)).Outcome
	}
	for want, got := range map[result.Outcome]result.Outcome{
		result.Fixed: rollout(100, daily), result.NotFixed: rollout(100, line(100, 2)), result.Unproven: rollout(3, level(100)),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRunsOfTwoProgramsDoNotResembleEachOther(t *testing.T) {
	of := func(module string) *diagnose.Answer {
		return newProgram(3).heap(level(9), module+"/a.F", module+"/b.F", module+"/c.F", "main.main").answer(t)
	}
	if shop := of("acme.io/shop").Run; !shop.Resembles(of("acme.io/shop").Run.Run) || shop.Resembles(of("acme.io/bank").Run.Run) {
		t.Error("the programs are not told apart")
	}
}
