package chart

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
)

func timeline(r *verdict.Run, forecast *diagnose.Forecast) *result.Timeline {
	t := &result.Timeline{Axis: result.SnapshotNumber}
	var axes []measure.Axis
	for _, life := range r.Source.Lifetimes {
		axes = append(axes, measure.NewAxis(life))
	}
	if _, dated := origin(r.Axis); dated && r.Timed {
		t.Axis = result.UnixSeconds
	} else if !slices.ContainsFunc(axes, func(h measure.Axis) bool { return !h.Timed }) {
		t.Axis = result.ElapsedSeconds
	}
	var runs []result.TimelineRun
	next := 0.0
	for _, h := range axes {
		if x := positions(h, t.Axis, next); x != nil {
			next = x[len(x)-1] + 1
			drawn, kills := chartRun(r, h, x)
			if len(drawn.X) > 0 {
				runs, t.Kills = append(runs, drawn), append(t.Kills, kills...)
			}
		}
	}
	t.Runs = withoutOverlap(runs)
	t.Omitted = len(runs) - len(t.Runs)
	points := 0
	for _, drawn := range t.Runs {
		points += len(drawn.X)
	}
	if points < 2 {
		return nil
	}
	slices.Sort(t.Kills)
	thinRuns(t, points)
	if forecast == nil || t.Axis == result.SnapshotNumber {
		return t
	}
	// The forecast is of the judged run or, after a kill, of one that took over from it.
	last := t.Runs[len(t.Runs)-1]
	if end := last.X[len(last.X)-1]; last.Judged && forecast.Run == r || t.Axis == result.UnixSeconds && slices.Contains(positions(forecast.Run.Axis, t.Axis, 0), end) {
		t.Forecast = chartForecast(forecast, end)
	}
	return t
}

// origin returns the Unix time of position 0, if any snapshot has a time.
func origin(h measure.Axis) (float64, bool) {
	i := slices.IndexFunc(h.Snapshots, func(s *evidence.Snapshot) bool { return !s.Time.IsZero() })
	if i < 0 || !h.Timed && len(h.Snapshots) > 1 {
		return 0, false
	}
	return float64(h.Snapshots[i].Time.UnixMilli())/1000 - h.X[i], true
}

// positions places the snapshots on an axis, from next on where the axis has no dates. It is nil
// if they have no place there.
func positions(h measure.Axis, axis result.Axis, next float64) []float64 {
	first, dated := origin(h)
	if axis == result.UnixSeconds && !dated {
		return nil
	}
	x := make([]float64, len(h.X))
	for i := range x {
		switch axis {
		case result.UnixSeconds:
			x[i] = first + h.X[i]
		case result.ElapsedSeconds:
			x[i] = next + h.X[i] - h.X[0]
		case result.SnapshotNumber:
			x[i] = max(next, 1) + float64(i)
		}
	}
	return x
}

// chartRun draws up a lifetime's ledgers, and finds its kills. It keeps only the ledgers of the
// widest scope, since a snapshot that lacks a file would look like a drop in memory.
func chartRun(r *verdict.Run, h measure.Axis, x []float64) (drawn result.TimelineRun, kills []float64) {
	breadth := func(l ledger.Ledger) int {
		if l.Scope == ledger.Known {
			return len(l.Parts)
		}
		return len(ledger.Parts()) + measure.Width(l)
	}
	drawn.Judged = h.Snapshots[0] == r.Snapshots[0]
	widest, counted := 1, math.Inf(1)
	for i, s := range h.Snapshots {
		if count, ok := s.Figures.Get(evidence.OOMKills); ok {
			if count > counted {
				kills = append(kills, x[i])
			}
			counted = count
		}
		l := r.Memory.Split(s)
		if len(l.Parts) == 0 || breadth(l) < widest {
			continue
		}
		if breadth(l) > widest {
			widest, drawn.X, drawn.Ledgers = breadth(l), nil, nil
		}
		drawn.X, drawn.Ledgers = append(drawn.X, x[i]), append(drawn.Ledgers, l)
	}
	if h.Killed && len(kills) == 0 {
		kills = append(kills, x[len(x)-1])
	}
	return drawn, kills
}

// withoutOverlap keeps the judged run, and the nearest before and after it that do not overlap.
// Replicas run side by side, and one chart cannot stack them all.
func withoutOverlap(runs []result.TimelineRun) []result.TimelineRun {
	if len(runs) == 0 {
		return nil
	}
	end := func(r result.TimelineRun) float64 { return r.X[len(r.X)-1] }
	slices.SortStableFunc(runs, func(a, b result.TimelineRun) int { return cmp.Compare(end(a), end(b)) })
	at := slices.IndexFunc(runs, func(r result.TimelineRun) bool { return r.Judged })
	if at < 0 {
		at = len(runs) - 1
	}
	kept := []result.TimelineRun{runs[at]}
	for _, r := range slices.Backward(runs[:at]) {
		if end(r) < kept[0].X[0] && len(kept) <= chartRuns {
			kept = slices.Insert(kept, 0, r)
		}
	}
	most := len(kept) + chartRuns
	for _, r := range runs[at+1:] {
		if r.X[0] > end(kept[len(kept)-1]) && len(kept) < most {
			kept = append(kept, r)
		}
	}
	return kept
}

// thinRuns shares chartPoints out among the runs, and lists the parts that are left to draw.
func thinRuns(t *result.Timeline, points int) {
	seen := map[ledger.Part]bool{}
	for n, whole := range t.Runs {
		var totals []float64
		for _, l := range whole.Ledgers {
			totals = append(totals, l.Total)
		}
		kept := result.TimelineRun{Judged: whole.Judged}
		for _, i := range thin(totals, chartPoints*len(totals)/points) {
			kept.X, kept.Ledgers = append(kept.X, whole.X[i]), append(kept.Ledgers, whole.Ledgers[i])
			for part, bytes := range whole.Ledgers[i].Parts {
				seen[part] = seen[part] || bytes > 0
			}
		}
		t.Runs[n], t.Thinned = kept, t.Thinned || len(kept.X) < len(whole.X)
	}
	t.Parts = slices.DeleteFunc(ledger.Parts(), func(part ledger.Part) bool { return !seen[part] })
}

// chartForecast samples the projection that the time to the limit came from: closely over a stretch
// as long as the window, and then up to the limit.
func chartForecast(f *diagnose.Forecast, from float64) []result.ForecastPoint {
	left := f.Seconds
	if left.Value == 0 {
		return nil
	}
	// The slowest pace may never reach the limit.
	end := min(left.High, 2*left.Value)
	times := map[float64]bool{left.Low: true, left.Value: true}
	for step := range forecastSteps + 1 {
		share := float64(step) / forecastSteps
		times[share*end], times[share*min(end, f.Run.Span())] = true, true
	}
	var points []result.ForecastPoint
	for _, seconds := range slices.Sorted(maps.Keys(times)) {
		at, limit := f.Projection.At(seconds), f.Run.Setup.Limit
		bytes := result.Estimate{Value: min(at.Value, limit), Low: min(at.Low, limit), High: min(at.High, limit)}
		points = append(points, result.ForecastPoint{X: from + seconds, Bytes: bytes})
	}
	return points
}
