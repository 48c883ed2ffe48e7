package leaktest

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

const (
	// firstPause is the first of the doubling waits for growth to go away.
	firstPause = 20 * time.Millisecond

	// The warm-up may take this part of the time, which leaves room for three rounds and some slack.
	warmUpParts = 10
	// fewestCalls is the shortest warm-up that lack of time leads to. With fewer, one step in a
	// buffer's size would be growth in every round.
	fewestCalls = 5
)

// turn is package state because what it guards, the runtime's profile, belongs to the process.
var turn sync.Mutex

// TestingT is the part of [testing.TB] that [Check] needs.
type TestingT interface {
	Helper()
	Errorf(format string, args ...any)
}

// Check marks t as failed if each call of f leaves something behind, or if the arguments are
// invalid. It calls f on the caller's goroutine, so f may use t.Fatal.
func Check(t TestingT, f func(), opts ...Option) {
	t.Helper()
	if err := Find(f, opts...); err != nil {
		t.Errorf("%v", err)
	}
}

// Find returns an [*Error] if each call of f leaves something behind, another error if the
// arguments are invalid, and otherwise nil.
func Find(f func(), opts ...Option) error {
	if f == nil {
		return errors.New("leaktest: the function is nil: pass the code to repeat")
	}
	cfg, err := newConfig(opts)
	if err != nil {
		return err
	}

	turn.Lock()
	defer turn.Unlock()
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1

	// What leaks may be reachable only from f, and must not be collected after its last call.
	defer runtime.KeepAlive(f)

	meter := newMeter(cfg)
	start := time.Now()
	first := 0
	for ; first < cfg.calls && (first < fewestCalls || time.Since(start) < cfg.time/warmUpParts); first++ {
		repeat(f, 1)
	}
	last := meter.read()

	var rounds []round
	for calls := first; ; calls *= 2 {
		before, began := last, time.Now()
		repeat(f, calls)
		last = meter.read()
		rounds = append(rounds, meter.compare(before, last, calls))
		if len(growing(rounds)) == 0 {
			return nil
		}
		nextFits := time.Since(start)+2*time.Since(began) < cfg.time
		if len(rounds) == cfg.rounds || len(rounds) >= minRounds && !nextFits {
			return confirm(meter, before, rounds)
		}
	}
}

// confirm measures the last round again, from its start, until the growth has gone or the time
// to settle is over.
func confirm(meter meter, start reading, rounds []round) error {
	last := &rounds[len(rounds)-1]
	pause, left := firstPause, meter.settle
	for {
		leaks := judge(rounds, meter.budget)
		if len(leaks) == 0 {
			return nil
		}
		if left <= 0 {
			found := newError(leaks, callsIn(rounds))
			if len(rounds) < meter.rounds || rounds[0].calls < meter.calls {
				found.outOf = meter.time
			}
			return found
		}
		time.Sleep(min(pause, left))
		left -= pause
		pause *= 2
		*last = meter.compare(start, meter.read(), last.calls)
	}
}

// repeat is the frame that divides f's part of a stack from this package's. See [describe].
func repeat(f func(), calls int) {
	for range calls {
		f()
	}
}
