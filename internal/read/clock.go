package read

import (
	"time"

	"github.com/caulk-dev/caulk/internal/units"
)

// A clock follows the times of snapshots that are known to be in order, and makes up for any setting back.
type clock struct {
	last        time.Time
	step, shift time.Duration
}

// correct returns a snapshot with the time that it would have had. One that seems older than the one
// before it is taken to have followed that at the usual interval.
func (c *clock) correct(entry IndexEntry, source string, found *problems) IndexEntry {
	if entry.Time.IsZero() {
		return entry
	}
	entry.Time = entry.Time.Round(0).Add(c.shift)
	switch gap := entry.Time.Sub(c.last); {
	case c.last.IsZero():
	case gap < 0:
		back := max(c.step, time.Second) - gap
		c.shift, entry.Time = c.shift+back, entry.Time.Add(back)
		found.add(source, "the clock was set back by about "+units.Duration(back)+" before snapshot "+entry.Name+
			"; later times were corrected for that, so rates are a little less sure")
	default:
		c.step = gap
	}
	c.last = entry.Time
	return entry
}
