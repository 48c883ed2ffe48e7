package measure

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
)

// An Axis lays out the snapshots of a lifetime.
type Axis struct {
	*evidence.Lifetime
	// X places each snapshot: in seconds from the first if Timed, else by its position.
	X     []float64
	Timed bool
}

// NewAxis lays a lifetime out.
func NewAxis(life *evidence.Lifetime) Axis {
	a := Axis{Lifetime: life, X: make([]float64, len(life.Snapshots))}
	for i := range a.X {
		a.X[i] = float64(i)
	}
	var origin time.Time
	clock := a.clock(func(s *evidence.Snapshot) (float64, bool) {
		if origin.IsZero() {
			origin = s.Time
		}
		return s.Time.Sub(origin).Seconds(), !s.Time.IsZero()
	})
	if clock.Len() < 2 {
		clock = a.clock(func(s *evidence.Snapshot) (float64, bool) { return s.Figures.Get(evidence.Uptime) })
	}
	if a.Timed = clock.Len() >= 2; !a.Timed {
		return a
	}
	// A snapshot with no time of its own lies evenly between its neighbours.
	next := 1
	for i, position := range a.X {
		for next < clock.Len()-1 && clock.X[next] < position {
			next++
		}
		pace := (clock.Y[next] - clock.Y[next-1]) / (clock.X[next] - clock.X[next-1])
		a.X[i] = clock.Y[next-1] + pace*(position-clock.X[next-1])
	}
	return a
}

// clock collects the seconds of the snapshots that are later than all before them, by position.
func (a Axis) clock(seconds func(*evidence.Snapshot) (float64, bool)) trend.Series {
	const leastStep = 1e-4 // a recording's times are whole milliseconds
	var clock trend.Series
	for i, s := range a.Snapshots {
		if now, ok := seconds(s); ok && (clock.Len() == 0 || now >= clock.Last()+leastStep) {
			clock.Add(float64(i), now)
		}
	}
	return clock
}

// Last returns the last snapshot.
func (a Axis) Last() *evidence.Snapshot { return a.Snapshots[len(a.Snapshots)-1] }

// Span returns the distance from the first snapshot to the last.
func (a Axis) Span() float64 { return a.X[len(a.X)-1] - a.X[0] }

// Series collects a value from the snapshots that have it.
func (a Axis) Series(value func(*evidence.Snapshot) (float64, bool)) trend.Series {
	var s trend.Series
	for i, snapshot := range a.Snapshots {
		if v, ok := value(snapshot); ok && !math.IsNaN(v) && !math.IsInf(v, 0) {
			s.Add(a.X[i], v)
		}
	}
	return s
}

// Figure collects a figure.
func (a Axis) Figure(f evidence.Figure) trend.Series {
	return a.Series(func(s *evidence.Snapshot) (float64, bool) { return s.Figures.Get(f) })
}

// Latest returns the last known value of a figure.
func (a Axis) Latest(f evidence.Figure) (float64, bool) {
	for i := len(a.Snapshots) - 1; i >= 0; i-- {
		if v, ok := a.Snapshots[i].Figures.Get(f); ok {
			return v, true
		}
	}
	return 0, false
}

// Uptime returns the process's age at the last snapshot, in seconds.
func (a Axis) Uptime() (float64, bool) {
	if uptime, ok := a.Latest(evidence.Uptime); ok {
		return uptime, true
	}
	if a.Started.IsZero() || a.Last().Time.IsZero() {
		return 0, false
	}
	age := a.Last().Time.Sub(a.Started).Seconds()
	return max(age, a.Span()), age > 0
}

// Age returns the process's uptime in units of the axis. Without times, it takes the work that the
// process has done as a clock.
func (a Axis) Age() (float64, bool) {
	if uptime, ok := a.Uptime(); ok && a.Timed {
		return uptime, true
	}
	clocks := []func(*evidence.Snapshot) (float64, bool){
		func(s *evidence.Snapshot) (float64, bool) {
			gc, ok := s.Figures.Get(evidence.LastGC)
			return gc - float64(a.Started.Unix()), ok && !a.Started.IsZero()
		},
		func(s *evidence.Snapshot) (float64, bool) { return s.Figures.Get(evidence.HeapAllocated) },
		func(s *evidence.Snapshot) (float64, bool) {
			if s.Heap == nil {
				return 0, false
			}
			return float64(s.Heap.Allocated), true
		},
	}
	for _, clock := range clocks {
		if work := a.Series(clock); work.First() >= 0 && work.Last() > work.First() {
			return work.Span() * work.Last() / (work.Last() - work.First()), true
		}
	}
	return 0, false
}

// Family returns a snapshot's metric of some name.
func Family(s *evidence.Snapshot, name string) (evidence.Family, bool) {
	i, ok := slices.BinarySearchFunc(s.Families, name, func(f evidence.Family, name string) int { return cmp.Compare(f.Name, name) })
	if !ok {
		return evidence.Family{}, false
	}
	return s.Families[i], true
}

// Metric follows the sum of a metric's series.
func (a Axis) Metric(name string) trend.Series {
	return a.Series(func(s *evidence.Snapshot) (float64, bool) {
		f, ok := Family(s, name)
		return f.Sum, ok
	})
}

// Counter follows a cumulative metric. One with labels is absent until it first counts, and its sum
// falls when a series is deleted or reset, which is no work undone.
func (a Axis) Counter(name string) trend.Series {
	if a.Metric(name).Len() == 0 {
		return trend.Series{}
	}
	var total, before float64
	return a.Series(func(s *evidence.Snapshot) (float64, bool) {
		f, _ := Family(s, name)
		if len(s.Families) > 0 {
			total, before = total+max(f.Sum-before, 0), f.Sum
		}
		return total, len(s.Families) > 0
	})
}
