// Command capture_target holds a large map for caulk to capture:
//
//	capture_target mixed|pointers|random|busy ENTRIES
//
// Each entry is five objects and about 580 bytes. A quarter of a mixed heap can hold pointers, and
// all of a "pointers" heap. A busy one is mixed, and keeps allocating, collecting and replacing threads.
// In a random heap each entry is one object of 32 bytes, which points to four others.
//
// When it is ready, and after each SIGUSR1, it collects and prints
//
//	gc COUNT WALL_NS CPU_NS HEAP_BYTES
package main

import (
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"
)

type record struct {
	name    string
	payload []byte
	detail  *detail
	links   *[52]*detail
	_       int
}

type detail struct {
	owner *record
	_     [3]int
}

var (
	table   = map[string]*record{}
	linked  = map[*detail]*record{}
	garbage []*detail
)

func fill(entries int) {
	for i := range entries {
		id := strconv.Itoa(1e7 + i)
		r := &record{name: "the name of the record: " + id, payload: make([]byte, 384)}
		r.detail = &detail{owner: r}
		table["the key "+id] = r
	}
}

// fillLinked has each record point to its neighbours' parts, so that most objects have several referrers.
func fillLinked(entries int) {
	previous := &detail{}
	for range entries {
		r := &record{detail: &detail{}, links: new([52]*detail)}
		r.links[0], r.links[1], r.links[2] = &detail{owner: r}, r.detail, previous
		previous = r.detail
		linked[&detail{owner: r}] = r
	}
}

type node struct{ links [4]*node }

var nodes []*node

func fillRandom(entries int) {
	nodes = make([]*node, entries)
	for i := range nodes {
		nodes[i] = &node{}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range nodes {
		for i := range n.links {
			n.links[i] = nodes[random.IntN(entries)]
		}
	}
}

func churn() {
	for {
		done := make(chan struct{})
		go func() {
			runtime.LockOSThread() // so that the thread ends with the goroutine
			defer close(done)
			garbage = nil
			for range 20000 {
				garbage = append(garbage, &detail{})
			}
		}()
		<-done
	}
}

func cpu() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGUSR1)
	entries, err := strconv.Atoi(os.Args[2])
	if err != nil {
		panic(err)
	}
	switch os.Args[1] {
	case "pointers":
		fillLinked(entries)
	case "random":
		fillRandom(entries)
	default:
		fill(entries)
	}
	if os.Args[1] == "busy" {
		debug.SetGCPercent(10)
		go churn()
	}
	for count := 0; ; count++ {
		start, used := time.Now(), cpu()
		runtime.GC()
		wall, spent := time.Since(start), cpu()-used
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		println("gc", count, wall, spent, stats.HeapAlloc)
		<-requests
	}
}
