package pproftext

import (
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A meaning is what the figures of one sample type are.
type meaning struct {
	measure   evidence.Measure
	dimension dimension
}

// meanings has pprof's sample types.
var meanings = map[string]meaning{
	"inuse_space":   {evidence.InUseBytes, inBytes},
	"inuse_objects": {evidence.InUseObjects, unitless},
	"alloc_space":   {evidence.AllocatedBytes, inBytes},
	"alloc_objects": {evidence.AllocatedObjects, unitless},
	"goroutine":     {evidence.GoroutineCount, unitless},
	"goroutines":    {evidence.GoroutineCount, unitless},
	"goroutineleak": {evidence.GoroutineCount, unitless},
	"cpu":           {evidence.Duration, inSeconds},
	"delay":         {evidence.Duration, inSeconds},
	"wall":          {evidence.Duration, inSeconds},
	"time":          {evidence.Duration, inSeconds},
	"samples":       {evidence.Duration, unitless},
	"contentions":   {evidence.Duration, unitless},
	"space":         {evidence.SomeBytes, inBytes},
	"objects":       {evidence.SomeCount, unitless},
	"threadcreate":  {evidence.SomeCount, unitless},
}

// measure says what a report's figures are. Their unit overrules a sample type that does not fit it.
func measure(sampleType string, d dimension) evidence.Measure {
	if m, known := meanings[sampleType]; known && (d == m.dimension || d == anyDimension) {
		return m.measure
	}
	switch d {
	case inBytes:
		return evidence.SomeBytes
	case inSeconds:
		return evidence.Duration
	default:
		return evidence.SomeCount
	}
}

// parseTime reads the header's time, in the layout before Go 1.24 or the one since.
func parseTime(s string) (time.Time, bool) {
	space := strings.LastIndexByte(s, ' ')
	if space < 0 {
		return time.Time{}, false
	}
	for _, layout := range []string{time.DateTime, "Jan 2, 2006 at 3:04pm"} {
		if when, err := time.ParseInLocation(layout, s[:space], time.UTC); err == nil {
			return when.Add(-zoneOffset(strings.Trim(s[space+1:], "()"))), true
		}
	}
	return time.Time{}, false
}

// zoneOffset returns how far a zone is ahead of UTC. One that is unknown or ambiguous, as CST and
// IST are, counts as UTC, which keeps the time between two of one writer's reports right.
func zoneOffset(zone string) time.Duration {
	for _, layout := range []string{"-07", "-0700"} {
		if when, err := time.Parse(layout, zone); err == nil {
			_, seconds := when.Zone()
			return time.Duration(seconds) * time.Second
		}
	}
	hours := map[string]time.Duration{
		"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4,
		"BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
		"HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	}
	return hours[zone] * time.Hour
}
