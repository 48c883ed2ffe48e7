package words

import (
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/units"
)

// waits has the words for what a goroutine is blocked in, and what frees one that is stuck there.
var waits = map[attribute.Wait]struct{ blocked, fix string }{
	attribute.Sending: {"sending on a channel",
		"Nobody is left to receive. Buffer the channel for what is sent, or send in a select that also waits for ctx.Done()."},
	attribute.Receiving: {"receiving from a channel",
		"If it waits for ctx.Done(), that context outlives the work: give each piece of work a context of its own, and cancel it. Otherwise close the channel when the sender is done."},
	attribute.Selecting: {"in a select",
		"No case has ended it. If one waits for ctx.Done(), that context outlives the work: give each piece of work its own, and cancel it. Otherwise add such a case, or call its owner's Stop or Close."},
	attribute.Forever: {"for good, on a nil channel or in an empty select", "It can never wake. Make the channel before it is used, or let the goroutine return."},
	attribute.Network: {"on the network",
		"Its connection is still open. If a client opened that, find the client with \"ss -tn\" and have it close. Otherwise close it when its work is done, and give reads and writes a deadline."},
	attribute.Sleeping: {"in time.Sleep",
		"It sleeps in a loop with no way out, or for longer than its work lasts. Wait in a select on a timer and on a context that ends with the work."},
	attribute.Locking:   {"on a mutex", "Find the goroutine that holds the lock: it is blocked itself, or returned without unlocking."},
	attribute.WaitGroup: {"on a WaitGroup", "One of the goroutines that it waits for never calls Done. Find that one, and defer the call."},
	attribute.Condition: {"on a condition variable", "Nothing signals it any more. Shut down the queue or pipe that it reads when its owner stops."},
}

// waitFix returns the advice for stuck goroutines whose wait is known, or "".
func waitFix(s *attribute.Site) string {
	if s.Entry.Kind != catalog.StuckGoroutine || len(s.Crowds) == 0 {
		return ""
	}
	named := slices.IndexFunc(s.Crowds, func(c attribute.Crowd) bool {
		return s.Culprit != nil && c.Function == catalog.Normalize(s.Culprit.Function)
	})
	c := s.Crowds[max(named, 0)]
	switch {
	case c.InLibrary && s.Culprit != nil && !c.Wait.Brief():
		return "A library starts them for something that this function gets from it. Call that value's Close or Stop on every path, or cancel the context that it was given."
	case c.Call != "" && (c.Wait == attribute.Selecting || c.Wait == attribute.Receiving):
		return "Its call of " + catalog.ShortName(c.Call) + " does not return. Give that a context or a stop channel that ends with the work, or a time limit, or close what it waits on."
	}
	return waits[c.Wait].fix
}

// crowd says how many goroutines there are, after a sign if they were gained, and where.
func crowd(c attribute.Crowd, sign string) string {
	text := sign + units.Count(c.Count, "goroutine")
	if blocked := waits[c.Wait].blocked; blocked != "" {
		text += " blocked " + blocked
	} else if c.Waiting != nil {
		text += " [" + c.Waiting.Reason + "]"
	}
	if text += " in " + catalog.ShortName(c.Function); c.Waiting != nil && c.Waiting.Minutes > 0 {
		text += ", for up to " + units.Duration(time.Duration(c.Waiting.Minutes)*time.Minute)
	}
	return text
}
