package diagnose_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// ran makes a run with hourly figures, in a container with a limit of 4 GiB.
func ran(pod, image string, from, to int, heap curve) *evidence.Lifetime {
	p := newProgram(to-from+1).mib(evidence.LiveHeap, heap).mib(evidence.Limit, level(4096)).
		mib(evidence.Anon, func(i int) float64 { return 2*heap(i) + 20 })
	for i, s := range p.life.Snapshots {
		s.Time = start.Add(time.Duration(from+i) * time.Hour)
	}
	p.life.Pod, p.life.Build.Image, p.life.Started = pod, image, p.life.Snapshots[0].Time
	return p.life
}

func killed(life *evidence.Lifetime) *evidence.Lifetime {
	life.Killed = true
	return life
}

func historyOf(lifetimes ...*evidence.Lifetime) *evidence.Evidence {
	last := lifetimes[len(lifetimes)-1].Snapshots
	return &evidence.Evidence{History: &evidence.History{Evidence: runsOf(lifetimes...), End: last[len(last)-1].Time, Step: time.Hour}}
}

func judged(t *testing.T, lifetimes ...*evidence.Lifetime) outcome {
	t.Helper()
	return diagnoseAll(t, historyOf(lifetimes...), diagnose.Options{})
}

// daily starts at the low of its cycle.
func daily(i int) float64 { return 200 - 70*math.Cos(2*math.Pi*float64(i)/24) }

func TestTheImageIsNamedOnlyIfTheOneBeforeItWasSeenNotToGrow(t *testing.T) {
	r := judged(t, ran("a", "v1", 0, 99, level(100)), ran("b", "v2", 100, 199, line(100, 2)), ran("c", "v3", 200, 299, line(100, 2)))
	if r.is(result.Leak).says("began with image v2"); r.BeganWith == nil || r.BeganWith.PreviousImage != "v1" {
		t.Errorf("began with %+v", r.BeganWith)
	}
	lateOnset := func(i int) float64 { return 100 + 3*max(float64(i)-200, 0) }
	for name, r := range map[string]outcome{
		"too brief":    judged(t, ran("a", "v1", 0, 4, level(100)), ran("b", "v2", 5, 199, line(100, 2))),
		"grew as well": judged(t, ran("a", "v1", 0, 99, line(100, 2)), ran("b", "v2", 100, 199, line(100, 2))),
		"began later":  judged(t, ran("a", "v1", 0, 99, level(100)), ran("b", "v2", 100, 430, lateOnset)),
	} {
		if r.is(result.Leak); r.BeganWith != nil {
			t.Errorf("%s: began with %+v", name, r.BeganWith)
		}
	}
}

func TestAnImageThatIsLevelForDaysIsCleared(t *testing.T) {
	leaked := ran("a", "v1", 0, 199, line(100, 2))
	judged(t, leaked, ran("b", "v2", 200, 260, level(100))).is(result.NoLeak)
	judged(t, leaked, ran("b", "v2", 200, 201, level(100))).is(result.Leak).says("This rests on image v1")
}

func TestALaterImageIsNotClearedWhileTheEarlierOnesPaceCouldHideInIt(t *testing.T) {
	leaked := ran("a", "v1", 0, 299, line(200, 0.5))
	// The leak goes on, and a weekend that begins on the second day cancels it.
	weekend := func(i int) float64 { return 200 + 0.5*float64(i) - 40*float64(i/30) }
	judged(t, leaked, ran("b", "v2", 300, 345, weekend)).is(result.Inconclusive).by("earlier-pace").says("too soon to rule out")
	judged(t, leaked, ran("b", "v2", 300, 345, weekend), ran("c", "v2", 300, 345, level(200))).is(result.Inconclusive)
	judged(t, leaked, ran("b", "v2", 300, 345, level(200))).is(result.NoLeak)

	// The falling side of a day could cancel the slower of these, and not the faster.
	young := ran("b", "v2", 100, 120, level(200))
	judged(t, ran("a", "v1", 0, 99, line(200, 1)), young).is(result.Inconclusive).by("earlier-pace")
	judged(t, ran("a", "v1", 60, 99, line(200, 40)), young).is(result.NoLeak)
}

func TestTheRisingSideOfADayIsNoLeak(t *testing.T) {
	judged(t, ran("a", "v1", 0, 10, daily)).is(result.Inconclusive).says("daily cycle")
	judged(t, ran("a", "v1", 0, 239, daily), ran("b", "v1", 240, 250, daily)).is(result.NoLeak)
	for hours := 30; hours < 120; hours += 7 {
		judged(t, ran("a", "v1", 0, hours, daily)).is(result.NoLeak)
	}
}

func TestWeekendsNeitherHideALeakNorMakeOne(t *testing.T) {
	for shift := range 7 {
		weekly := func(i int) float64 { return 200 - 60*float64((i/24+shift)%7/5) }
		judged(t, ran("a", "v1", 0, 336, weekly)).is(result.NoLeak)
		judged(t, ran("a", "v1", 0, 336, func(i int) float64 { return weekly(i) + 0.3*float64(i) })).is(result.Leak)
	}
}

func TestAYoungRunThatLeavesTheOldOnesFarBehindIsALeak(t *testing.T) {
	judged(t, ran("a", "v1", 0, 239, daily), ran("b", "v2", 240, 252, line(150, 80))).is(result.Leak).says("began with image v2")
}

func TestReplicasAreNotRestarts(t *testing.T) {
	warming := line(100, 8)
	judged(t, ran("a", "v1", 0, 9, warming), ran("b", "v1", 0, 9, warming), ran("c", "v1", 0, 9, warming)).is(result.Inconclusive)
	judged(t, ran("a", "v1", 0, 9, warming), ran("a", "v1", 10, 19, warming), ran("a", "v1", 20, 29, warming)).is(result.Leak)
}

func TestOneLeakingReplicaAmongLevelOnesIsALeak(t *testing.T) {
	judged(t, ran("leader", "v1", 0, 200, line(100, 1)), ran("b", "v1", 0, 200, level(90)), ran("c", "v1", 0, 200, level(90))).
		is(result.Leak).says("pod leader but not in 2 other replicas")
}

func TestKilledRunsGiveTheRunningOneAForecast(t *testing.T) {
	climb := line(38, 200)
	r := judged(t, killed(ran("a", "v1", 0, 9, climb)), killed(ran("a", "v1", 10, 19, climb)), ran("a", "v1", 20, 21, climb))
	if r.is(result.Leak).says("2 OOM kills"); r.OOMInSeconds == nil {
		t.Fatal("no forecast")
	}
	near(t, "hours left", *r.OOMInSeconds/3600, 9)
}

func TestSeriesThatHaveEndedClearNothingAndForecastNothing(t *testing.T) {
	for verdict, heap := range map[result.Verdict]curve{result.Inconclusive: level(100), result.Leak: line(100, 2)} {
		ev := historyOf(ran("a", "v1", 0, 100, heap))
		ev.History.End = ev.History.End.Add(3 * units.Day)
		if r := diagnoseAll(t, ev, diagnose.Options{}).is(verdict).says("end 3 days ago"); r.OOMInSeconds != nil {
			t.Errorf("a forecast in %s", r.Summary)
		}
	}
}

func TestHistorySaysWhetherAndProfilesSayWho(t *testing.T) {
	growing, flat := historyOf(ran("a", "v1", 0, 300, line(100, 2))), historyOf(ran("a", "v1", 0, 300, daily))
	with := func(p *program, given *evidence.Evidence) outcome {
		p.given = *given
		return p.diagnose(t)
	}
	if r := with(leaky(8), growing).is(result.Leak); r.Findings[0].Culprit == nil || r.Window.Snapshots != 301 {
		t.Errorf("want the profiles' culprit and the history's window; got %+v", r.Diagnosis)
	}
	with(healthy(8), growing).is(result.Leak)
	with(leaky(8), flat).is(result.NoLeak).says("has not lasted").causes()
	with(leaky(8), &evidence.Evidence{History: &evidence.History{Evidence: runsOf()}}).is(result.Leak)
}

func TestProfilesOfAnyAgeKeepTheImageThatAHistoryNames(t *testing.T) {
	const old = "older than any run of this build"
	for hours, isOld := range map[int]bool{-50: true, 50: true, 150: false, 199: false} {
		p := leaky(8)
		for _, s := range p.life.Snapshots {
			s.Time = s.Time.Add(time.Duration(hours) * time.Hour)
		}
		p.given = *historyOf(ran("a", "v1", 0, 99, level(100)), ran("b", "v2", 100, 199, line(100, 2)))
		r := p.diagnose(t).is(result.Leak).says("began with image v2")
		if told := strings.Contains(strings.Join(r.Caveats, " "), old); told != isOld {
			t.Errorf("profiles of hour %d: the caveats are %q", hours, r.Caveats)
		}
	}
}
