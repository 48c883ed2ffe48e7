package diagnose_test

import (
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// leaky leaks 4 MiB a minute in app.remember.
func leaky(snapshots int) *program {
	return newProgram(snapshots).heap(level(20), app+"load", "main.main").heap(line(4, 4), app+"remember", reconcile).
		mib(evidence.LiveHeap, line(24, 4))
}

func healthy(snapshots int) *program {
	return newProgram(snapshots).heap(level(40), app+"load", "main.main").mib(evidence.LiveHeap, level(40))
}

func TestALeakHasARateByTheHourAndByTheReconcile(t *testing.T) {
	d := leaky(8).figure(evidence.Reconciles, line(100, 1024)).diagnose(t).
		is(result.Leak).in(result.GoHeap).causes("unbounded-growth remember").says("too short to rule out a plateau")
	near(t, "bytes an hour", d.BytesPerHour.Value, 240*units.MiB)
	near(t, "bytes a reconcile", d.Findings[0].BytesPerReconcile, 4*units.KiB)
}

func TestGrowthInAProcessThatIsStillStartingIsOnlySuspect(t *testing.T) {
	leaky(8).every(time.Second).aged(time.Second).diagnose(t).is(result.Suspect).says("only 8 s old")
}

func TestSnapshotsWithoutTimesGetNoRate(t *testing.T) {
	p := leaky(8)
	for _, s := range p.life.Snapshots {
		s.Time = time.Time{}
	}
	if d := p.diagnose(t).is(result.Leak).says("no rate"); d.BytesPerHour != nil || d.Findings[0].BytesPerHour != nil {
		t.Errorf("there is a rate: %+v", d.Diagnosis)
	}
}

func TestOneOrTwoSnapshotsAreAtMostSuspect(t *testing.T) {
	newProgram(1).heap(level(900), app+"remember").diagnose(t).is(result.Suspect).causes("unbounded-growth remember").says("caulk record")
	newProgram(2).heap(line(10, 80), app+"remember").diagnose(t).is(result.Suspect).causes("unbounded-growth remember").says("two snapshots")
	healthy(1).diagnose(t).is(result.Inconclusive).says("One snapshot", "caulk record")
	healthy(2).diagnose(t).is(result.Inconclusive)
}

func TestAQuietLookClearsAYoungProcessButNotAnOldOne(t *testing.T) {
	healthy(8).diagnose(t).is(result.NoLeak).in(result.Nowhere).causes().says("could hide")
	healthy(8).aged(4*units.Week).diagnose(t).is(result.Inconclusive).says("4 weeks old", "caulk record")
}

func TestAProcessOfUnknownAgeIsNotCleared(t *testing.T) {
	p := healthy(8)
	p.life.Started = time.Time{}
	p.diagnose(t).is(result.Inconclusive).says("age is unknown")
}

func TestTheExactHeapOverrulesTheSamples(t *testing.T) {
	leaky(8).mib(evidence.LiveHeap, level(40)).diagnose(t).is(result.NoLeak).says("only ever grew")
}

func TestASiteThatOnlyGrewKeepsProfilesAloneFromClearingAProgram(t *testing.T) {
	newProgram(8).heap(level(40), app+"load").heap(line(0, 0.5), app+"remember").diagnose(t).is(result.Inconclusive).says("only ever grew")
}

func TestACacheThatFillsAndASpikeAreNotes(t *testing.T) {
	fill := points(0, 20, 40, 50, 50, 50, 50, 50)
	newProgram(8).heap(fill, app+"cache").mib(evidence.LiveHeap, fill).diagnose(t).is(result.NoLeak).finds(result.Note, "bounded-cache cache")
	spike := points(10, 10, 90, 10, 10, 85, 10, 10)
	newProgram(8).heap(spike, app+"index").mib(evidence.LiveHeap, spike).diagnose(t).is(result.NoLeak).finds(result.Note, "spike index")
}

func TestGrowthThatSlowsIsInconclusive(t *testing.T) {
	slowing := points(0, 35, 57, 72, 82, 88, 92, 95)
	newProgram(8).heap(slowing, app+"cache").mib(evidence.LiveHeap, slowing).diagnose(t).is(result.Inconclusive).says("more slowly")
}

func TestMetricsAloneShowALeakAndAskForProfiles(t *testing.T) {
	newProgram(8).mib(evidence.LiveHeap, line(20, 3)).diagnose(t).is(result.Leak).causes("unbounded-growth").says("Take heap and goroutine profiles")
	newProgram(8).figure(evidence.Goroutines, line(50, 30)).diagnose(t).is(result.Leak).in(result.GoStacks).causes("stuck-goroutine")
}

func TestTheHeapGoalSeesThroughGarbage(t *testing.T) {
	garbage := points(70, 45, 78, 50, 95, 62, 70, 101)
	newProgram(8).mib(evidence.HeapObjects, garbage).mib(evidence.HeapGoal, line(80, 4)).diagnose(t).is(result.Leak)
	newProgram(8).mib(evidence.HeapObjects, line(42, 5)).mib(evidence.HeapGoal, level(80)).diagnose(t).is(result.NoLeak)
}

func TestAGoalThatAnUntoldLimitHoldsStillHidesNoLeak(t *testing.T) {
	pinned := func() *program {
		return newProgram(12).mib(evidence.HeapGoal, level(90)).mib(evidence.HeapObjects, line(66, 2))
	}
	d := pinned().heap(line(64, 2), app+"remember", reconcile).diagnose(t).is(result.Leak).causes("unbounded-growth remember")
	near(t, "the live heap", d.Series.Values[11], 88*units.MiB)
	pinned().figure(evidence.LastGC, line(1e9, 60)).diagnose(t).is(result.Leak)
}

func TestGarbageThatIsSeldomLowDoesNotDiscreditTheGoal(t *testing.T) {
	garbage := func(i int) float64 { return 58 + float64(i*7%40) }
	d := newProgram(200).every(time.Hour).mib(evidence.HeapGoal, level(100)).mib(evidence.HeapObjects, garbage).diagnose(t).is(result.NoLeak)
	near(t, "the live heap", d.Series.Values[199], 50*units.MiB)
}

func TestASiteThatOnlyReplacesAnotherIsNoLeak(t *testing.T) {
	renewed := func() *program {
		return newProgram(8).heap(line(60, -6), app+"load", reconcile).heap(line(0, 6), app+"refresh", reconcile)
	}
	renewed().diagnose(t).is(result.Inconclusive).says("as fast as others shrink")
	d := renewed().mib(evidence.LiveHeap, level(60)).diagnose(t).is(result.NoLeak).says("while others shrank as much", "look again later")
	if d.HiddenBytesPerHour != 0 {
		t.Errorf("a hidden leak is bounded at %.0f bytes an hour", d.HiddenBytesPerHour)
	}
}

func TestGoroutinesThatComeInBurstsKeepAProgramFromBeingCleared(t *testing.T) {
	healthy(8).figure(evidence.Goroutines, points(200, 200, 400, 400, 400, 600, 600, 600)).diagnose(t).is(result.Inconclusive).says("200 to 600")
}

func TestRisingOpenFilesKeepAProgramFromBeingCleared(t *testing.T) {
	healthy(8).figure(evidence.OpenFiles, line(10, 50)).diagnose(t).is(result.Inconclusive).says("open files went from 10 to 360")
}

func TestALeakInAnEarlierLifetimeOutweighsAFreshRestart(t *testing.T) {
	ev := &evidence.Evidence{Lifetimes: []*evidence.Lifetime{leaky(20).life, healthy(3).life}}
	diagnoseAll(t, ev, diagnose.Options{}).is(result.Leak)
}

func TestAClimbThatEndsInAKillAgainAndAgainIsALeak(t *testing.T) {
	sawtooth := func(shape curve, runs int) outcome {
		ev := &evidence.Evidence{}
		for range runs {
			life := newProgram(8).mib(evidence.WorkingSet, shape).life
			life.Killed = true
			ev.Lifetimes = append(ev.Lifetimes, life)
		}
		return diagnoseAll(t, ev, diagnose.Options{})
	}
	sawtooth(line(100, 50), 1).is(result.Suspect)
	sawtooth(line(100, 50), 3).is(result.Leak).in(result.Unknown).says("3 of 3 runs", "3 OOM kills")
	sawtooth(points(100, 100, 100, 100, 100, 100, 100, 450), 3).is(result.Suspect)
}

func TestAWarmUpThatComesBackAfterEachRestartIsNoLeak(t *testing.T) {
	ev := &evidence.Evidence{}
	for range 4 {
		ev.Lifetimes = append(ev.Lifetimes, newProgram(8).mib(evidence.LiveHeap, points(0, 35, 57, 72, 82, 88, 92, 95)).life)
	}
	diagnoseAll(t, ev, diagnose.Options{}).is(result.Inconclusive)
}

func TestAFixedBuildIsJudgedOnItsOwn(t *testing.T) {
	before, after := leaky(20).life, healthy(8).life
	before.Build.ID, after.Build.ID = "old", "new"
	diagnoseAll(t, &evidence.Evidence{Lifetimes: []*evidence.Lifetime{before, after}}, diagnose.Options{}).is(result.NoLeak)

	after.Snapshots = after.Snapshots[:1]
	diagnoseAll(t, &evidence.Evidence{Lifetimes: []*evidence.Lifetime{before, after}}, diagnose.Options{}).is(result.Leak).says("earlier build")
}
