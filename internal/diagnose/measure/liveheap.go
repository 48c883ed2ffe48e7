package measure

import (
	"math"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// limitedGoalShare: a heap goal above this share of GOMEMLIMIT may be set by it, and not by GOGC.
	limitedGoalShare = 0.6
	// leastGoal is the runtime's smallest heap goal at the default GOGC.
	leastGoal = 4 * units.MiB
	// endless is beyond any GOGC or heap goal but those of a GC that is off, which are exported as about 2^63.
	endless = 1e15
	// Profiles refute a live heap that they exceed by this share, and by this many standard errors.
	refuteShare, refuteErrors = 0.15, 3
	// refuteChance is how unlikely the readings of the heap in use must be for them to refute it.
	refuteChance = 0.001
	// It takes this many of them, with a goal of this size: a small one is set by the runtime's minimum.
	nearGoalReadings, nearGoalBytes = 6, 16 * units.MiB
	// mostRoom is the share of the usual headroom that any of them may leave. Scrapes can miss the low
	// end for long, so only readings in the upper part count.
	mostRoom = 0.45
	// gcPeriod is the most seconds that the runtime lets pass between two collections.
	gcPeriod = 120
)

// profiledHeap returns the total of a snapshot's heap profile, or 0.
func profiledHeap(s *evidence.Snapshot) float64 {
	if s.Heap == nil {
		return 0
	}
	return float64(max(s.Heap.Total, s.Heap.Bytes()))
}

// A heapGauge reads the live heap from whichever figure tells it best.
type heapGauge struct {
	// goalMisleads says that the GC's goal is not the multiple of the live heap that it is taken for.
	goalMisleads bool
}

// newHeapGauge looks for a goal that mostly rests on the runtime's minimum, and for a GOGC or a
// GOMEMLIMIT that older metrics do not tell of. A low one leaves the goal less than twice the live
// heap, and a limit holds it still while the heap grows.
func newHeapGauge(a Axis) heapGauge {
	percent, told := a.Latest(evidence.GCPercent)
	if !told {
		percent = 100
	}
	atFloor := a.Figure(evidence.HeapGoal).Median() <= leastGoal*percent/100
	return heapGauge{goalMisleads: atFloor || !told && (a.profileExceedsGoal() || a.heapStaysNearGoal())}
}

// series has one reading for each collection. The figure stands still between two, which would look like a plateau.
func (g heapGauge) series(a Axis) trend.Series {
	var lastLive, lastGC float64
	return a.Series(func(s *evidence.Snapshot) (float64, bool) {
		live, ok := g.read(s)
		gc, _ := s.Figures.Get(evidence.LastGC)
		repeated := gc > 0 && gc == lastGC && live == lastLive
		lastLive, lastGC = live, gc
		return live, ok && !repeated
	})
}

// read returns the live heap, or the heap in use where the GC's goal does not tell it.
func (g heapGauge) read(s *evidence.Snapshot) (float64, bool) {
	if live, ok := s.Figures.Get(evidence.LiveHeap); ok && live > 0 {
		return live, true
	}
	if live, ok := heapByGoal(s); ok && !g.goalMisleads {
		return live, true
	}
	return s.Figures.Get(evidence.HeapObjects)
}

// gcOff reports whether GOGC is off.
func gcOff(f *evidence.Figures) bool {
	percent, _ := f.Get(evidence.GCPercent)
	goal, _ := f.Get(evidence.HeapGoal)
	return percent < 0 || max(percent, goal) > endless
}

// heapByGoal works the live heap out. Most programs do not export it, but the GC's goal is a multiple
// of it, and far steadier than the heap in use, which includes garbage.
func heapByGoal(s *evidence.Snapshot) (float64, bool) {
	goal, hasGoal := s.Figures.Get(evidence.HeapGoal)
	percent, hasPercent := s.Figures.Get(evidence.GCPercent)
	if !hasPercent {
		percent = 100
	}
	limit, hasLimit := s.Figures.Get(evidence.GoMemoryLimit)
	if !hasGoal || gcOff(&s.Figures) || hasLimit && goal > limitedGoalShare*limit {
		return 0, false
	}
	live := goal / (1 + percent/100)
	if objects, ok := s.Figures.Get(evidence.HeapObjects); ok {
		live = min(live, objects)
	}
	return live, true
}

func (a Axis) profileExceedsGoal() bool {
	excess := a.Series(func(s *evidence.Snapshot) (float64, bool) {
		live, ok := heapByGoal(s)
		profiled := profiledHeap(s)
		return profiled - live*(1+refuteShare) - refuteErrors*math.Sqrt(profiled*DefaultPeriod), ok && profiled > 0
	})
	// One profile may be of a spike that the metrics beside it missed.
	from := max(excess.Len()-trend.MinPoints, 0)
	late := trend.Series{X: excess.X[from:], Y: excess.Y[from:]}
	return late.Median() > 0
}

// heapStaysNearGoal reports whether the latest readings of the heap in use are too close to the goal.
// At the default GOGC, those of different collections lie anywhere between half of it and all of it.
func (a Axis) heapStaysNearGoal() bool {
	readings, room := 0, 0.0
	laterGC, laterX := math.NaN(), math.Inf(1)
	for i := len(a.Snapshots) - 1; i >= 0; i-- {
		f := &a.Snapshots[i].Figures
		objects, _ := f.Get(evidence.HeapObjects)
		goal, _ := f.Get(evidence.HeapGoal)
		gc, hasGC := f.Get(evidence.LastGC)
		if apart := hasGC && gc != laterGC || a.Timed && laterX-a.X[i] >= gcPeriod; !apart || objects == 0 || goal < nearGoalBytes {
			continue
		}
		laterGC, laterX = gc, a.X[i]
		readings, room = readings+1, max(room, 2*(1-objects/goal))
		if room > mostRoom {
			return false
		}
		if readings >= nearGoalReadings && math.Pow(room, float64(readings)) < refuteChance {
			return true
		}
	}
	return false
}
