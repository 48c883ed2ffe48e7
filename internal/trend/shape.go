package trend

import (
	"math"
	"slices"
)

// A Shape is what a series does.
type Shape uint8

// The shapes.
const (
	// Short means that there are too few points to tell.
	Short Shape = iota
	// Rising means that the series still rises steadily at its end.
	Rising
	// Slowing means that it still rises, but ever more slowly.
	Slowing
	// Unsettled means that it rose late, but neither steadily nor for long enough to tell.
	Unsettled
	// Levelled means that it rose, by a ramp or a step, and has been level since.
	Levelled
	// Swinging means that it rises and returns, once or again and again.
	Swinging
	// Flat means that it is level or falls.
	Flat
)

// Settled reports whether the series has stopped rising, or never rose.
func (s Shape) Settled() bool { return s == Levelled || s == Swinging || s == Flat }

// A Fit describes a series.
type Fit struct {
	Shape Shape
	// Slope is that of the rising part of a Rising series, and of the whole of any other.
	Slope Interval
	// AfterWarmUp marks a Rising series whose start had to be left out.
	AfterWarmUp bool
	// Eases marks a Rising series whose second half is clearly less steep than its first.
	Eases bool
	// Creeps marks a series that rises in nearly every interval up to its end, by however little.
	Creeps bool
	// Hidden is the steepest steady rise that the series could hide.
	Hidden float64
	// Swing is how far the highest point stands above the usual low.
	Swing float64
}

// MinPoints is the fewest points that can show a trend: any two lie on a line.
const MinPoints = 3

const (
	// maxPoints is enough to tell the shapes apart, and few enough that a cycle averages out.
	maxPoints = 16
	// minStretch is the fewest points that may stand for a series whose start is left out.
	minStretch = 4
	// threePointLevel is the chance allowed for three points, where the usual one would ask for a
	// perfect line. It still asks that the two intervals agree within a fifth.
	threePointLevel = 0.02
	// bendLevel is the chance allowed for a straight line to pass as one that levels off.
	bendLevel = 0.01
	// unsettledLevel is the chance allowed for a level second half to pass as one that rises.
	unsettledLevel = 0.02
	// easingShare is how steep a second half is, relative to the whole, when a plateau is worth a warning.
	easingShare = 0.8
	// oneStepMisfit is how much better one step must fit the second half than a line does.
	oneStepMisfit = 0.2
	// pauseShare is the most of the window for which a steady rise may pause at its end.
	pauseShare = 0.1
	// settledShare is the least part of the window that must be level for a series to have settled.
	settledShare = 0.25
	// outlierErrors is how far from the line of the others one point must be to count as a spike.
	outlierErrors = 6
	// onePointFloors is how far the last point alone must stand out to count as a late rise. One
	// reading may catch whatever was in flight, such as the buffers that serve the reading itself.
	onePointFloors = 2
	// A swing counts from this many floors, and this share of the usual level.
	swingFloors, swingShare = 4, 0.4
	// noiseFloors sets the least noise that any figure is taken to have, as a share of its floor.
	noiseFloors = 0.02
)

// A proof is what is asked of a steady rise.
type proof struct {
	// level is the chance allowed for noise to pass as a rise.
	level float64
	// lateErrors is how many standard errors the second half of the window must rise by.
	lateErrors float64
	// steadyShare is how steep the rise's second half must be, relative to all of it.
	steadyShare float64
}

// More is asked once a faster start has been left out, since several starts are tried and the tail
// of any warm-up looks straight.
var (
	wholeProof       = proof{level: 0.01, lateErrors: 1.2, steadyShare: 0.5}
	afterWarmUpProof = proof{level: 0.001, lateErrors: 3, steadyShare: 0.8}
	// oneOfManyProof is for a series that is tested along with many others.
	oneOfManyProof = proof{level: 0.0008, lateErrors: 1.8, steadyShare: 0.6}
)

// Analyze describes a series. A rise of less than floor over the whole window does not count.
// The floor must be above zero.
func Analyze(s Series, floor float64) Fit { return analyze(s, floor, wholeProof) }

func analyze(s Series, floor float64, need proof) Fit {
	if s.Len() < MinPoints {
		return Fit{Shape: Short, Hidden: math.Inf(1)}
	}
	a := analysis{need: need, floor: floor, noise: floor * noiseFloors, span: s.Span()}
	a.points = a.withoutSpike(s.binned(maxPoints))
	a.middle = min(a.points.Len()/2, a.points.Len()-MinPoints)

	sorted := slices.Sorted(slices.Values(s.Y))
	fit := Fit{
		Slope:  fitLine(a.points, a.noise).interval(),
		Hidden: a.hidden(),
		Creeps: a.points.creeps(),
		Swing:  sorted[len(sorted)-1] - sorted[len(sorted)/4],
	}
	for start := 0; start == 0 || start <= min(a.middle, a.points.Len()-minStretch); start++ {
		if l, ok := a.risesFrom(start); ok {
			fit.Shape, fit.Slope, fit.AfterWarmUp = Rising, l.interval(), start > 0
			fit.Eases = secondHalfSlope(a.points.from(start)) < easingShare*l.slope &&
				fitPlateau(a.points.from(start)).misfit < l.misfit/2
			return fit
		}
	}
	if fit.Shape = a.otherShape(); fit.Shape.Settled() && a.nextStepIsDue() {
		fit.Shape = Unsettled
	}
	swings := fit.Swing >= max(swingFloors*floor, swingShare*sorted[len(sorted)/4])
	if fit.Shape == Flat && swings && slices.Max(s.Y[1:]) > s.First()+fit.Swing/2 {
		fit.Shape = Swinging
	}
	return fit
}

type analysis struct {
	points Series
	need   proof
	// middle is the first point of the second half.
	middle             int
	floor, noise, span float64
}

// withoutSpike drops one inner point that stands far above the line of the others.
func (a analysis) withoutSpike(s Series) Series {
	if s.Len() <= minStretch+1 {
		return s
	}
	for i := 1; i < s.Len()-1; i++ {
		if s.Y[i] <= s.Y[i+1] || s.Y[i] <= s.Y[i-1] {
			continue
		}
		rest := Series{slices.Delete(slices.Clone(s.X), i, i+1), slices.Delete(slices.Clone(s.Y), i, i+1)}
		if l := fitLine(rest, a.noise); s.Y[i]-l.at(s.X[i]) > max(outlierErrors*l.noise, a.floor) {
			return rest
		}
	}
	return s
}

// risesFrom reports whether the series rises steadily from start to its end, and gives that line.
func (a analysis) risesFrom(start int) (line, bool) {
	stretch := a.points.from(start)
	l := fitLine(stretch, a.noise)
	late := fitLine(a.points.from(a.middle), a.noise)
	need := a.need
	if stretch.Len() == MinPoints {
		need.level = threePointLevel
	}
	if start > 0 {
		need = afterWarmUpProof
		// The climb of a sawtooth only regains what it had.
		if stretch.Last()-slices.Max(a.points.Y[:start]) < l.slope*stretch.Span()/2 {
			return l, false
		}
	}
	return l, l.slope*stretch.Span() >= a.floor &&
		l.chance() < need.level &&
		late.slope >= need.lateErrors*l.noise/math.Sqrt(late.spread) &&
		secondHalfSlope(stretch) >= need.steadyShare*l.slope &&
		fitStep(stretch).misfit > l.misfit &&
		!a.endsInOneStep() &&
		!a.endsInPlateau(stretch, l)
}

// endsInPlateau reports whether a stretch has stopped rising for longer than a mere pause.
func (a analysis) endsInPlateau(stretch Series, l line) bool {
	plateau := fitPlateau(stretch)
	return plateau.beats(l, a.noise, bendLevel) && stretch.from(plateau.at).Span() > pauseShare*a.points.Span()
}

func secondHalfSlope(s Series) float64 {
	return fitLine(s.from(min(s.Len()/2, s.Len()-2)), 0).slope
}

// endsInOneStep reports whether all that the second half gained came at once.
func (a analysis) endsInOneStep() bool {
	late := a.points.from(max(a.middle-1, 0))
	return late.Len() > minStretch && fitStep(late).misfit < oneStepMisfit*fitLine(late, 0).misfit
}

// levelFrom returns the point at which the second half has become level.
func (a analysis) levelFrom() int {
	late := a.points.from(max(a.middle-1, 0))
	l := fitLine(late, a.noise)
	best := fitPlateau(late)
	if step := fitStep(late); step.misfit < best.misfit {
		best = step
	}
	if l.slope*late.Span() >= a.floor/2 && best.beats(l, a.noise, bendLevel) {
		return max(a.points.Len()-late.Len()+best.at, a.middle)
	}
	return a.middle
}

// otherShape names a series that does not rise steadily.
func (a analysis) otherShape() Shape {
	tail := a.points.from(a.levelFrom())
	newHigh := a.endsOnNewHigh(tail)
	if tail.Len() < MinPoints || tail.Span() < settledShare*a.points.Span() {
		if newHigh {
			return Unsettled
		}
		tail = a.points.from(a.middle)
	}
	l := fitLine(tail, a.noise)
	gain := l.slope * tail.Span()
	// Few points cannot make a rise significant, so one that never falls back is enough.
	_, falls := tail.Moves()
	climbs := l.chance() < unsettledLevel || falls == 0 && gain >= 2*a.floor
	if newHigh && gain >= a.floor/2 && climbs {
		if early := a.points.slice(0, a.middle+1); early.Len() > 1 && l.slope < easingShare*fitLine(early, 0).slope {
			return Slowing
		}
		return Unsettled
	}
	if rise := slices.Min(tail.Y) - a.points.First(); rise >= max(a.floor, 3*l.noise) {
		return Levelled
	}
	return Flat
}

// endsOnNewHigh reports whether the series ends above all that came before its tail, and above its
// first half by an amount that counts.
func (a analysis) endsOnNewHigh(tail Series) bool {
	earlier := a.points.Y[:a.points.Len()-tail.Len()]
	if a.middle == 0 {
		return len(earlier) == 0 || tail.Last() > slices.Max(earlier)
	}
	margin := a.floor
	if tail.Len() == 1 {
		margin *= onePointFloors
	}
	return tail.Last() > slices.Max(earlier) && tail.Last()-slices.Max(earlier[:a.middle]) >= margin
}

// troughs returns the low points of a series that swings, if they reach from its start to its end.
// A leak would lift them, however wild the peaks are.
func (a analysis) troughs() Series {
	const leastReach = 0.7
	var low Series
	middle := (slices.Min(a.points.Y) + slices.Max(a.points.Y)) / 2
	for i, y := range a.points.Y {
		if y < middle {
			low.Add(a.points.X[i], y)
		}
	}
	if 2*low.Len() <= a.points.Len() || low.Span() < leastReach*a.points.Span() {
		return Series{}
	}
	return low
}

// hidden bounds the slope of any steady rise. Such a rise would show in every stretch, so the
// tightest bound holds.
func (a analysis) hidden() float64 {
	bound := math.Inf(1)
	for _, stretch := range []Series{a.points, a.points.from(1), a.points.from(a.middle), a.points.from(a.levelFrom()), a.troughs()} {
		if stretch.Len() >= MinPoints {
			i := fitLine(stretch, a.noise).interval()
			// Something else may fall meanwhile, so a falling series gets no credit for it.
			bound = min(bound, max(i.High, i.Margin()))
		}
	}
	return max(bound, a.floor/a.span)
}
