package diagnose_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/report/chart"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

func detailOf(t *testing.T, programs ...*program) outcome {
	ev := &evidence.Evidence{}
	for _, p := range programs {
		ev.Lifetimes = append(ev.Lifetimes, p.life)
	}
	return diagnoseAll(t, ev, diagnose.Options{})
}

func (p *program) earlier(by time.Duration) *program {
	p.life.Started = p.life.Started.Add(-by)
	for _, s := range p.life.Snapshots {
		s.Time = s.Time.Add(-by)
	}
	return p
}

func climbing() *program { return newProgram(8).container(sizes{ledger.LiveHeap: line(30, 10)}) }

func TestTheTimelineSpansRestartsButNotReplicas(t *testing.T) {
	killed := climbing().earlier(time.Hour)
	killed.life.Killed = true
	got := detailOf(t, killed, climbing().earlier(3*time.Minute), climbing()).Detail.Timeline
	if len(got.Runs) != 2 || got.Omitted != 1 || !got.Runs[1].Judged || got.Runs[1].X[0] != float64(start.Unix()) {
		t.Fatalf("got %+v", got)
	}
	if !slices.Equal(got.Kills, got.Runs[0].X[7:]) {
		t.Errorf("the kills are at %v", got.Kills)
	}
}

func TestTheDrawnForecastMeetsTheLimitWhenTheSummarySays(t *testing.T) {
	d := detailOf(t, climbing())
	points := d.Detail.Timeline.Forecast
	meets := slices.IndexFunc(points, func(p result.ForecastPoint) bool { return p.Bytes.Value >= units.GiB })
	if meets < 0 || points[meets].X-points[0].X != *d.OOMInSeconds {
		t.Errorf("the limit is due in %v s, and the forecast is %v", *d.OOMInSeconds, points)
	}
}

func TestTheHistoryIsTheTimelineAndTheProfilesAreTheTree(t *testing.T) {
	past := newProgram(72).every(time.Hour).container(sizes{ledger.LiveHeap: line(30, 3)})
	look := newProgram(1).heap(level(200), "main.keep", "main.main")
	look.given = evidence.Evidence{History: &evidence.History{
		Evidence: &evidence.Evidence{Lifetimes: []*evidence.Lifetime{past.life}}, End: start.Add(71 * time.Hour), Step: time.Hour,
	}}
	got := look.diagnose(t).Detail
	if len(got.Timeline.Runs[0].X) != 72 || len(got.Trees) != 1 || got.Trees[0].Growth {
		t.Errorf("got %+v", got)
	}
}

func TestTheTreeHoldsWhatGrewAndMarksTheUsersCode(t *testing.T) {
	tree := detailOf(t, newProgram(8).
		heap(line(10, 10), "bytes.Clone", "main.keep", "main.main").
		heap(level(500), "main.load", "main.main").
		heap(line(20, -2), "main.drain", "main.main")).Detail.Trees[0]
	near(t, "gained", tree.Root.Value, 70*units.MiB)
	near(t, "lost", tree.Lost, 14*units.MiB)
	callees := tree.Root.Callees[0].Callees
	if keep := callees[0]; len(callees) != 1 || keep.Function != "main.keep" || !keep.Own || !keep.Culprit || keep.Callees[0].Own {
		t.Errorf("main.main calls %d functions, first %+v", len(callees), keep)
	}
}

func TestThinningKeepsTheEndsAndEverySpike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := make([]float64, rapid.IntRange(2, 20000).Draw(t, "length"))
		spike, height := rapid.IntRange(0, len(values)-1).Draw(t, "spike"), rapid.SampledFrom([]float64{-1, 1}).Draw(t, "height")
		values[spike] = height
		c := chart.NewCurve(&result.Series{Values: values})
		at := slices.Index(c.Y, height)
		if at < 0 || c.X[at] != float64(spike+1) || len(c.X) > 1200 || !slices.IsSorted(c.X) || c.X[0] != 1 || c.X[len(c.X)-1] != float64(len(values)) {
			t.Fatalf("kept %v", c.X)
		}
	})
}
