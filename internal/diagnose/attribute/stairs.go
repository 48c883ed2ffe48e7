package attribute

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/trend"
)

const (
	// leakSteps is how many steps of one map, slice or buffer show that it keeps being filled.
	leakSteps = 3
	// stepDoubt is the error in its rate: it may be just half full, or about to double.
	stepDoubt = 0.5
)

// A staircase is the memory of one line that grows a map, a slice or a buffer.
type staircase struct {
	tracks
	trend.Stairs
	bytes float64
}

// findStaircases returns those of a size that matters, largest growth first.
func (r *Run) findStaircases() []staircase {
	age, known := r.Age()
	if !known || len(r.heaps.x) < trend.MinPoints {
		return nil
	}
	type line struct {
		site, function string
		number         int
	}
	var found []staircase
	for _, g := range groupBy(r.heaps.tracks, func(t *track) line {
		if len(t.frames) == 0 {
			return line{}
		}
		return line{t.site, t.frames[0].Function, t.frames[0].Line}
	}) {
		p := r.heaps.population(g.tracks)
		if p.Size.Last() < sampledFloor {
			continue
		}
		if stairs := p.Stairs(r.X[len(r.X)-1]-age, g.allocated()-p.Size.Last()); stairs != (trend.Stairs{}) {
			found = append(found, staircase{g.tracks, stairs, p.Size.Last()})
		}
	}
	return found
}

// climbed returns the tracks of the staircases that took at least so many steps, unless the exact heap
// did not grow with them.
func (r *Run) climbed(steps int) tracks {
	var ts tracks
	for _, s := range r.staircases {
		exact := r.Live.Len() < trend.MinPoints || r.Live.Growth() >= explainedShare*s.growth()
		if s.Steps >= steps && s.growth() >= sampledFloor && exact {
			ts = append(ts, s.tracks...)
		}
	}
	return ts
}

// mostlyIn reports whether most of the tracks' growth is that of some others.
func (ts tracks) mostlyIn(others tracks) bool {
	shared := others.where(func(t *track) bool { return slices.Contains(ts, t) })
	return len(shared) > 0 && shared.growth() >= majority*ts.growth()
}

// sampledSlope is how fast some tracks grow. Between two steps, the samples say little of that.
func (r *Run) sampledSlope(ts tracks) trend.Interval {
	p := r.heaps.population(ts)
	slope := p.Gain().Scale(1 / p.Size.Span())
	if ts.mostlyIn(r.climbed(leakSteps)) {
		slope.Low, slope.High = min(slope.Low, slope.Value*(1-stepDoubt)), max(slope.High, slope.Value*(1+stepDoubt))
	}
	return slope
}

// Stepped returns the sites where a map, slice or buffer grew, in too few steps to prove a leak.
func (r *Run) Stepped() []*Site {
	var sites []*Site
	for _, site := range r.climbed(1).bySite() {
		sites = append(sites, r.note(Stepped, catalog.UnboundedGrowth, site))
	}
	return sites
}

// Paused returns the size of the largest map, slice or buffer that has not been watched for as long as
// it could be filling between two steps, or 0.
func (r *Run) Paused() float64 {
	var largest float64
	for _, s := range r.staircases {
		largest = max(largest, min(s.bytes, r.Heap().Last())) // samples can come to more than there is
	}
	return largest
}
