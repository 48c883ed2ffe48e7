package attribute

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// A Basis says why a site matters.
type Basis uint8

// The bases.
const (
	// Grew is growth over the window, and Stands is size in the last profile.
	Grew Basis = iota
	Stands
	// Unlike is more than a healthy sibling has.
	Unlike
	// Stepped is a map, slice or buffer that grew in one or two steps.
	Stepped
	// Filled rose and slowed or stopped, and Swings rises and returns.
	Filled
	Swings
	// OnlyGrew never fell, by too little to prove a leak. Replaces did so while others shrank as much.
	OnlyGrew
	Replaces
	// Proven are goroutines that the runtime has proved can never run again.
	Proven
	// Prominent stands out, but is too small to be suspect.
	Prominent
	// Countless are very many goroutines, of which there is no profile.
	Countless
	// Gauge is a large value of a metric that the catalogue names.
	Gauge
	// These are rows of a table. Records are the runtime's records of goroutines in one of the heap.
	HeapRows
	DiffRows
	GoroutineRows
	ObjectRows
	Records
	// Buffers are rows that are a sign only together, and AllocatedRows those of a table of what was ever allocated.
	Buffers
	AllocatedRows
	// Refused is an allocation that ended the program, and Leading are the largest sites where no cause is known.
	Refused
	Leading
	// Accrued is a holder that gains entries as a leak does, and Holds one that stands out by its bytes.
	Accrued
	Holds
)

// A Site is the memory and goroutines that matter for one reason. It becomes one finding.
type Site struct {
	Basis Basis
	Run   *Run
	Entry *catalog.Entry
	// Advice is the catalogue's for the versions seen, or zero.
	Advice  catalog.Advice
	Culprit *result.Culprit
	// Spread marks growth that no one function explains, and InSteps that of a map, slice or buffer.
	Spread, InSteps bool
	// Abandoned marks stuck goroutines that wait on behalf of a client which no stack shows.
	Abandoned bool

	// Bytes and Goroutines are what it has at the end, and Share is its part of the heap.
	Bytes, Goroutines, Share float64
	// Heap follows its sampled bytes, and Gain is what they gained. Both are zero where they are only noise.
	Heap trend.Series
	Gain trend.Interval
	// Count follows its goroutines.
	Count trend.Series
	// Slope is how fast its heap grows, and CountSlope how fast its goroutines do.
	Slope, CountSlope trend.Interval

	// Parts and Crowds split its gain in bytes and in goroutines by function, largest first.
	Parts  []Part
	Crowds []Crowd
	// Objects is set where most of it is objects of the Kubernetes API.
	Objects *Objects
	// Families are the metrics whose series multiply, and Metrics those of its entry that climb.
	Families []*Family
	Metrics  []Metric
	// Rows is set where it comes from a table, and HeldBy where the heap was read.
	Rows   *Rows
	HeldBy *evidence.Holder
	Leads  *Leads

	// function is the user's function to change, or "" if none is known.
	function         string
	heap, goroutines tracks
}

// A Part is the bytes that were gained under one function.
type Part struct {
	Function string
	Bytes    float64
}

// External reports whether the cause lies with the cluster or a client, and not with a function.
func (l *Site) External() bool {
	return l.Entry.Kind == catalog.InformerCache || l.Entry.Kind == catalog.InboundRequests
}

// OfGoroutines reports whether its goroutines say more than its heap does.
func (l *Site) OfGoroutines() bool {
	if l.Basis == Grew || l.Basis == Unlike {
		return l.Gain.Value < LeastStack*l.goroutines.growth()
	}
	return l.Bytes < LeastStack*l.Goroutines
}

// Lasts reports whether what it gained is known to stay, which memory that follows the load does not.
func (l *Site) Lasts() bool {
	kept := l.heap.where((*track).quiet).growth()
	return !l.External() && (len(l.goroutines)+len(l.Families)+len(l.Metrics) > 0 || l.InSteps || l.Basis == Accrued || kept >= max(siteFloor, majority*l.heap.growth()))
}

// Named reports whether any profile, row or metric shows what it is.
func (l *Site) Named() bool { return !l.Spread || len(l.Parts) > 0 }

// describe fills in a site's figures from its tracks.
func (r *Run) describe(l *Site, basis Basis, heaps, dumps census) *Site {
	l.Run, l.Basis = r, basis
	l.Advice, _ = l.Entry.Advise(r.code.Versions())
	if !l.External() && l.Culprit == nil {
		l.Culprit = r.culprit(l)
	}
	l.Bytes, l.Goroutines = l.heap.sum((*track).now), l.goroutines.sum((*track).now)
	l.Share = l.Bytes / max(r.Sampled.Last(), 1)
	l.Crowds, l.Objects = crowds(l.goroutines), l.objects()
	// Beside an exact count, a few samples are only noise.
	if growth := l.heap.growth(); growth >= siteFloor || growth > 0 && (basis == Stands || len(l.goroutines)+len(l.Families) == 0) {
		p := heaps.population(l.heap)
		l.Heap, l.Gain, l.Parts = p.Size, p.Gain(), l.parts()
		if basis == Grew {
			rises, _ := l.Heap.Moves()
			l.Slope, l.InSteps = r.sampledSlope(l.heap), rises < l.Heap.Len()-1 && l.heap.mostlyIn(r.climbed(leakSteps))
		}
	}
	if len(l.goroutines) > 0 {
		l.Count = dumps.population(l.goroutines).Size
	} else if l.Spread && l.Entry.Kind == catalog.StuckGoroutine {
		l.Count = r.Goroutines.Series
	}
	if basis == Grew {
		l.CountSlope, l.Metrics = countSlope(l.Count), r.climbingMetrics(l.Entry)
	}
	return l
}

// countSlope is the pace of an exact count, which one more or less at either end would change.
func countSlope(count trend.Series) trend.Interval {
	if count.Growth() <= 0 {
		return trend.Interval{}
	}
	pace := count.Growth() / count.Span()
	margin := max(trend.Analyze(count, 1).Slope.Margin(), 1/count.Span())
	return trend.Interval{Value: pace, Low: max(pace-margin, 0), High: pace + margin}
}

// parts splits the growth by the function that best tells a reader what each stack is.
func (l *Site) parts() []Part {
	const maxParts, leastShare = 4, 0.08
	var parts []Part
	for i, g := range groupBy(l.heap, func(t *track) string { return t.landmark() }) {
		if i < maxParts && (i == 0 || g.growth() >= leastShare*l.heap.growth()) {
			parts = append(parts, Part{g.key, g.growth()})
		}
	}
	return parts
}

// Module names the dependency in which most of it was allocated, or is "" if there is none or it is well known.
func (l *Site) Module() string {
	modules := groupBy(l.heap, func(t *track) string {
		if t.product < 0 {
			return ""
		}
		return codebase.ModuleOf(t.frames[t.product])
	})
	if len(modules) == 0 || modules[0].growth() < majority*l.heap.growth() {
		return ""
	}
	return modules[0].key
}

// Allocations follows the heap that is allocated in the culprit's function.
func (l *Site) Allocations() trend.Series {
	if l.Culprit == nil {
		return trend.Series{}
	}
	here := l.Run.heaps.where(func(t *track) bool { return kin(t.site, scope(catalog.Normalize(l.Culprit.Function))) })
	if !slices.ContainsFunc(here, func(t *track) bool { return t.now() > 0 }) {
		return trend.Series{}
	}
	return l.Run.heaps.population(here).Size
}
