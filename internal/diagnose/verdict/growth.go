package verdict

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// The rules that claim growth.
const (
	HeapGrows      RuleID = "heap-grows"
	StacksGrow     RuleID = "stacks-grow"
	GoroutinesGrow RuleID = "goroutines-grow"
	// SitesGrow is growth that is proven at a site or in a metric's series, and too small to show in the heap.
	SitesGrow      RuleID = "sites-grow"
	AnonymousGrows RuleID = "anonymous-grows"
)

// The rules that doubt growth by its own run.
const (
	Starting    RuleID = "starting"
	MayDrain    RuleID = "may-drain"
	FollowsLoad RuleID = "follows-load"
	DailyCycle  RuleID = "daily-cycle"
	WarmUp      RuleID = "warm-up"
)

const (
	// startUp is the fewest seconds that a controller takes to list its objects and fill its caches.
	startUp = 15
	// PlateauWindow is the fewest seconds in which a cache with a usual lifetime would level off, or the
	// time of day would show.
	PlateauWindow = 3600
	// cycleSwing is the most that a daily cycle adds to its low, in lows.
	cycleSwing = 2
)

func (r *Run) ownGrowth() *Claim { return cmp.Or(sitesGrow(r), anonymousGrows(r), areaGrows(r)) }

// sitesGrow claims growth in the Go heap or in goroutines. It leads with an exact figure where there is one.
func sitesGrow(r *Run) *Claim {
	if len(r.Growing) == 0 {
		return nil
	}
	first, slope := r.Growing[0], r.HeapSlope()
	c := &Claim{Rule: SitesGrow, Kind: Grows, Where: result.GoHeap, Figure: r.Main(), Sites: r.Growing}
	switch {
	case r.Stacks.Rising() && r.Stacks.Slope.Value > slope.Value:
		c.Rule, c.Where, c.Figure, c.Rate = StacksGrow, result.GoStacks, r.Stacks, r.Stacks.Slope
	case slope.Value > 0 && (r.Live.Rising() || !r.HeapFollowed() || first.Gain.Value > 0 && !first.OfGoroutines()):
		c.Rule, c.Rate = HeapGrows, slope
	case first.Count.Len() > 0 || r.Goroutines.Rising():
		c.Rule, c.Where, c.Figure = GoroutinesGrow, result.GoStacks, r.Goroutines
		if !r.Goroutines.Rising() {
			c.Figure.Series, c.Figure.Slope = first.Count, first.CountSlope
		}
	}
	return c
}

// anonymousGrows claims growth where there are no Go figures to say whether it is the heap's.
func anonymousGrows(r *Run) *Claim {
	anonymous := r.Trend(measure.AnonymousMemory)
	if !anonymous.Rising() || r.Heap().Len() >= trend.MinPoints || r.heapCleared(anonymous.Growth()) {
		return nil
	}
	return &Claim{Rule: AnonymousGrows, Kind: Grows, Where: result.Unknown, Figure: anonymous, Rate: anonymous.Slope}
}

// IsGrowth reports whether a claim is of growth, in the heap or outside it.
func (c *Claim) IsGrowth() bool { return c.Kind == Grows || c.Kind == Outside && c.Rule != AreaIsLarge }

// lasts reports whether a profile shows that what was gained stays.
func (c *Claim) lasts() bool { return slices.ContainsFunc(c.Sites, (*attribute.Site).Lasts) }

func starting(_ *Case, c *Claim) []Doubt {
	uptime, known := c.Run.Uptime()
	return doubt(c.Kind == Grows && known && uptime < startUp, Doubt{Rule: Starting, Caps: result.Suspect})
}

// mayDrain doubts a leak whose libraries release it after an idle timeout that has not had time to show.
func mayDrain(_ *Case, c *Claim) []Doubt {
	if c.Kind != Grows || len(c.Sites) == 0 {
		return nil
	}
	age, _ := c.Run.Age()
	stays := func(s *attribute.Site) bool {
		return !s.Advice.Bounded || s.Entry.IdleTimeout == 0 || c.Run.Timed && max(age, c.Run.Span()) >= 2*s.Entry.IdleTimeout.Seconds()
	}
	return doubt(!slices.ContainsFunc(c.Sites, stays), Doubt{Rule: MayDrain, Caps: result.Suspect})
}

// followsLoad doubts growth in Go's memory while goroutines that come and go become more.
func followsLoad(_ *Case, c *Claim) []Doubt {
	ofGo := c.Kind == Grows || c.IsGrowth() && (c.Where == result.GoStacks || c.Where == result.GoIdle)
	return doubt(ofGo && !c.lasts() && len(c.Run.Load()) > 0, Doubt{Rule: FollowsLoad, Caps: result.Suspect})
}

// dailySwing returns how far the time of day could move a figure in the course of a run.
func (r *Run) dailySwing(from float64) float64 {
	return cycleSwing * from * math.Sin(math.Pi*min(r.Span()/measure.Day, 0.5))
}

// cycleOrWarmUp doubts growth over less than a day that the time of day, or a cache that warms up, could
// explain. A short look with heap profiles is left to those, which tell more than its pace does.
func cycleOrWarmUp(_ *Case, c *Claim) []Doubt {
	r, figure := c.Run, c.Figure
	hours := r.Span() > PlateauWindow
	if !c.IsGrowth() || c.Rule == Repeats || !r.Timed || r.Mature() || c.lasts() || r.HeapFollowed() && !hours {
		return nil
	}
	d := Doubt{Rule: DailyCycle, Caps: result.Inconclusive, Watch: measure.MatureSpan}
	total := r.Memory.Total
	if r.Setup.Killed || r.Running && (r.Setup.Pressed(r.Memory.Now.Unreclaimable()) || total.Rising() && !total.AfterWarmUp && total.Last() > 2*total.First()) {
		d.Caps = result.Suspect
	}
	gain := figure.Growth()
	if figure.AfterWarmUp {
		gain = min(gain, figure.Slope.Value*figure.Span())
	}
	low := figure.Last() - gain
	if c.Kind == Outside || figure.Quantity == measure.StackMemory { // these may start from nothing
		low = max(low, total.First())
	}
	if gain <= r.dailySwing(low) {
		return []Doubt{d}
	}
	age, _ := r.Age()
	d.Rule = WarmUp
	return doubt(hours && age <= 2*r.Span() && (figure.Eases || !figure.Rising()), d)
}
