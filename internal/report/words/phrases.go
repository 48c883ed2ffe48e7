package words

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// quantities has the words for each figure: its label on a chart, if it is not an area's, and the
// subject of a sentence.
var quantities = map[measure.Quantity]struct{ label, subject string }{
	measure.LiveHeap:            {"live heap", "The Go heap"},
	measure.SampledHeap:         {"heap profile", "The Go heap"},
	measure.StackMemory:         {"goroutine stacks", "Goroutine stack memory"},
	measure.Goroutines:          {"goroutines", "The number of goroutines"},
	measure.OpenFiles:           {"open files", "The number of open files"},
	measure.TotalMemory:         {"memory", "Memory"},
	measure.AnonymousMemory:     {"anonymous memory", "Anonymous memory"},
	measure.StackArea:           {"", "Goroutine stack memory"},
	measure.IdleHeap:            {"", "Heap that the Go runtime keeps but does not use"},
	measure.NativeMemory:        {"", "Native memory"},
	measure.HugePages:           {"", "Anonymous memory that is charged but not mapped"},
	measure.PageCache:           {"", "Page cache"},
	measure.InactiveCache:       {"", "Inactive page cache"},
	measure.Tmpfs:               {"", "Memory in tmpfs"},
	measure.KernelMemory:        {"", "Kernel memory"},
	measure.UnreclaimableKernel: {"", "Kernel memory that cannot be reclaimed"},
	measure.SocketMemory:        {"", "Socket memory"},
	measure.Remainder:           {"", "Memory outside the Go heap"},
}

func subject(t measure.Trend) string { return quantities[t.Quantity].subject }

// inSteps ends a sentence about the growth of a map, slice or buffer.
const inSteps = "in steps, as a map, slice or buffer does each time that it is full"

// amount writes a value of a figure.
func amount(t measure.Trend, value float64) string {
	if t.Quantity.Counts() {
		return units.Number(value)
	}
	return units.Bytes(value)
}

// went writes where a figure began and ended, to follow its subject.
func went(t measure.Trend) string {
	return fmt.Sprintf("went from %s to %s", amount(t, t.First()), amount(t, t.Last()))
}

// counted does the same for a count.
func counted(s trend.Series) string {
	return fmt.Sprintf("went from %s to %s", units.Number(s.First()), units.Number(s.Last()))
}

// rate words a slope in bytes, to follow "grows".
func rate(r *attribute.Run, slope trend.Interval) string {
	if hour, ok := r.Hourly(slope); ok {
		return " " + withMargin(hour) + " an hour"
	}
	return " from snapshot to snapshot; the files hold no times, so there is no rate"
}

// perHour words the pace of a count, as ", 120 an hour", or is "" without times.
func perHour(r *attribute.Run, slope trend.Interval) string {
	if hour, ok := r.Hourly(slope); ok && hour.Value > 0 {
		return ", " + units.Number(hour.Value) + " an hour"
	}
	return ""
}

// withMargin writes a size with its margin of error, such as "79 MiB (±13)".
func withMargin(i trend.Interval) string {
	_, unit, _ := strings.Cut(units.Bytes(i.Value), " ")
	return fmt.Sprintf("%s (±%s)", units.Bytes(i.Value), strings.TrimSuffix(units.Bytes(i.Margin()), " "+unit))
}

func duration(seconds float64) string { return units.Duration(units.Seconds(seconds)) }

func steadiness(s trend.Series) string {
	if s.Len() < trend.MinPoints {
		return ""
	}
	rises, _ := s.Moves()
	return fmt.Sprintf(", rising in %d of %d intervals", rises, s.Len()-1)
}

// lowerFirst lets a title go on a sentence, unless it starts with a name in capitals.
func lowerFirst(title string) string {
	if len(title) < 2 || title[1] >= 'A' && title[1] <= 'Z' {
		return title
	}
	return strings.ToLower(title[:1]) + title[1:]
}

// lines leaves out the pieces that are empty.
func lines(pieces ...string) []string {
	return slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" })
}

// sentences joins those that are not empty.
func sentences(pieces ...string) string { return strings.Join(lines(pieces...), " ") }

// when returns a text if a condition holds, and otherwise "".
func when(holds bool, text string) string {
	if !holds {
		return ""
	}
	return text
}
