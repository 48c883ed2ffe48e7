package diagnose

import (
	"math"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// A Forecast says when a run that is still going meets its limit.
type Forecast struct {
	Run        *verdict.Run
	Projection measure.Projection
	// Seconds are counted from its last snapshot.
	Seconds trend.Interval
}

// projection models the judged run. Where the ledger does not say what grows, all of it does.
func (a *Answer) projection() measure.Projection {
	var live trend.Interval
	if a.Claim.Kind == verdict.Grows && len(a.Claim.Sites) > 0 {
		live = a.Run.HeapSlope()
	}
	if p := a.Run.Project(live); p.Rate() > 0 || a.Claim.Kind == verdict.Outside && !a.Run.Setup.Killed {
		return p
	}
	return a.Run.ProjectLike(a.Run.Run.Run)
}

// forecast applies the pace to the judged run or, once that has ended, to the fullest that took over from it.
func (a *Answer) forecast() *Forecast {
	goesOn := func(r *verdict.Run) bool { return r.Running && !r.Setup.Killed && r.Setup.Limit > 0 }
	f := Forecast{Run: a.Run, Projection: a.projection()}
	if !a.Run.Timed || f.Projection.Rate() <= 0 {
		return nil
	}
	if !goesOn(a.Run) {
		f.Run = nil
		for _, r := range a.Run.Peers.Where(func(r *verdict.Run) bool { return goesOn(r) && r.BuildsAgo == 0 && (!r.Mature() || !r.Settled()) }) {
			if f.Run == nil || measure.Held(r.Memory.Now) > measure.Held(f.Run.Memory.Now) {
				f.Run, f.Projection = r, r.ProjectLike(a.Run.Run.Run)
			}
		}
	}
	if f.Run == nil || f.Projection.Rate() <= 0 {
		return nil
	}
	if f.Seconds = f.Projection.Reaches(f.Run.Setup.Limit); f.Seconds.Value == measure.Horizon {
		return nil
	}
	return &f
}

// restartShare is the part of a run's life after which to restart it, leaving room for a busier hour.
const restartShare = 0.8

// stopgap works out how long a run lasts from its start, under the limit that it has and under others.
func (a *Answer) stopgap() *result.Stopgap {
	p, limit := a.projection(), a.Run.Setup.Limit
	if !a.Run.Timed || limit == 0 || p.Rate() <= 0 {
		return nil
	}
	// The growth may have begun later than the process did.
	age, _ := a.Run.Uptime()
	grown := max(age, a.Run.Span())
	if a.Claim.Rate.Value > 0 {
		grown = min(grown, a.Claim.Figure.Last()/a.Claim.Rate.Value)
	}
	left := p.Reaches(limit)
	if left.Value == measure.Horizon {
		return nil
	}
	needs := func(seconds float64) int64 { return int64(math.Ceil(max(p.At(max(seconds-grown, 0)).High, limit))) }
	s := &result.Stopgap{
		RestartEverySeconds: math.Round(restartShare * (grown + left.Low)),
		LimitForADayBytes:   needs(measure.Day), LimitForAWeekBytes: needs(measure.Week),
	}
	p.GoLimit = min(p.GoLimit, measure.GoLimitShare*limit)
	s.GoMemoryLimitGainsSeconds = p.Reaches(limit).Value - left.Value
	return s
}
