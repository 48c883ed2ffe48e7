package measure

import (
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/trend"
)

const (
	// Day is the shorter cycle that load follows, in seconds.
	Day = 24 * 3600.0
	// Week is the longer one.
	Week = 7 * Day
	// MatureSpan is the shortest run in which some hours can be set beside the same hours a day earlier.
	MatureSpan = 1.25 * Day
	// driftShare replaces levelShare over days, in which the load itself drifts.
	driftShare = 0.05
	// onsetDays is the fewest days in which growth that began late in a run counts.
	onsetDays = 4
)

// Mature reports whether the run is long enough to tell growth from a daily cycle or a warm-up.
func (a Axis) Mature() bool { return a.Timed && a.Span() >= MatureSpan }

// allowForDays fits a trend again, so that the time of day or of the week neither passes for growth nor hides it.
func (t *Trend) allowForDays(floor float64) {
	floor = max(floor, driftShare*t.Median())
	pace, days := dayOverDay(t.Series), dailyMedians(t.Series)
	byDay := fitDays(days, floor)
	if working, ok := withoutWeekends(days, floor); ok && byDay.Shape != trend.Rising {
		if fit := fitDays(working, floor); !fit.Shape.Settled() {
			byDay = fit
		} else {
			byDay.Hidden = min(byDay.Hidden, fit.Hidden)
		}
	}
	switch {
	case byDay.Shape == trend.Rising:
		byDay.Swing = t.Swing
		t.Fit = byDay
	case t.Rising() && pace >= t.Slope.Value/2 && pace*t.Span() >= floor:
	case byDay.Shape != trend.Short:
		if byDay.Swing = t.Swing; byDay.Shape == trend.Flat && t.Shape == trend.Swinging {
			byDay.Shape = trend.Swinging
		}
		t.Fit = byDay
	case math.Abs(pace)*t.Span() < floor:
		if t.Hidden = min(t.Hidden, math.Abs(pace)+floor/t.Span()); !t.Shape.Settled() {
			t.Shape = trend.Swinging
		}
	case t.Rising(), pace > 0 && t.Shape != trend.Levelled:
		t.Shape = trend.Unsettled
	}
	if t.Shape.Settled() && endsOnNewHigh(t.Series, floor) {
		t.Shape = trend.Unsettled
	}
}

// fitDays fits daily medians. Growth that began after a level stretch is fitted by itself.
func fitDays(days trend.Series, floor float64) trend.Fit {
	fit := trend.Analyze(days, floor)
	for from := 1; fit.Shape == trend.Unsettled && from <= days.Len()-onsetDays; from++ {
		late := trend.Series{X: days.X[from:], Y: days.Y[from:]}
		if f := trend.Analyze(late, floor); f.Shape == trend.Rising && late.Median() > slices.Max(days.Y[:from])+floor {
			return f
		}
	}
	return fit
}

// withoutWeekends leaves out the two days of each week that lie furthest below the days around
// them, and reports whether there are such days.
func withoutWeekends(days trend.Series, floor float64) (working trend.Series, found bool) {
	const daysOff = 2
	deepest := floor
	for first := 0.0; first < Week/Day && days.Len() >= onsetDays+daysOff; first++ {
		var on, off trend.Series
		for i, x := range days.X {
			if math.Mod(math.Round((x-days.X[0])/Day)+first, Week/Day) < daysOff {
				off.Add(x, days.Y[i])
			} else {
				on.Add(x, days.Y[i])
			}
		}
		if on.Len() < onsetDays || off.Len() == 0 {
			continue
		}
		var dip float64
		for i, x := range off.X {
			dip += (on.At(x) - off.Y[i]) / float64(off.Len())
		}
		if dip > deepest {
			working, found, deepest = on, true, dip
		}
	}
	return working, found
}

// dailyMedians returns the median of each whole day, counted back from the end.
func dailyMedians(s trend.Series) trend.Series {
	var days trend.Series
	end := s.X[s.Len()-1]
	for back := math.Floor(s.Span() / Day); back >= 1; back-- {
		// Part of a day would have another part of the cycle.
		const leastCover = 0.75
		if one := s.Between(end-back*Day, end-(back-1)*Day); one.Span() >= leastCover*Day {
			days.Add(end-(back-0.5)*Day, evenly(one).Median())
		}
	}
	return days
}

// evenly samples a series at even times, so that a stretch with finer steps counts for no more.
func evenly(s trend.Series) trend.Series {
	const points = 24
	var even trend.Series
	for i := range points {
		x := s.X[0] + s.Span()*float64(i)/(points-1)
		even.Add(x, s.At(x))
	}
	return even
}

// dayOverDay returns the usual gain on the same time a day earlier, as a slope. It looks at the
// later half of what can be compared, which leaves out a warm-up.
func dayOverDay(s trend.Series) float64 {
	var gains trend.Series
	for i, x := range s.X {
		if x >= s.X[0]+(Day+s.Span())/2 {
			gains.Add(x, s.Y[i]-s.At(x-Day))
		}
	}
	return gains.Median() / Day
}

// endsOnNewHigh reports whether the last points are above all that came before the last day, which
// a day's median is slow to show.
func endsOnNewHigh(s trend.Series, floor float64) bool {
	earlier := s.Between(math.Inf(-1), s.X[s.Len()-1]-Day)
	return earlier.Span() >= Day && slices.Min(s.Y[s.Len()-trend.MinPoints:]) > slices.Max(earlier.Y)+floor
}
