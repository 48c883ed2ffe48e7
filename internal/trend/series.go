// Package trend says whether a series keeps rising. [Analyze] takes an exact but noisy figure, and
// [Accumulating] takes populations of which only a random sample is seen. The package knows nothing
// of what the figures measure.
package trend

import (
	"math"
	"slices"
)

// A Series is a figure over time. X rises strictly, in any unit.
type Series struct {
	X, Y []float64
}

// Add appends a point. One that is not later than the last is dropped.
func (s *Series) Add(x, y float64) {
	if n := len(s.X); n > 0 && x <= s.X[n-1] {
		return
	}
	s.X, s.Y = append(s.X, x), append(s.Y, y)
}

// Len returns the number of points.
func (s Series) Len() int { return len(s.X) }

// First returns the first value, or 0 if there is none.
func (s Series) First() float64 {
	if s.Len() == 0 {
		return 0
	}
	return s.Y[0]
}

// Last returns the last value, or 0 if there is none.
func (s Series) Last() float64 {
	if s.Len() == 0 {
		return 0
	}
	return s.Y[s.Len()-1]
}

// Span returns the distance from the first point to the last.
func (s Series) Span() float64 {
	if s.Len() == 0 {
		return 0
	}
	return s.X[s.Len()-1] - s.X[0]
}

// Median returns the middle value, or 0 if there is none.
func (s Series) Median() float64 { return median(s.Y) }

// Moves counts the intervals in which the series rises and those in which it falls.
func (s Series) Moves() (rises, falls int) {
	for i := 1; i < s.Len(); i++ {
		switch {
		case s.Y[i] > s.Y[i-1]:
			rises++
		case s.Y[i] < s.Y[i-1]:
			falls++
		}
	}
	return rises, falls
}

// Growth returns the last value less the first.
func (s Series) Growth() float64 { return s.Last() - s.First() }

// Max returns the highest value, or 0 if there is none.
func (s Series) Max() float64 {
	if s.Len() == 0 {
		return 0
	}
	return slices.Max(s.Y)
}

// Setback returns the furthest that the series fell below an earlier value.
func (s Series) Setback() float64 {
	peak, setback := s.First(), 0.0
	for _, y := range s.Y {
		peak, setback = max(peak, y), max(setback, peak-y)
	}
	return setback
}

// Between returns the points after one X and up to another.
func (s Series) Between(after, until float64) Series {
	from, _ := slices.BinarySearch(s.X, math.Nextafter(after, math.Inf(1)))
	to, _ := slices.BinarySearch(s.X, math.Nextafter(until, math.Inf(1)))
	return s.slice(from, to)
}

// At interpolates the series, and holds its first and last values beyond its ends. It must have a point.
func (s Series) At(x float64) float64 {
	i, exact := slices.BinarySearch(s.X, x)
	if exact || i == 0 || i == s.Len() {
		return s.Y[min(i, s.Len()-1)]
	}
	return s.Y[i-1] + (s.Y[i]-s.Y[i-1])*(x-s.X[i-1])/(s.X[i]-s.X[i-1])
}

// LateGrowth returns what the series gained in the second half of its span.
func (s Series) LateGrowth() float64 {
	if s.Len() == 0 {
		return 0
	}
	return s.Last() - s.At(s.X[0]+s.Span()/2)
}

func (s Series) slice(from, to int) Series { return Series{s.X[from:to], s.Y[from:to]} }

func (s Series) from(i int) Series { return s.slice(i, s.Len()) }

// binned reduces s to at most n points, each the median of an equal stretch of X. That removes
// brief spikes and most of the correlation between neighbours, and keeps a stretch that was sampled
// densely from outweighing the rest.
func (s Series) binned(n int) Series {
	if s.Len() <= n {
		return s
	}
	out := s.binnedBy(n, func(i int) float64 { return (s.X[i] - s.X[0]) / s.Span() })
	if out.Len() < n/2 { // a few bursts far apart
		return s.binnedBy(n, func(i int) float64 { return float64(i) / float64(s.Len()) })
	}
	return out
}

func (s Series) binnedBy(n int, position func(i int) float64) Series {
	bin := func(i int) int { return min(int(position(i)*float64(n)), n-1) }
	var out Series
	for start := 0; start < s.Len(); {
		end := start + 1
		for end < s.Len() && bin(end) == bin(start) {
			end++
		}
		out.Add(median(s.X[start:end]), median(s.Y[start:end]))
		start = end
	}
	return out
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
