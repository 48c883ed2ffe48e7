package measure

import (
	"math"
	"sort"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/trend"
)

const (
	// Horizon is as far as a forecast looks, in seconds. No process lives for ten years.
	Horizon = 10 * 365 * Day
	// paceDoubt is how far the pace may stray from what was measured, however well that was
	// measured, since the load will not stay the same.
	paceDoubt = 0.15
	// GoLimitShare is the GOMEMLIMIT that is advised, as a share of the limit.
	GoLimitShare = 0.9
)

// A Projection models the memory that the kernel cannot reclaim.
type Projection struct {
	// Live is the live heap, Runtime the rest of what Go needs, and Other all that is not Go's.
	Live, Runtime, Other float64
	// GoalTimes is the heap goal in live heaps, and GoLimit is GOMEMLIMIT or +Inf.
	GoalTimes, GoLimit float64
	// mapped is what Go holds now, garbage and idle heap included.
	mapped float64
	// The rates are in bytes a second.
	liveRate, stackRate, otherRate trend.Interval
}

// Project sets up the projection from the latest ledger, with a live heap that grows at some rate.
func (r *Run) Project(liveRate trend.Interval) Projection {
	now := r.Memory.Now
	p := Projection{Live: now.Parts[ledger.LiveHeap], liveRate: liveRate, GoalTimes: 2, GoLimit: math.Inf(1)}
	p.Runtime, _ = now.Sum(ledger.Stacks, ledger.Metadata)
	p.mapped, _ = now.Sum(ledger.LiveHeap, ledger.Garbage, ledger.IdleHeap, ledger.Stacks, ledger.Metadata)
	p.Other = now.Unreclaimable() - p.mapped
	// Headroom that the figures do not split out is in the anonymous memory.
	p.Other -= min(now.Parts[ledger.Anonymous], max(p.Live-now.Parts[ledger.Garbage], 0))
	if percent, ok := r.Latest(evidence.GCPercent); r.Setup.GCOff {
		p.GoalTimes = math.MaxFloat32
	} else if ok {
		p.GoalTimes = 1 + percent/100
	}
	if r.Setup.GoLimit > 0 {
		p.GoLimit = r.Setup.GoLimit
	}
	for _, a := range r.Memory.Areas {
		switch {
		case !a.Rising() || a.Reclaimable || a.Quantity == IdleHeap:
		case a.Quantity == StackArea:
			p.stackRate = a.Slope
		case a.Quantity != AnonymousMemory || p.liveRate.Value == 0:
			p.otherRate = p.otherRate.Plus(a.Slope)
		}
	}
	return p
}

// ProjectLike sets up a projection in which all the memory grows as it did in another run.
func (r *Run) ProjectLike(other *Run) Projection {
	held := other.Memory.series(other.Axis, func(l ledger.Ledger) (float64, bool) {
		return Held(l), l.Scope == other.Memory.Now.Scope && len(l.Parts) > 0
	})
	p := Projection{Other: Held(r.Memory.Now), GoLimit: math.Inf(1)}
	if pace := trend.Analyze(held, AreaFloor).Slope; pace.Low > 0 {
		p.otherRate = pace
	}
	return p
}

// Rate is how fast the memory that cannot be given up grows, in bytes a second.
func (p Projection) Rate() float64 { return p.liveRate.Value + p.stackRate.Value + p.otherRate.Value }

// At returns the memory after some seconds: at the expected pace, at the slowest and at the fastest.
func (p Projection) At(seconds float64) trend.Interval {
	at := func(pick func(trend.Interval) float64) float64 {
		live := p.Live + seconds*pick(p.liveRate)
		runtime := p.Runtime + seconds*pick(p.stackRate)
		// GOMEMLIMIT squeezes out the headroom, but nothing that is live.
		wanted := max(live*p.GoalTimes+runtime, p.mapped)
		return max(min(wanted, p.GoLimit), live+runtime) + p.Other + seconds*pick(p.otherRate)
	}
	return trend.Interval{
		Value: at(func(i trend.Interval) float64 { return i.Value }),
		Low:   at(func(i trend.Interval) float64 { return max(min(i.Low, i.Value*(1-paceDoubt)), 0) }),
		High:  at(func(i trend.Interval) float64 { return max(i.High, i.Value*(1+paceDoubt)) }),
	}
}

// Reaches returns the seconds until the memory meets a limit. Any of them is Horizon if it never does.
func (p Projection) Reaches(limit float64) trend.Interval {
	search := func(pick func(trend.Interval) float64) float64 {
		return float64(sort.Search(int(Horizon), func(seconds int) bool { return pick(p.At(float64(seconds))) >= limit }))
	}
	return trend.Interval{
		Value: search(func(i trend.Interval) float64 { return i.Value }),
		Low:   search(func(i trend.Interval) float64 { return i.High }),
		High:  search(func(i trend.Interval) float64 { return i.Low }),
	}
}
