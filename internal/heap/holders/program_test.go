package holders

import (
	"bufio"
	"container/list"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"sync"
)

// childVariable makes the test binary the program below, which the tests capture.
const childVariable = "CAULK_TEST_CHILD"

// The sizes of its collections at the start, and what each line on standard input adds or replaces.
const (
	startEntries = 2000
	stepEntries  = 100
	stores       = 4
)

type pod struct {
	name string
	spec *[512]byte
}

//go:noinline
func getPod(i int) *pod { return &pod{"pod-" + strconv.Itoa(1e6+i), new([512]byte)} }

// A controller is small, so it carries no type, and only its goroutine's receiver leads to it.
type controller struct {
	mu                  sync.Mutex
	recent, byName      map[string]*pod
	deletedPods, leases sync.Map
	history             []*pod
	next                int
}

//go:noinline
func (c *controller) noteDeleted(p *pod) { c.deletedPods.Store(p.name, p) }

//go:noinline
func (c *controller) noteLease(i int) { c.leases.Store(i+1000, getPod(i)) }

//go:noinline
func (c *controller) index(p *pod) { c.byName[p.name] = p }

//go:noinline
func (c *controller) remember(p *pod) { c.recent[p.name] = p }

//go:noinline
func (c *controller) log(p *pod) { c.history = append(c.history, p) }

//go:noinline
func (c *controller) run(steps <-chan int, done chan<- bool) {
	for n := range steps {
		c.mu.Lock()
		for range n {
			c.noteDeleted(getPod(c.next))
			c.log(getPod(c.next))
			c.remember(getPod(c.next))
			delete(c.recent, getPod(c.next-startEntries).name)
			if c.next < startEntries {
				c.index(getPod(c.next))
				c.noteLease(c.next)
			}
			c.next++
		}
		c.mu.Unlock()
		runtime.GC()
		done <- true
	}
}

// An lru reaches each value through its map and through its list.
type lru struct {
	items map[int]*list.Element
	order *list.List
}

// A pair has the layout of an array of pointers, so only its method tells its type.
type pair struct {
	left, right map[int]*pod
	_, _, _     *pod // too many fields for the compiler to split it into variables
}

//go:noinline
func (p *pair) wait(parked chan<- bool) {
	parked <- true
	<-forever
	runtime.KeepAlive(p)
}

// waitAsCopy has its receiver in registers, and so after the array among its arguments.
//
//go:noinline
func (p pair) waitAsCopy(parked chan<- bool, before [2]map[int]*pod) {
	parked <- true
	<-forever
	runtime.KeepAlive(len(p.right) + len(before[1]))
}

// A handle is so small that the compiler splits it into variables.
type handle struct{ pods map[int]*pod }

//go:noinline
func (h handle) wait(parked chan<- bool, other map[int]*pod) {
	parked <- true
	<-forever
	runtime.KeepAlive(len(h.pods) + len(other))
}

func startPairs(parked chan<- bool) {
	go func() { handle{pods: pods(startEntries + 9)}.wait(parked, nil) }()
	go func() { handle{pods: pods(startEntries + 10)}.wait(parked, pods(startEntries+11)) }()
	go (&pair{right: pods(startEntries + 5)}).wait(parked)
	go func() {
		pair{right: pods(startEntries + 6)}.waitAsCopy(parked, [2]map[int]*pod{1: pods(startEntries + 7)})
	}()
	go func() { (&pair{left: pods(startEntries + 8)}).wait(parked) }()
}

// A pump and a hose are large enough to carry their types. A send in a select leaves no call to find.
type (
	pump struct {
		_     [70]*pod
		queue chan *pod
	}
	hose struct {
		_       [70]*pod
		stop    chan bool
		backlog chan *pod
	}
)

//go:noinline
func (p *pump) push(item *pod) { p.queue <- item }

//go:noinline
func (h *hose) halt() { h.stop <- true }

//go:noinline
func (h *hose) offer(item *pod) {
	select {
	case h.backlog <- item:
	case <-forever:
	}
}

//go:noinline
func fillQueues() {
	thePump, theHose = &pump{queue: make(chan *pod, startEntries)}, &hose{stop: make(chan bool, 1), backlog: make(chan *pod, startEntries)}
	for i := range startEntries - 1 {
		thePump.push(getPod(i))
		theHose.offer(getPod(i))
	}
	theHose.halt()
}

type store struct{ items map[string]any }

var (
	cache     *lru
	thePump   *pump
	theHose   *hose
	busy      sync.Map
	ranged    map[int]*pod
	allStores []*store
	// pooled leads to the moved map too, by a shorter path than any other.
	pooled  sync.Pool
	first   *struct{ via *struct{ moved map[int]*pod } }
	second  map[int]*pod
	forever = make(chan bool)
)

//go:noinline
func pods(n int) map[int]*pod {
	all := map[int]*pod{}
	for i := range n {
		all[i] = getPod(i)
	}
	return all
}

//go:noinline
func hold(values ...any) {
	<-forever
	runtime.KeepAlive(values)
}

//go:noinline
func fillGlobals(parked chan<- bool) {
	cache = &lru{map[int]*list.Element{}, list.New()}
	for i := range startEntries + 1 {
		cache.items[i] = cache.order.PushBack(getPod(i))
	}
	for i := range startEntries + 2 {
		busy.Store(i+1000, getPod(i))
	}
	ranged = pods(startEntries + 3)
	go busy.Range(func(_, _ any) bool { parked <- true; return <-forever })
	go func() {
		for range ranged {
			parked <- true
			<-forever
		}
	}()
	first = &struct{ via *struct{ moved map[int]*pod } }{&struct{ moved map[int]*pod }{pods(startEntries + 4)}}
	go hold(first.via.moved)

	// Many shared objects of a store's size hang from the same slice as the few stores.
	var others []*http.Header
	for range stores {
		s := &store{map[string]any{}}
		for i := range startEntries {
			others = append(others, new(http.Header))
			s.items[strconv.Itoa(i)] = others[len(others)-1]
		}
		allStores = append(allStores, s)
	}
	go hold(others)
}

func runChild() {
	runtime.MemProfileRate = 0
	steps, done := make(chan int), make(chan bool)
	go (&controller{recent: map[string]*pod{}, byName: map[string]*pod{}}).run(steps, done)
	fillGlobals(done)
	fillQueues()
	startPairs(done)
	for range 7 {
		<-done
	}
	steps <- startEntries
	<-done
	pooled.Put(first.via.moved)
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		second, first = first.via.moved, nil
		steps <- stepEntries
		<-done
		fmt.Println("ready")
	}
	_, _ = fmt.Fprintln(io.Discard, cache, allStores, second, pooled.Get(), handle{}, thePump, theHose)
}
