package leaktest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// With these two, the last round starts after 1,600 calls, by when a cache of 1,000 entries
	// is full and its map has stopped growing.
	defaultCalls  = 100
	defaultRounds = 5

	// One round cannot tell growth from a step. Rounds double, so more than 20 would never end.
	minRounds, maxRounds = 2, 20

	// defaultSettle outlasts a timer of 5 s, which a tracer provider leaves running even when it
	// is shut down. Only a test that is about to fail pays for it.
	defaultSettle = 6 * time.Second

	// defaultTime has room for all the default rounds if a call takes up to 18 ms.
	defaultTime = time.Minute
)

// An Option adjusts [Check] or [Find].
type Option func(*config)

// Calls sets the number of calls in the warm-up and in the first round. The default is 100.
// Raise it to the size of the largest cache that the function fills; lower it for a slow function.
func Calls(n int) Option { return func(c *config) { c.calls, c.counted = n, true } }

// Rounds sets the number of rounds in which a site must grow, from 2 to 20. The default is 5.
// Each further round doubles the calls that it takes to report a leak.
func Rounds(n int) Option { return func(c *config) { c.rounds, c.counted = n, true } }

// Within sets how long the calls may take. A slow function gets fewer calls in each round, and then
// fewer rounds, so that a smaller cache looks like a leak; the error says when that has happened.
// At least 20 calls are made, and the wait of [Settle] comes on top.
// The default is one minute, or no limit if [Calls] or [Rounds] is given.
func Within(d time.Duration) Option { return func(c *config) { c.time, c.timed = d, true } }

// Budget allows the heap to grow by that many bytes a call, over all sites together.
// The default is none. Goroutines and files have no budget.
func Budget(bytesPerCall int) Option { return func(c *config) { c.budget = bytesPerCall } }

// Settle sets how long to wait after the last round for growth to go away by itself.
// The default is 6 s. Only a function that seems to leak waits.
func Settle(d time.Duration) Option { return func(c *config) { c.settle = d } }

// Ignore leaves out every site whose [Leak.Site] contains one of the given texts, such as a
// function ("fake.(*Recorder).Event"), a package, a source file, or "socket".
// Several Ignore options add up.
func Ignore(texts ...string) Option {
	return func(c *config) { c.ignored = append(c.ignored, texts...) }
}

type config struct {
	calls, rounds, budget int
	settle, time          time.Duration
	ignored               []string
	// counted and timed say that the caller chose the number of calls, or their time.
	counted, timed bool
}

func newConfig(opts []Option) (config, error) {
	c := config{calls: defaultCalls, rounds: defaultRounds, settle: defaultSettle, time: defaultTime}
	for _, apply := range opts {
		if apply != nil {
			apply(&c)
		}
	}
	if c.counted && !c.timed {
		c.time = math.MaxInt64
	}
	switch {
	case c.time <= 0:
		return c, fmt.Errorf("leaktest: Within(%v): use more than 0", c.time)
	case c.calls < 1:
		return c, fmt.Errorf("leaktest: Calls(%d): use 1 or more", c.calls)
	case c.rounds < minRounds || c.rounds > maxRounds:
		return c, fmt.Errorf("leaktest: Rounds(%d): use %d to %d", c.rounds, minRounds, maxRounds)
	case c.budget < 0:
		return c, fmt.Errorf("leaktest: Budget(%d): use 0 or more bytes", c.budget)
	case c.settle < 0:
		return c, fmt.Errorf("leaktest: Settle(%v): use 0 or longer", c.settle)
	case slices.Contains(c.ignored, ""):
		return c, errors.New(`leaktest: Ignore("") would hide every leak: name a function, package or file`)
	}
	return c, nil
}

func (c config) ignores(site string) bool {
	return slices.ContainsFunc(c.ignored, func(text string) bool { return strings.Contains(site, text) })
}
