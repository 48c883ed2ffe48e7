package trend

import "math"

// An Interval is an estimate with its 95% bounds.
type Interval struct {
	Value, Low, High float64
}

// Scale multiplies the interval by a factor that is not negative.
func (i Interval) Scale(factor float64) Interval {
	return Interval{i.Value * factor, i.Low * factor, i.High * factor}
}

// Plus adds two intervals, end to end.
func (i Interval) Plus(other Interval) Interval {
	return Interval{i.Value + other.Value, i.Low + other.Low, i.High + other.High}
}

// Margin returns half the interval's width.
func (i Interval) Margin() float64 { return (i.High - i.Low) / 2 }

// A line is a least-squares fit.
type line struct {
	slope, intercept float64
	points           int
	// spread is the sum of the squared distances of X from its mean.
	spread float64
	// misfit is the sum of the squared residuals.
	misfit float64
	// noise is the standard deviation of one point, widened where residuals are correlated.
	noise float64
}

// maxCorrelation caps the widening of the noise, which is unbounded as the correlation nears 1.
const maxCorrelation = 0.8

// fitLine fits two or more points, taking their noise to be at least leastNoise.
func fitLine(s Series, leastNoise float64) line {
	l := line{points: s.Len(), spread: squares(s.X)}
	if l.spread != 0 {
		l.slope = products(s.X, s.Y) / l.spread
	}
	l.intercept = mean(s.Y) - l.slope*mean(s.X)
	var previous, lagged float64
	for i, x := range s.X {
		residual := s.Y[i] - l.at(x)
		l.misfit += residual * residual
		lagged += residual * previous
		previous = residual
	}
	if l.misfit > 0 {
		correlation := min(max(lagged/l.misfit, 0), maxCorrelation)
		l.noise = math.Sqrt(l.misfit / l.freedom() * (1 + correlation) / (1 - correlation))
	}
	l.noise = max(l.noise, leastNoise)
	return l
}

func (l line) at(x float64) float64 { return l.intercept + l.slope*x }

func (l line) freedom() float64 { return float64(max(l.points-2, 1)) }

func (l line) slopeError() float64 { return l.noise / math.Sqrt(l.spread) }

// chance is the probability that noise alone gives a slope this far above zero.
func (l line) chance() float64 {
	return studentTail(l.freedom(), l.slope/l.slopeError())
}

func (l line) interval() Interval {
	margin := marginErrors[min(int(l.freedom()), maxPoints)] * l.slopeError()
	return Interval{l.slope, l.slope - margin, l.slope + margin}
}

// marginErrors has, by degrees of freedom, the standard errors in a 95% margin, which are slow to find.
var marginErrors = func() (errors [maxPoints + 1]float64) {
	for freedom := 1; freedom <= maxPoints; freedom++ {
		errors[freedom] = studentMargin(float64(freedom))
	}
	return errors
}()

// A bend is the best fit of a shape that is flat from some point on.
type bend struct {
	// at is the first point of the flat part.
	at     int
	misfit float64
}

// fitStep fits one level followed by another.
func fitStep(s Series) bend {
	best := bend{misfit: math.Inf(1)}
	for at := 1; at < s.Len(); at++ {
		if misfit := squares(s.Y[:at]) + squares(s.Y[at:]); misfit < best.misfit {
			best = bend{at, misfit}
		}
	}
	return best
}

// fitPlateau fits a ramp that ends at or between two points, followed by two or more level points.
func fitPlateau(s Series) bend {
	const kneesPerInterval = 4
	best := bend{misfit: math.Inf(1)}
	capped := Series{X: make([]float64, s.Len()), Y: s.Y}
	for at := 1; at < s.Len()-1; at++ {
		for k := range kneesPerInterval {
			knee := s.X[at] - (s.X[at]-s.X[at-1])*float64(k)/kneesPerInterval
			for i, x := range s.X {
				capped.X[i] = min(x, knee)
			}
			if misfit := fitLine(capped, 0).misfit; misfit < best.misfit {
				best = bend{at, misfit}
			}
		}
	}
	return best
}

// beats reports whether the bend fits clearly better than the line, by an F test at the given level.
func (b bend) beats(l line, leastNoise, level float64) bool {
	freedom := float64(l.points - 3)
	if freedom < 1 || b.misfit >= l.misfit {
		return false
	}
	variance := max(b.misfit/freedom, leastNoise*leastNoise)
	return 2*studentTail(freedom, math.Sqrt((l.misfit-b.misfit)/variance)) < level
}
