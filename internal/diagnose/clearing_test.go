package diagnose_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

func TestARiseInEveryIntervalIsNotLevelHoweverSmall(t *testing.T) {
	newProgram(12).mib(evidence.LiveHeap, line(10, 0.01)).diagnose(t).is(result.Inconclusive).by("creeps").says("11 of 11").omits("is level")
	warmUp := points(9, 10, 10.4, 10.6, 10.7, 10.74, 10.76, 10.77, 10.775, 10.777, 10.778, 10.7785)
	newProgram(12).mib(evidence.LiveHeap, warmUp).diagnose(t).is(result.NoLeak).by("level")
}

func TestTheGoalSaysNothingOfAHeapUnderTheRuntimesFloor(t *testing.T) {
	newProgram(12).mib(evidence.HeapGoal, level(4)).mib(evidence.HeapObjects, line(2.1, 0.1)).diagnose(t).is(result.Inconclusive)
}

func TestPageCacheDoesNotMakeAHiddenLeakLookSmall(t *testing.T) {
	old := func() *program { return healthy(8).aged(2 * time.Hour) }
	old().diagnose(t).is(result.Inconclusive).by("could-hide")
	old().mib(evidence.Resident, level(140)).mib(evidence.ProcessAnon, level(50)).mib(evidence.ProcessFile, level(90)).diagnose(t).is(result.Inconclusive)
}

func TestEvidenceThatCannotSeeSaysSo(t *testing.T) {
	coarse := newProgram(12).heap(level(192), app+"load")
	for _, s := range coarse.life.Snapshots {
		s.Heap.Period = 64 * units.MiB
	}
	if d := coarse.diagnose(t).says("MemProfileRate"); d.Verdict == result.NoLeak {
		t.Errorf("coarse samples clear it: %s", d.Summary)
	}
	newProgram(8).heap(level(0.5), app+"load").mib(evidence.LiveHeap, line(24, 5)).diagnose(t).is(result.Leak).says("MemProfileRate").omits("record for longer")
	healthy(8).figure(evidence.GCPercent, level(-1)).diagnose(t).is(result.Suspect).by("gc-off").says("GOGC")
	healthy(8).figure(evidence.GCPercent, level(-1)).mib(evidence.GoMemoryLimit, level(500)).diagnose(t).is(result.NoLeak)
	healthy(8).figure(evidence.Reconciles, level(900)).diagnose(t).is(result.Inconclusive).by("idle")
}

func TestAnExactCountProvesAnOldLeakInAShortLook(t *testing.T) {
	look := func(age time.Duration, count curve) outcome {
		return newProgram(8).every(4*time.Second).aged(age).goroutines(count, "runtime.chanrecv", app+"watch.func1").diagnose(t)
	}
	d := look(10*time.Minute, line(140, 1)).is(result.Leak).in(result.GoStacks).causes("stuck-goroutine watch.func1").says("900 an hour", "outlives")
	near(t, "goroutines an hour", d.Findings[0].GoroutinesPerHour.Value, 900)
	look(10*time.Minute, points(140, 142, 141, 143, 144, 145, 146, 147)).is(result.Inconclusive)
	// At that pace, a week would have built far more. Eight snapshots still say what one would.
	look(units.Week, line(140, 1)).is(result.Inconclusive).finds(result.Note, "stuck-goroutine watch.func1")
}

func TestAMorningsRiseIsALeakOnlyIfProfilesShowThatItStays(t *testing.T) {
	morning := func() *program { return newProgram(11).every(time.Hour).mib(evidence.LiveHeap, line(130, 10)) }
	morning().diagnose(t).is(result.Inconclusive).by("daily-cycle")
	morning().heap(line(5, 10), app+"remember").diagnose(t).is(result.Leak).causes("unbounded-growth remember")
	morning().mib(evidence.LiveHeap, line(130, 60)).diagnose(t).is(result.Leak)
}

func TestAToleranceSaysHowLongToRecord(t *testing.T) {
	within := func(mibAnHour float64) outcome {
		p := healthy(8).aged(4 * units.Week)
		p.opts.Tolerate = mibAnHour * units.MiB
		return p.diagnose(t)
	}
	within(20).is(result.NoLeak)
	within(1).is(result.Inconclusive).by("not-ruled-out").says("Record for 3 h", "--for 3h", "--tolerate 1MiB/h")
}

func TestACounterOfTheUsersGivesARateForEachUnitOfWork(t *testing.T) {
	p := leaky(8).metric("jobs_total", true, line(0, 2048))
	p.opts.Per = "jobs_total"
	near(t, "bytes a job", p.diagnose(t).says("for each jobs_total").Findings[0].BytesPerUnit.Value, 2*units.KiB)
}

func TestHelpForTonightFollowsFromTheLimitAndTheRate(t *testing.T) {
	d := climbing().diagnose(t).says("Restart it every", "to last a day", "GOMEMLIMIT=921MiB would buy")
	// The heap gains 10 MiB a minute, and needs as much again in headroom.
	if life := (1023/2.0 - 20) / 10 * 60; d.Tonight.RestartEverySeconds > life || d.Tonight.RestartEverySeconds < life/2 || d.Tonight.LimitForADayBytes < 2*14400*units.MiB {
		t.Errorf("got %+v", d.Tonight)
	}
	newProgram(8).container(sizes{ledger.Tmpfs: line(10, 30)}).mib(evidence.LiveHeap, level(2)).mib(evidence.HeapObjects, level(4)).
		mib(evidence.Anon, level(5)).mib(evidence.RuntimeMapped, level(5)).diagnose(t).says("GOMEMLIMIT will not help")
}

func TestAHeapThatWasNotCollectedAgainHasNotLevelledOff(t *testing.T) {
	// As a program that leaks steadily shows it to a reader that forces no collection.
	live := []float64{4, 6, 10, 10, 18, 18, 18, 18, 18, 34, 34, 34, 34, 34, 34, 34}
	p := newProgram(len(live))
	for i, s := range p.life.Snapshots {
		s.Figures.Set(evidence.LiveHeap, live[i]*units.MiB)
		s.Figures.Set(evidence.LastGC, float64(p.life.Snapshots[slices.Index(live, live[i])].Time.Unix()))
	}
	p.diagnose(t).is(result.Leak)
}

func TestACommandCanWorkForItsTarget(t *testing.T) {
	native := func(target string) *program {
		p := newProgram(8).container(sizes{ledger.Native: line(10, 30)})
		p.target = target
		return p
	}
	const pod = "pod/web -n prod -c app --context 'eu 1' --target-token-file token"
	native(pod).diagnose(t).says("caulk record " + pod).omits("sh -c")
	native(pod).mib(evidence.ActiveAnon, level(0)).diagnose(t).says("--context 'eu 1' -- sh -c")
	inPod := leaky(8)
	inPod.target = pod + " --target-insecure"
	inPod.diagnose(t).says("caulk holders pod/web -n prod -c app --context 'eu 1' --attach")
	for version, reads := range map[string]bool{"go1.26.1": true, "go1.19.8": false} {
		p := leaky(8)
		p.life.Build.GoVersion = version
		if next := p.diagnose(t).Next; (len(next) > 0 && strings.Contains(next[0].Command, "holders")) != reads {
			t.Errorf("for %s, next is %v", version, next)
		}
	}
}
