// Keeper is a controller with a steady leak, a cache with a time limit and an index that was loaded
// once. All three hold what one getter allocates, and only a goroutine's receiver leads to them.
//
// With the argument "healthy" it has no leak.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"sync"
	"time"
)

const (
	eventEvery = 20 * time.Millisecond
	// cachedEvents is the cache's time limit, in events.
	cachedEvents = 500
	indexed      = 3000
)

type pod struct {
	name string
	spec []byte
}

//go:noinline
func getPod(n int) *pod { return &pod{fmt.Sprint("hunter2-", n), make([]byte, 1024)} }

type controller struct {
	leaks         bool
	recent, index map[string]*pod
	deletedPods   sync.Map
}

//go:noinline
func (c *controller) noteDeleted(p *pod) { c.deletedPods.Store(p.name, p) }

func (c *controller) handle(n int) {
	if c.leaks {
		c.noteDeleted(getPod(n))
	}
	p := getPod(n)
	c.recent[p.name] = p
	delete(c.recent, fmt.Sprint("hunter2-", n-cachedEvents))
}

// run keeps to the clock, so that its pace does not depend on the machine's load.
func (c *controller) run() {
	for n := range indexed {
		p := getPod(n)
		c.index[p.name] = p
	}
	fmt.Println("ready now")
	start := time.Now()
	for n := 0; ; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(n) * eventEvery)))
		c.handle(n)
	}
}

func main() {
	_ = pprof.WriteHeapProfile(io.Discard) // A program takes samples only if it can write them.
	go (&controller{leaks: len(os.Args) == 1, recent: map[string]*pod{}, index: map[string]*pod{}}).run()
	time.Sleep(time.Hour)
}
