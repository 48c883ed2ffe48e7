package leaktest_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/caulk-dev/caulk/kit/leaktest"
)

func ExampleCheck() {
	// In a _test.go file, this is func TestCountingLeavesNothingBehind(t *testing.T).
	_ = func(t *testing.T) {
		counts := map[string]int{}
		leaktest.Check(t, func() { counts["cluster-a"]++ })
	}
}

func ExampleFind() {
	type event struct {
		previous *event
		data     [24]byte
	}
	var history *event

	err := leaktest.Find(func() { history = &event{previous: history, data: [24]byte{1}} },
		leaktest.Settle(0)) // nothing here expires, so do not wait for that

	var found *leaktest.Error
	if errors.As(err, &found) {
		for _, leak := range found.Leaks {
			fmt.Printf("%.0f %s a call\n", leak.PerCall, leak.Kind)
		}
	}
	// Output: 32 heap bytes a call
}

func ExampleCalls() {
	cache := make([]*[64]byte, 5000)
	next := 0
	remember := func() {
		cache[next%len(cache)] = new([64]byte)
		next++
	}

	// The warm-up fills the cache, so that the rounds see it level.
	fmt.Println(leaktest.Find(remember, leaktest.Calls(len(cache))))
	// Output: <nil>
}

// A loop that works in the background is checked one piece of work at a time.
func Example_asynchronousLoop() {
	events, handled := make(chan string), make(chan struct{})
	defer close(events)
	latest := map[string]int{}
	go func() { // the loop under test, started once
		for name := range events {
			latest[name]++
			handled <- struct{}{} // in a real test, from a wrapper around the loop's handler
		}
	}()

	fmt.Println(leaktest.Find(func() {
		events <- "cluster-a"
		<-handled // or else the backlog would count as a leak, and unfinished work as none
	}))
	// Output: <nil>
}
