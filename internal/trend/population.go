package trend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// A Population is a set of things of which only a random sample is seen. A member is drawn once,
// when it is born, and then stays in the sample until it dies. So the sample of a population that
// only accumulates never shrinks, whereas that of a busy one comes and goes.
type Population struct {
	// Size is the estimated size at each point.
	Size Series
	// Variance is the sampling variance of each estimate.
	Variance []float64
	// Members counts the sample at each point.
	Members []int
	// Died is, for each point, the most members of the previous point that may have died since.
	Died []int
}

// NewPopulation returns an empty population that is seen at the points x.
func NewPopulation(x []float64) *Population {
	return &Population{
		Size:     Series{X: x, Y: make([]float64, len(x))},
		Variance: make([]float64, len(x)),
		Members:  make([]int, len(x)),
		Died:     make([]int, len(x)),
	}
}

const (
	// familyLevel is the chance allowed for any of the populations tested together to pass as
	// growing. The test of the shape then removes most of those.
	familyLevel = 0.02
	// minGain is the fewest members that a population must gain.
	minGain = 8
	// minLateGain is the fewest that it must gain in the second half.
	minLateGain = 3
	// lateLevel is the chance allowed for turnover in the second half to pass as a gain.
	lateLevel = 0.1
	// evenLevel is the chance allowed for a steady gain to pass as one that has stopped.
	evenLevel = 0.01
	// setbackShare is how far below its peak a population may fall, relative to its whole gain.
	setbackShare = 0.25
	// burstShare is the most of a steady gain that may come in one interval.
	burstShare = 0.6
	// standingErrors is how many standard errors a gain must be, if nothing else speaks for it.
	standingErrors = 2.5
)

// Accumulating reports which of the populations keep growing, allowing for their being tested
// together. A gain of less than floor does not count.
func Accumulating(populations []*Population, floor float64) []bool {
	// A population too small to pass cannot pass by chance either, so it need not be allowed for
	// (Tarone's correction). The same holds, test by test, for one that turns over quickly.
	var large, lasting float64
	for _, p := range populations {
		if slices.Max(p.Members) >= minGain {
			large++
			if p.lasts() {
				lasting++
			}
		}
	}
	growing := make([]bool, len(populations))
	for i, p := range populations {
		if p.Size.Len() < MinPoints || p.Size.Last()-p.Size.First() < floor {
			continue
		}
		level, lastingLevel := familyLevel/max(large, 1), familyLevel/max(lasting, 1)
		growing[i] = p.accumulates(level, lastingLevel, floor)
		if late := p.from(p.pointAt(0.5)); !growing[i] && late.Size.Len() >= minStretch {
			// After a warm-up, the second half must make the case alone, and not be its tail.
			growing[i] = late.Size.Last()-late.Size.First() >= floor && late.gains(level, lastingLevel) &&
				Analyze(p.Size, floor).Shape == Rising
		}
	}
	return growing
}

// accumulates reports whether the population gains more than chance allows, all through the window.
func (p *Population) accumulates(level, lastingLevel, floor float64) bool {
	gains := p.gains(level, lastingLevel)
	if gains && p.gainsEvenly() {
		return true
	}
	if !gains && p.errors() < standingErrors {
		return false
	}
	fit, middle := analyze(p.Size, floor, oneOfManyProof), p.pointAt(0.5)
	turnsOver := p.lasts() && p.died(middle) > p.gained(middle) && p.turnoverChance(middle) >= lateLevel
	return fit.Shape == Rising && !fit.AfterWarmUp && !turnsOver
}

// gains reports whether the population gained more than chance allows, by any of three tests.
func (p *Population) gains(level, lastingLevel float64) bool {
	return p.lasts() && p.turnoverChance(0) < lastingLevel || p.endsChance() < level || p.directionChance() < level
}

func (p *Population) from(i int) *Population {
	return &Population{p.Size.from(i), p.Variance[i:], p.Members[i:], p.Died[i:]}
}

// Gain estimates how much the population grew from its first point to its last.
func (p *Population) Gain() Interval {
	last := p.Size.Len() - 1
	gain := p.Size.Last() - p.Size.First()
	// Members that were there all along add nothing to the error of the difference.
	lasted := max(float64(p.Members[0]-p.died(0)), 0) / max(float64(p.Members[0]), 1)
	variance := math.Abs(p.Variance[last] + p.Variance[0]*(1-2*lasted))
	margin := mathext.NormalQuantile(0.975) * math.Sqrt(variance)
	return Interval{gain, gain - margin, gain + margin}
}

// NeverFalls reports whether the sample gained at least least members and never shrank.
func (p *Population) NeverFalls(least int) bool {
	return p.gained(0) >= least && slices.IsSorted(p.Members)
}

// RarelyFalls reports whether the sample gained at least least members, some of them in the second
// half, and lost few on the way.
func (p *Population) RarelyFalls(least int) bool {
	if p.Size.Len() < MinPoints {
		return false
	}
	fell := 0
	for i := 1; i < len(p.Members); i++ {
		fell += max(p.Members[i-1]-p.Members[i], 0)
	}
	total := p.gained(0)
	return total >= least && p.gained(p.pointAt(0.5)) > 0 && float64(fell) <= setbackShare*float64(total)
}

// Drains reports whether the sample never grew, and lost a fair part of its members in each half.
func (p *Population) Drains() bool {
	const fairShare = 0.2
	if p.Size.Len() < MinPoints || !slices.IsSortedFunc(p.Members, func(a, b int) int { return b - a }) {
		return false
	}
	late := float64(p.gained(p.pointAt(0.5))) / float64(p.gained(0))
	return late >= fairShare && late <= 1-fairShare
}

// gained is the net gain in members from a point on.
func (p *Population) gained(from int) int { return p.Members[len(p.Members)-1] - p.Members[from] }

func (p *Population) died(from int) int {
	total := 0
	for _, n := range p.Died[from+1:] {
		total += n
	}
	return total
}

// lasts reports whether most members are known to outlive an interval.
func (p *Population) lasts() bool {
	present := 0
	for _, n := range p.Members[:len(p.Members)-1] {
		present += n
	}
	return 2*p.died(0) <= present
}

// turnoverChance is the chance that a steady population, in which births and deaths are equally
// likely, has this many more births from a point on.
func (p *Population) turnoverChance(from int) float64 {
	died := p.died(from)
	born := p.gained(from) + died
	return atLeast(born, born+died, 0.5)
}

// endsChance is the chance that two independent samples of one population differ as the ends do.
func (p *Population) endsChance() float64 {
	first, last := p.Members[0], p.Members[len(p.Members)-1]
	return atLeast(last, first+last, 0.5)
}

// directionChance is the chance that this many of the moves are upwards.
func (p *Population) directionChance() float64 {
	rises, falls := p.Size.Moves()
	return atLeast(rises, rises+falls, 0.5)
}

// errors is the gain in standard errors.
func (p *Population) errors() float64 {
	return (p.Size.Last() - p.Size.First()) / math.Sqrt(p.Variance[0]+p.Variance[len(p.Variance)-1])
}

// gainsEvenly reports whether the sample grows as one that only accumulates does: it rarely falls,
// and its gains are spread over the window, up to the end.
func (p *Population) gainsEvenly() bool {
	var peak, setback, burst int
	for i, members := range p.Members {
		peak = max(peak, members)
		setback, burst = max(setback, peak-members), max(burst, members-p.Members[max(i-1, 0)])
	}
	total, middle := p.gained(0), p.pointAt(0.5)
	lateGain := p.gained(middle) >= minLateGain && (p.died(middle) == 0 || p.turnoverChance(middle) < lateLevel)
	if !p.lasts() { // its deaths cannot be counted, so only a larger gain will do
		lateGain = p.gained(middle) >= minGain
	}
	return total >= minGain && lateGain &&
		float64(setback) <= setbackShare*float64(total) &&
		float64(burst) <= max(burstShare, 1.5/float64(len(p.Members)-1))*float64(total) &&
		p.keepsPace(middle, total) && p.keepsPace(p.pointAt(0.7), total)
}

// pointAt returns the first point at or after a share of the window, but never the last.
func (p *Population) pointAt(share float64) int {
	i, _ := slices.BinarySearch(p.Size.X, p.Size.X[0]+share*p.Size.Span())
	return min(i, p.Size.Len()-2)
}

// keepsPace reports whether the gain from a point on is what an even pace could have given.
func (p *Population) keepsPace(from, total int) bool {
	share := p.Size.from(from).Span() / p.Size.Span()
	return 1-atLeast(p.gained(from)+1, total, share) >= evenLevel
}

// atLeast is the chance of k or more successes in n trials.
func atLeast(k, n int, success float64) float64 {
	switch {
	case k <= 0:
		return 1
	case k > n:
		return 0
	}
	return mathext.RegIncBeta(float64(k), float64(n-k+1), success)
}
