package leaktest_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/kit/leaktest"
)

func TestTheBudgetCoversAllSitesTogether(t *testing.T) {
	var a, b chain
	both := func() {
		a.grow()
		b.grow()
	}
	leaktest.Check(t, both, leaktest.Budget(64))
	if leaks := find(t, leaktest.Heap, both, leaktest.Budget(63)); len(leaks) != 2 {
		t.Errorf("got %+v, want two sites", leaks)
	}
}

func TestIgnoreHidesOnlyTheNamedSite(t *testing.T) {
	var kept chain
	parker := newParker(t)
	both := func() {
		kept.grow()
		parker.park()
	}
	wantOne(t, find(t, leaktest.Heap, both, leaktest.Ignore("(*parker)")), 32, "grow")
	leaktest.Check(t, both, leaktest.Ignore("(*parker)"), leaktest.Ignore("(*chain).grow"))
}

func TestEachRoundDoublesTheCalls(t *testing.T) {
	var kept chain
	calls := 0
	find(t, leaktest.Heap, func() {
		calls++
		kept.grow()
	}, leaktest.Calls(500), leaktest.Rounds(3))
	if want := 500 + 500 + 1000 + 2000; calls != want {
		t.Errorf("got %d calls, want %d", calls, want)
	}
}

func TestBadInputIsNamedAndRunsNothing(t *testing.T) {
	for want, option := range map[string]leaktest.Option{
		"Calls(0)":     leaktest.Calls(0),
		"Rounds(1)":    leaktest.Rounds(1),
		"Rounds(100)":  leaktest.Rounds(100),
		"Budget(-1)":   leaktest.Budget(-1),
		"Settle(-1ns)": leaktest.Settle(-1),
		"Within(0s)":   leaktest.Within(0),
		`Ignore("")`:   leaktest.Ignore(""),
	} {
		err := leaktest.Find(func() { t.Fatal("the function ran") }, option)
		var leak *leaktest.Error
		if err == nil || errors.As(err, &leak) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	if err := leaktest.Find(nil); err == nil || !strings.Contains(err.Error(), "nil") {
		t.Errorf("got %v, want an error about the nil function", err)
	}
}

func TestTheProfileRateIsRestoredHoweverTheFunctionEnds(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 0

	for name, f := range map[string]func(){
		"return": func() {},
		"panic":  func() { panic("in the function") },
		"Fatal":  runtime.Goexit,
	} {
		done := make(chan struct{})
		go func() {
			defer close(done)
			defer func() { _ = recover() }()
			_ = leaktest.Find(f)
		}()
		<-done
		if runtime.MemProfileRate != 0 {
			t.Errorf("after %s the rate is %d, want 0", name, runtime.MemProfileRate)
		}
	}

	var kept chain
	wantOne(t, find(t, leaktest.Heap, func() { kept.grow() }), 32, "grow")
}

func TestOverlappingChecksDoNotBlameEachOther(t *testing.T) {
	var checks sync.WaitGroup
	for i := range 4 {
		checks.Add(1)
		go func() {
			defer checks.Done()
			var kept chain
			leaky := i%2 == 0
			err := leaktest.Find(func() {
				runtime.Gosched()
				if leaky {
					kept.grow()
				}
			}, leaktest.Settle(0))
			if (err != nil) != leaky {
				t.Errorf("leaky is %v, but got %v", leaky, err)
			}
		}()
	}
	checks.Wait()
}

// A sleep takes at least as long as it should, so a busy machine only makes the calls fewer.
func TestASlowFunctionIsCalledOnlyAsOftenAsFits(t *testing.T) {
	const pause, limit = 5 * time.Millisecond, 500 * time.Millisecond
	var kept chain
	calls := 0
	err := leaktest.Find(func() {
		calls++
		time.Sleep(pause)
		kept.grow()
	}, leaktest.Within(limit), leaktest.Settle(0))
	if calls < 20 || calls > int(limit/pause) {
		t.Errorf("got %d calls, want 20 to %d", calls, limit/pause)
	}
	if err == nil || !strings.Contains(err.Error(), "cut short to fit in 500ms") || !strings.Contains(err.Error(), "(*chain).grow") {
		t.Errorf("got %v, want the leak and a note of the limit", err)
	}
	leaktest.Check(t, func() { time.Sleep(pause) }, leaktest.Within(limit))
}

func TestAFunctionThatHasTimeToSpareGetsEveryRound(t *testing.T) {
	var found *leaktest.Error
	err := leaktest.Find(new(chain).grow, leaktest.Within(time.Hour), leaktest.Settle(0))
	if !errors.As(err, &found) || found.Calls != 3100 || strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v, want a leak over 3100 calls", err)
	}
}
