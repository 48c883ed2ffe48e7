package attribute

import (
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Wait is what a goroutine waits for.
type Wait uint8

// The waits.
const (
	UnknownWait Wait = iota
	Sending
	Receiving
	Selecting
	Forever
	Network
	Sleeping
	Locking
	WaitGroup
	Condition
)

// waits are by the function in which a goroutine is parked.
var waits = map[string]Wait{
	"runtime.chansend": Sending, "runtime.chanrecv": Receiving, "runtime.selectgo": Selecting, "runtime.block": Forever,
	"runtime.netpollblock": Network, "internal/poll.(*FD).Read": Network, "time.Sleep": Sleeping,
	"sync.(*Mutex).Lock": Locking, "sync.(*RWMutex).Lock": Locking, "sync.(*RWMutex).RLock": Locking,
	"sync.(*WaitGroup).Wait": WaitGroup, "sync.(*Cond).Wait": Condition,
}

// waitReasons are by the runtime's words, for a dump that leaves out the runtime's frames.
var waitReasons = map[string]Wait{
	"chan send": Sending, "chan receive": Receiving, "select": Selecting, "IO wait": Network,
	"chan send (nil chan)": Forever, "chan receive (nil chan)": Forever, "select (no cases)": Forever,
}

// Brief reports whether a wait should end as soon as another goroutine does its part, unlike one for work.
func (w Wait) Brief() bool { return w == Sending || w == Locking }

func (t *track) wait() Wait {
	for _, name := range t.library() {
		if wait, ok := waits[name]; ok {
			return wait
		}
	}
	if t.waiting != nil {
		return waitReasons[t.waiting.Reason]
	}
	return UnknownWait
}

// A Crowd is the goroutines that were gained in one function.
type Crowd struct {
	Function string
	Count    float64
	Wait     Wait
	// InLibrary says that none of the user's code is in their stacks.
	InLibrary bool
	// Call is the library's function that the user's code called, and in which they wait, or "".
	Call string
	// Waiting is what a dump said of them, or nil.
	Waiting *evidence.Wait
}

// waitsIn names the function that best tells a reader where a goroutine is. It is never the runtime's,
// unless there is no other.
func (t *track) waitsIn() string {
	if len(t.own) > 0 && t.sign == nil {
		return t.names[t.own[0]]
	}
	if t.sign == nil && !isRuntime(t.root()) && t.wait() != UnknownWait {
		at := slices.IndexFunc(t.names, func(name string) bool {
			return !isRuntime(name) && !strings.HasPrefix(name, "sync.") && waits[name] == UnknownWait
		})
		return t.names[max(at, 0)]
	}
	return t.landmark()
}

func (t *track) call() string {
	if library := t.library(); len(t.own) > 0 && len(library) > 0 && !isRuntime(library[len(library)-1]) {
		return library[len(library)-1]
	}
	return ""
}

func crowds(ts tracks) []Crowd {
	const leastShare = 0.05
	var all []Crowd
	for _, g := range groupBy(ts, (*track).waitsIn) {
		if top := g.largest(); g.growth() > 0 && (len(all) == 0 || g.growth() >= leastShare*ts.growth()) {
			all = append(all, Crowd{g.key, g.growth(), top.wait(), len(top.own) == 0, top.call(), top.waiting})
		}
	}
	return all
}

// multiplies reports whether some goroutines become ever more. Those that only moved from another
// stack do not: their go statements have started no more than before.
func (r *Run) multiplies(c candidate) bool {
	if c.growth() <= 0 {
		return false
	}
	if count := r.dumps.population(c.tracks).Size; !r.FitCount(count, goroutineFloor).Rising() && !r.Accrues(count) {
		return false
	}
	roots := map[string]bool{}
	for _, t := range c.tracks {
		roots[t.root()] = true
	}
	return r.dumps.where(func(t *track) bool { return roots[t.root()] }).growth() >= majority*c.growth()
}

// The goroutines at a place come and go if their number ever falls by this share of its gain. Less is
// enough of those that sleep, since a sleep ends by itself.
const turnoverShare, sleepingTurnoverShare = 0.12, 0.02

// comesAndGoes reports whether goroutines are seen to end in numbers, which stuck ones never do.
func (r *Run) comesAndGoes(c candidate) bool {
	share := turnoverShare
	if c.largest().wait() == Sleeping {
		share = sleepingTurnoverShare
	}
	setback := r.dumps.population(c.tracks).Size.Setback()
	return (c.entry == nil || c.entry.Class != catalog.Leak) && !r.Mature() && setback >= max(goroutineFloor, share*c.growth())
}

// Load returns the goroutines that become more but also end, as they do while the load rises.
func (r *Run) Load() []Crowd {
	var load tracks
	for _, site := range r.dumps.bySite() {
		if c := (candidate{site.tracks, site.largest().sign}); r.multiplies(c) && r.comesAndGoes(c) {
			load = append(load, site.tracks...)
		}
	}
	return crowds(load)
}

// Proven returns the goroutines that the runtime has proved can never run again.
func (r *Run) Proven() []*Site {
	const maxSites = 3
	leaked := takeCensus(r.Axis, r.newSurvey(goroutineSigns), func(s *evidence.Snapshot) *evidence.Profile { return s.Leaked }).fromNothing()
	var sites []*Site
	for _, site := range leaked.bySite() {
		if len(sites) < maxSites {
			l := &Site{Entry: r.entry(catalog.StuckGoroutine), function: site.ownFunction(), goroutines: site.tracks}
			sites = append(sites, r.describe(l, Proven, census{}, leaked))
		}
	}
	return sites
}

// ownFunction names the site of the largest track if that is the user's, or else is "".
func (ts tracks) ownFunction() string {
	if top := ts.largest(); len(top.own) > 0 {
		return top.site
	}
	return ""
}
