package chart

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/result"
)

// A Curve is a Series that is ready to draw.
type Curve struct {
	Axis result.Axis
	X, Y []float64
}

const (
	// chartPoints is about one for each pixel of a wide chart.
	chartPoints = 1200
	// chartRuns, on either side of the judged run, leaves each a few pixels.
	chartRuns = 100
	// forecastSteps draws the bends that GOGC and GOMEMLIMIT put in a forecast.
	forecastSteps = 40
)

// NewCurve places a series on an axis, and thins it if it is long.
func NewCurve(s *result.Series) Curve {
	c := Curve{Axis: result.SnapshotNumber}
	if len(s.Seconds) == len(s.Values) {
		c.Axis = result.ElapsedSeconds
	}
	for _, i := range thin(s.Values, chartPoints) {
		x := float64(i + 1)
		if c.Axis == result.ElapsedSeconds {
			x = s.Seconds[i]
		}
		c.X, c.Y = append(c.X, x), append(c.Y, s.Values[i])
	}
	return c
}

// thin picks at most limit values, or four if that is more: the first, the last, and the lowest and
// highest of each stretch between, so that no spike is lost.
func thin(values []float64, limit int) []int {
	var picked []int
	if len(values) <= max(limit, 4) {
		for i := range values {
			picked = append(picked, i)
		}
		return picked
	}
	picked = []int{0, len(values) - 1}
	stretches := max(limit/2-1, 1)
	for n := range stretches {
		from := n * len(values) / stretches
		stretch := values[from : (n+1)*len(values)/stretches]
		picked = append(picked, from+slices.Index(stretch, slices.Min(stretch)), from+slices.Index(stretch, slices.Max(stretch)))
	}
	slices.Sort(picked)
	return slices.Compact(picked)
}
