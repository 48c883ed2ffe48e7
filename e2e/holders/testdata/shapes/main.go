// Shapes keeps memory in each of the ways that a Go program can, and prints how much each one added
// to the live heap, as the runtime measures it. Every shape is allocated in a function of its name.
//
// With the argument "churn" it then allocates and collects without rest. On SIGUSR1 its map grows.
package main

import (
	"container/list"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// secret is in every record, and must be in no report.
const secret = "hunter2-do-not-print"

type record struct {
	name string
	body *[200]byte
}

func newRecord(i int) *record {
	return &record{name: fmt.Sprint(secret, "-", 100_000+i), body: new([200]byte)}
}

func records(n int) []*record {
	all := make([]*record, n)
	for i := range all {
		all[i] = newRecord(i)
	}
	return all
}

type link struct {
	next  *link
	value int
}

type ring struct {
	next, previous *ring
	record         *record
}

type store struct {
	title string
	inner struct{ byID map[int]*record }
}

func (s *store) String() string { return s.title }

var (
	table      map[string]*record
	slice      []*record
	head       *link
	cycle      *ring
	queue      *list.List
	stringer   fmt.Stringer
	closure    func() int
	channel    chan *record
	concurrent sync.Map
	current    atomic.Pointer[store]
	array      [500]*[4096]byte
	finalized  *link
	left       []*record
	right      map[int]*record
	garbage    [2]atomic.Pointer[link]
	tagged     struct {
		kind    reflect.Type
		records []*record
	}
)

//go:noinline
func shapeMap() {
	if table == nil {
		table = map[string]*record{}
	}
	for range 20_000 {
		r := newRecord(len(table))
		table[r.name] = r
	}
}

//go:noinline
func shapeSlice() { slice = records(15_000) }

//go:noinline
func shapeList() {
	for i := range 1_000_000 {
		head = &link{head, i}
	}
}

//go:noinline
func shapeCycle() {
	cycle = &ring{}
	cycle.next, cycle.previous = cycle, cycle
	for i := range 12_000 {
		added := &ring{cycle.next, cycle, newRecord(i)}
		cycle.next.previous, cycle.next = added, added
	}
}

//go:noinline
func shapeContainerList() {
	queue = list.New()
	for i := range 9_000 {
		queue.PushBack(newRecord(i))
	}
}

func newStore(n int) *store {
	s := &store{title: secret}
	s.inner.byID = map[int]*record{}
	for i := range n {
		s.inner.byID[i] = newRecord(i)
	}
	return s
}

//go:noinline
func shapeInterface() { stringer = newStore(11_000) }

//go:noinline
func shapeAtomic() { current.Store(newStore(7_000)) }

//go:noinline
func shapeClosure() {
	captured := records(10_000)
	closure = func() int { return len(captured[0].name) }
}

//go:noinline
func shapeChannel() {
	channel = make(chan *record, 16_000)
	for i := range 13_000 {
		channel <- newRecord(i)
	}
}

//go:noinline
func shapeSyncMap() {
	for i := range 14_000 {
		r := newRecord(i)
		concurrent.Store(r.name, r)
	}
}

//go:noinline
func shapeArray() {
	for i := range array {
		array[i] = new([4096]byte)
	}
}

//go:noinline
func shapeStack() {
	held := make(chan struct{})
	go keep(held)
	<-held
}

//go:noinline
func keep(held chan struct{}) {
	all := shapeStackRecords()
	close(held)
	time.Sleep(24 * time.Hour)
	runtime.KeepAlive(all)
}

//go:noinline
func shapeStackRecords() []*record { return records(8_000) }

// stop is the only thing that the workers share with a global.
var stop = make(chan struct{})

//go:noinline
func shapeWorkers() {
	common := records(4_000)
	for range 100 {
		inbox := make(chan *record, 100)
		for i := range cap(inbox) {
			inbox <- newRecord(i)
		}
		go work(inbox, common)
	}
}

//go:noinline
func work(inbox chan *record, common []*record) {
	select {
	case <-stop:
	case inbox <- nil:
	}
	runtime.KeepAlive(common)
}

//go:noinline
func shapeTimer() {
	captured := records(8_500)
	time.AfterFunc(24*time.Hour, func() { fmt.Println(len(captured[0].name)) })
}

//go:noinline
func shapeTimers() {
	for range 300 {
		captured := new([8192]byte)
		time.AfterFunc(24*time.Hour, func() { fmt.Println(captured[0]) })
	}
}

// shapeTagged's slice follows a pointer to a type, as the data of an interface does.
//
//go:noinline
func shapeTagged() { tagged.kind, tagged.records = reflect.TypeFor[uint8](), records(6_500) }

//go:noinline
func shapeFinalizer() {
	finalized = &link{}
	captured := records(7_500)
	runtime.SetFinalizer(finalized, func(*link) { fmt.Println(len(captured[0].name)) })
}

// A vast type has a program in place of a mask of its pointers, until Go 1.24.
type vast struct {
	_       int
	records [20_000]*record
}

var huge *vast

//go:noinline
func shapeHuge() {
	huge = &vast{}
	for i := range 5_500 {
		huge.records[3*i] = newRecord(i)
	}
}

//go:noinline
func shapeShared() {
	for i := range left {
		left[i] = newRecord(i)
		right[i] = left[i]
	}
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func measure(name string, build func()) {
	before := liveHeap()
	build()
	fmt.Println("size", name, liveHeap()-before)
}

func churn(slot *atomic.Pointer[link]) {
	for {
		var chain *link
		for i := range 1000 {
			chain = &link{chain, i}
		}
		slot.Store(chain)
		time.Sleep(20 * time.Microsecond)
	}
}

func main() {
	runtime.MemProfileRate = 32 << 10
	_ = pprof.WriteHeapProfile(io.Discard) // A program takes samples only if it can write them.
	grow := make(chan os.Signal, 1)
	signal.Notify(grow, syscall.SIGUSR1)
	left, right = make([]*record, 16_000), map[int]*record{}
	for i := range left {
		right[i] = nil
	}

	measure("Map", shapeMap)
	measure("Slice", shapeSlice)
	measure("Cycle", shapeCycle)
	measure("ContainerList", shapeContainerList)
	measure("Interface", shapeInterface)
	measure("Atomic", shapeAtomic)
	measure("Closure", shapeClosure)
	measure("Channel", shapeChannel)
	measure("SyncMap", shapeSyncMap)
	measure("Array", shapeArray)
	measure("Stack", shapeStack)
	measure("Workers", shapeWorkers)
	measure("Timer", shapeTimer)
	measure("Timers", shapeTimers)
	measure("Tagged", shapeTagged)
	measure("Finalizer", shapeFinalizer)
	measure("Huge", shapeHuge)
	measure("Shared", shapeShared)
	measureNewer()
	measure("List", shapeList)
	fmt.Println("ready", liveHeap())

	if len(os.Args) > 1 && os.Args[1] == "churn" {
		for i := range garbage {
			go churn(&garbage[i])
		}
		go func() {
			for {
				runtime.GC()
			}
		}()
	}
	for range grow {
		measure("Growth", shapeMap)
	}
	// The linker drops a variable that nothing reads.
	fmt.Println(slice, head, cycle, queue, stringer, closure(), channel, array, huge, finalized, newerVariables())
}
