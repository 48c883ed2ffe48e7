package diagnose_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// anyRuns draws the runs of one container, one after another, with cycles, leaks and kills.
func anyRuns(t *rapid.T) []*evidence.Lifetime {
	swing, weekend := rapid.Float64Range(0, 70).Draw(t, "swing"), rapid.SampledFrom([]float64{0, 60}).Draw(t, "weekend")
	var runs []*evidence.Lifetime
	from := 0
	for range rapid.IntRange(1, 4).Draw(t, "runs") {
		hours := rapid.SampledFrom([]int{2, 6, 11, 40, 120, 340}).Draw(t, "hours")
		leak := rapid.SampledFrom([]float64{0, 0, 0.3, 2, 40}).Draw(t, "leak")
		began := from
		life := ran("", "", from, from+hours, func(i int) float64 {
			return 200 - swing*math.Cos(2*math.Pi*float64(began+i)/24) - weekend*float64((began+i)/24%7/5) + leak*float64(i)
		})
		life.Killed = leak > 0 && rapid.Bool().Draw(t, "killed")
		runs, from = append(runs, life), from+hours+1
	}
	return runs
}

func TestTheSameFiguresGiveTheSameVerdictFromFilesAsFromHistory(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		runs := anyRuns(rt)
		files := diagnose.Diagnose(runsOf(runs...), catalogue(t), diagnose.Options{})
		history := diagnose.Diagnose(historyOf(runs...), catalogue(t), diagnose.Options{})
		if files.Verdict != history.Verdict || files.Where != history.Where || files.DecidedBy() != history.DecidedBy() {
			rt.Fatalf("files give %s by %s, and history %s by %s", files.Verdict, files.DecidedBy(), history.Verdict, history.DecidedBy())
		}
	})
}

func TestAddingAHealthyRunOrProcessNeverClearsALeak(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		runs := []*evidence.Lifetime{leaky(rapid.IntRange(4, 30).Draw(rt, "snapshots")).life}
		if rapid.Bool().Draw(rt, "hourly") {
			runs = anyRuns(rt)
		}
		if diagnose.Diagnose(runsOf(runs...), catalogue(t), diagnose.Options{}).Verdict != result.Leak {
			return
		}
		last := runs[len(runs)-1].Snapshots
		end, hours := int(last[len(last)-1].Time.Sub(start).Hours())+1, rapid.SampledFrom([]int{3, 40, 700}).Draw(rt, "healthy hours")
		from := rapid.SampledFrom([]int{-hours - 1, 0, end}).Draw(rt, "from")
		calm := ran("", "", from, from+hours, level(rapid.Float64Range(20, 1500).Draw(rt, "level")))
		if from == 0 || rapid.Bool().Draw(rt, "another process") {
			calm.Target = "elsewhere"
			for _, life := range runs {
				life.Target = "here"
			}
		}
		if from < 0 {
			runs = slices.Insert(runs, 0, calm)
		} else {
			runs = append(runs, calm)
		}
		if a := diagnose.Diagnose(runsOf(runs...), catalogue(t), diagnose.Options{}); a.Verdict == result.NoLeak || calm.Target != "" && a.Verdict != result.Leak {
			rt.Fatalf("%s by %s", a.Verdict, a.DecidedBy())
		}
	})
}

func TestTheLatestRunIsNotHiddenByALongerOneThatWasLevel(t *testing.T) {
	diagnoseAll(t, runsOf(healthy(60).earlier(2*time.Hour).life, leaky(6).life), diagnose.Options{}).is(result.Leak).says("In an earlier run, the Go heap stays at about 40 MiB")
}

func TestAnotherProcessThatIsNotClearedKeepsAHealthyOneFromClearingIt(t *testing.T) {
	old, fine := healthy(8).aged(4*units.Week).life, healthy(8).life
	old.Target, fine.Target = "a", "b"
	diagnoseAll(t, runsOf(old, fine), diagnose.Options{}).is(result.Inconclusive)
}

func TestKillsAreCountedAndEndTheForecastAndTheDoubtOfAPlateau(t *testing.T) {
	first, second := climbing().earlier(10*time.Minute), climbing()
	ev := runsOf(first.life, second.life)
	for _, p := range []*program{first, second} {
		ev.Containers = append(ev.Containers, evidence.Container{Name: "manager", OOMKilled: true, KilledAt: p.life.Snapshots[7].Time.Add(5 * time.Second)})
	}
	d := diagnoseAll(t, ev, diagnose.Options{}).is(result.Leak).says("2 OOM kills", "Restart it every").omits("plateau")
	if d.OOMInSeconds != nil || d.OOMKills != 2 {
		t.Errorf("the forecast is %v, after %d kills", d.OOMInSeconds, d.OOMKills)
	}
}

func TestTwoBuildsPointToVerify(t *testing.T) {
	before, after := leaky(8).earlier(time.Hour).life, healthy(8).life
	before.Build.ID, after.Build.ID = "old", "new"
	diagnoseAll(t, runsOf(before, after), diagnose.Options{}).is(result.NoLeak).says("In an earlier build", "caulk verify")
}
