// Profiled allocates and parks in the ways that a profile treats specially, and then saves its own
// profiles in the folder that it is given. No collection follows, until a SIGUSR1 makes it keep more
// and wait for one that it does not force.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"
)

var (
	kept    []any
	garbage []byte
	forever = make(chan struct{})
)

func inlined(n int) []byte      { return make([]byte, n) }
func inlinedTwice(n int) []byte { return inlined(n + 1) }

//go:noinline
func generic[T any](n int) []T { return make([]T, n) }

type filler struct{ n int }

func (f filler) fill() { kept = append(kept, map[int]int{f.n: 1}, inlinedTwice(f.n)) }

//go:noinline
func deep(depth int, then func()) {
	if depth == 0 {
		then()
		return
	}
	deeper(depth, then)
}

func deeper(depth int, then func()) { deep(depth-1, then) }

func (f filler) wait() { <-forever }

func sleep(d time.Duration) { time.Sleep(d) }

//go:noinline
func keepLater() { kept = append(kept, make([]byte, 64<<20)) }

func main() {
	runtime.MemProfileRate = 4096
	debug.SetGCPercent(-1)
	var wrapped interface {
		fill()
		wait()
	} = &filler{3000}
	for i := 0; i < 500; i++ {
		wrapped.fill()
		kept = append(kept, generic[*filler](i+1))
		garbage = inlined(5000)
		deep(i, func() { kept = append(kept, inlined(9000)) })
	}
	var lock sync.Mutex
	lock.Lock()
	for i := 0; i < 20; i++ {
		go wrapped.wait()
		go sleep(time.Hour)
		go lock.Lock()
		go deep(3, func() { select {} })
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	time.Sleep(time.Second) // for them to park

	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	for _, name := range []string{"heap", "goroutine"} {
		file, err := os.Create(filepath.Join(os.Args[1], name+".pb.gz"))
		if err != nil || pprof.Lookup(name).WriteTo(file, 0) != nil || file.Close() != nil {
			os.Exit(1)
		}
	}
	fmt.Println("ready", stats.HeapAlloc, stats.LastGC, runtime.NumGoroutine())

	<-signals
	keepLater()
	debug.SetGCPercent(10)
	for before := stats.NumGC; stats.NumGC == before; runtime.ReadMemStats(&stats) {
		garbage = make([]byte, 64<<10)
		time.Sleep(10 * time.Millisecond)
	}
	debug.SetGCPercent(-1)
	fmt.Println("collected once")
	<-signals
}
