package units

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An Observation is a size read off a dashboard, or two of them some time apart.
type Observation struct {
	// From and To are in bytes. They are equal for a single size.
	From, To float64
	// Over is the time between them, or 0 if that is not given.
	Over time.Duration
}

const (
	rangeExample = "250MiB..1.3GiB/4w"
	month        = 30 * Day
	// longestSpan is longer than any process has run, and fits in a Duration.
	longestSpan = 100 * 365 * Day
)

// ParseObservation reads SIZE, FROM..TO or FROM..TO/TIME, with sizes as for [ParseBytes]. FROM may
// leave its unit to TO, as in 250..900MiB. TIME is such as 90min, 1h30m, 4w or "4 weeks".
func ParseObservation(text string) (Observation, error) {
	sizes, span, timed := strings.Cut(text, "/")
	first, last, isRange := strings.Cut(sizes, "..")
	if strings.HasPrefix(last, ".") || !isRange && dashedRange.MatchString(sizes) {
		return Observation{}, errors.New("write a range with two dots, such as " + rangeExample)
	}
	if !isRange {
		if timed {
			return Observation{}, errors.New("a time needs the sizes at its start and its end, such as " + rangeExample)
		}
		n, err := ParseBytes(sizes)
		return Observation{From: n, To: n}, err
	}
	o, err := parseRange(first, last)
	if err == nil && timed {
		o.Over, err = ParseSpan(span)
	}
	if err != nil {
		return Observation{}, err
	}
	return o, nil
}

var dashedRange = regexp.MustCompile(`[\dBbiMG]\s*(-|–|->|→|to)\s*\d`)

func parseRange(first, last string) (o Observation, err error) {
	from, fromUnit, err := splitSize(first)
	if err != nil {
		return o, err
	}
	to, toUnit, err := splitSize(last)
	if err != nil {
		return o, err
	}
	if o.To, err = size(to, toUnit); err != nil {
		return o, err
	}
	o.From, err = size(from, cmp.Or(fromUnit, toUnit))
	// In 250..1.3GiB, the 250 are hardly gibibytes.
	if fromUnit == "" && toUnit != "" && (err != nil || o.From > o.To) || fromUnit != "" && toUnit == "" {
		return o, errors.New("it is not clear what unit each size has. Give both one, such as " + rangeExample)
	}
	return o, err
}

var spanPart = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)?\s*([a-z]+)\s*`)

// ParseSpan reads a sum of lengths of time. A unit alone is one of it, as in 250..900MiB/day.
func ParseSpan(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	invalid := fmt.Errorf("%q is not a length of time. Write one such as 90min, 12h, 3d or 4w", text)
	var total float64
	for rest := strings.ToLower(text); rest != ""; {
		part := spanPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, invalid
		}
		alone := len(part[0]) == len(text)
		number := cmp.Or(part[1], "1")
		if alone && part[2] == "m" {
			return 0, fmt.Errorf("%s could be minutes or months. Write %smin or %[2]smo", text, number)
		}
		n, err := strconv.ParseFloat(number, 64)
		unit := lengthOf(part[2])
		if err != nil || unit == 0 || part[1] == "" && !alone {
			return 0, invalid
		}
		total += n * float64(unit)
		rest = rest[len(part[0]):]
	}
	if total < 1 || total > float64(longestSpan) {
		return 0, invalid
	}
	return time.Duration(total), nil
}

// lengthOf returns 0 for what is not a unit of time.
func lengthOf(unit string) time.Duration {
	switch unit {
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return Day
	case "w", "wk", "wks", "week", "weeks":
		return Week
	case "mo", "month", "months":
		return month
	}
	return 0
}
