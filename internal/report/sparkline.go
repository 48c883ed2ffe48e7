package report

import (
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// sparkCells fits beside the window and the figures in 100 columns.
	sparkCells = 24
	// minSparkSpan is the least that a sparkline's height stands for, as a share of its largest
	// value. A wobble of 3% then stays within the lowest of the eight bars.
	minSparkSpan = 0.25
)

// sparkline draws values in at most sparkCells bars. A bar that stands for several values shows the
// largest, so that a short spike is not averaged away.
func sparkline(values []float64) string {
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool {
		return math.IsNaN(v) || math.IsInf(v, 0)
	})
	if len(values) < 2 {
		return ""
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	low, high := slices.Min(values), slices.Max(values)
	span := max(high-low, minSparkSpan*max(math.Abs(low), math.Abs(high)))
	cells := min(len(values), sparkCells)
	var line strings.Builder
	for cell := range cells {
		peak := slices.Max(values[cell*len(values)/cells : (cell+1)*len(values)/cells])
		level := 0
		if share := (peak - low) / span; share > 0 {
			level = min(int(share*float64(len(bars))), len(bars)-1)
		}
		line.WriteRune(bars[level])
	}
	return line.String()
}

// change writes a series' first and last values, such as "live heap 142 → 224 MiB".
func change(series *result.Series) string {
	if len(series.Values) == 0 {
		return ""
	}
	write := units.Number
	if series.Unit == result.UnitBytes {
		write = units.Bytes
	}
	figures := write(series.Values[len(series.Values)-1])
	if len(series.Values) > 1 {
		first := write(series.Values[0])
		if number, unit, ok := strings.Cut(first, " "); ok && strings.HasSuffix(figures, " "+unit) {
			first = number
		}
		figures = first + " → " + figures
	}
	return strings.TrimSpace(Clean(series.Name) + " " + figures)
}
