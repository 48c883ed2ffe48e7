// Controller serves no pprof, but samples its allocations as one built on controller-runtime does.
//
//	controller leak        keeps more all the time
//	controller hold MIB    grows until its cgroup has that much, and stays there
//
// Outside a container, CGROUP names its cgroup.
package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"time"
)

type object struct {
	owner *object
	spec  [1000]byte
}

var seen = map[int]*object{}

//go:noinline
func remember(count int) {
	for range count {
		o := &object{owner: seen[0]}
		o.spec[len(o.spec)-1] = 1
		seen[len(seen)] = o
	}
}

func usage() int {
	text, _ := os.ReadFile("/sys/fs/cgroup/" + os.Getenv("CGROUP") + "/memory.current")
	n, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return n
}

func main() {
	if os.Args[1] == "never" {
		_ = pprof.Lookup("heap").WriteTo(os.Stdout, 0)
	}
	if os.Args[1] == "leak" {
		fmt.Println("ready")
		// It goes by the clock, so that its pace is steady however little of the processor it gets.
		for start := time.Now(); ; time.Sleep(2 * time.Second) {
			remember(int(200*time.Since(start).Seconds()) - len(seen))
			runtime.GC()
		}
	}
	mebibytes, _ := strconv.Atoi(os.Args[2])
	debug.SetGCPercent(50)
	for usage() < mebibytes<<20 {
		remember(200)
	}
	fmt.Println("ready", len(seen))
	for {
		time.Sleep(time.Hour)
		runtime.KeepAlive(seen)
	}
}
