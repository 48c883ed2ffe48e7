package diagnose_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

// A simulator makes the heap profiles that the runtime's sampler would take of a made-up program.
// Time runs from 0 at the first snapshot to 1 at the last.
type simulator struct {
	random    *rand.Rand
	snapshots int
	unrest    float64
	sites     []*simSite
	window    time.Duration
	// counts has each stack tell what it allocated, by which verify measures work.
	counts bool
}

// A simSite is one allocating stack.
type simSite struct {
	stack *evidence.Stack
	// size is the true number of live bytes at a time.
	size func(t float64) float64
	// turnover is how many times in the window its objects are replaced.
	turnover float64
	// garbage is the number of short-lived bytes that the same stack allocates in the window.
	garbage float64
}

const (
	simSites      = 300
	simObjectSize = 256
	// simUptime is the process's age at the first snapshot, in windows.
	simUptime = 0.25
	// inFlight is the turnover of objects that live for one request.
	inFlight = 1e4
)

// newSimulator makes a healthy program: 300 sites with Zipf sizes that add up to between 20 and
// 100 MiB. Of those, 70% never change, 15% are caches whose objects are replaced 0.3 to 10 times in
// the window, and 15% hold requests in flight, whose true size varies by the share unrest.
func newSimulator(seed uint64, snapshots int, unrest float64) *simulator {
	s := &simulator{random: rand.New(rand.NewPCG(seed, uint64(snapshots))), snapshots: snapshots, unrest: unrest, window: time.Hour}
	total := s.between(20, 100) * units.MiB
	for rank := range simSites {
		bytes := total / (float64(rank+1) * (math.Log(simSites) + 0.577))
		switch draw := s.random.Float64(); {
		case draw < 0.7:
			s.add(fmt.Sprint("static", rank), constant(bytes))
		case draw < 0.85:
			s.add(fmt.Sprint("cache", rank), constant(bytes)).turnover = s.logBetween(0.3, 10)
		default:
			s.add(fmt.Sprint("busy", rank), s.restless(bytes)).turnover = inFlight
		}
	}
	return s
}

func (s *simulator) between(low, high float64) float64 { return low + (high-low)*s.random.Float64() }

func (s *simulator) logBetween(low, high float64) float64 {
	return math.Exp(s.between(math.Log(low), math.Log(high)))
}

func constant(bytes float64) func(float64) float64 { return func(float64) float64 { return bytes } }

func (s *simulator) restless(bytes float64) func(float64) float64 {
	return func(float64) float64 { return max(bytes*(1+s.unrest*s.random.NormFloat64()), 0) }
}

func leaking(bytes float64) func(float64) float64 {
	return func(t float64) float64 { return bytes * (simUptime + t) }
}

func (s *simulator) add(function string, size func(float64) float64) *simSite {
	site := &simSite{stack: stack(fmt.Sprint("lib/pkg.Alloc", len(s.sites)), app+function, reconcile), size: size}
	s.sites = append(s.sites, site)
	return site
}

// healthyShapes each add one site of 4 to 64 MiB that settles by mid-window.
var healthyShapes = []func(s *simulator, bytes float64){
	func(*simulator, float64) {}, // flat
	func(s *simulator, bytes float64) { // warm-up: 98% done between 0.2 and 0.5
		done := s.between(0.2, 0.5)
		s.add("warmUp", func(t float64) float64 { return bytes * -math.Expm1(-4*t/done) })
	},
	func(s *simulator, bytes float64) { // a cache that fills, then evicts as fast as it adds
		full := s.between(0.2, 0.5)
		s.add("lru", func(t float64) float64 { return bytes * min(t/full, 1) }).turnover = 1 / full
	},
	func(s *simulator, bytes float64) { // step
		at := s.between(0.05, 0.5)
		s.add("step", func(t float64) float64 { return bytes * math.Floor(min(t/at, 1)) })
	},
	func(s *simulator, bytes float64) { // spike, anywhere in the window
		at, width := s.between(0.1, 0.9), s.between(0.03, 0.12)
		s.add("spike", func(t float64) float64 { return bytes * max(1-math.Abs(t-at)/width, 0) }).turnover = inFlight
	},
	func(s *simulator, bytes float64) { // a pool that swings 2 to 10 times, at a pace that varies by half
		cycles, phase, last := s.between(2, 10), s.random.Float64(), 0.0
		s.add("pool", func(t float64) float64 {
			phase, last = phase+cycles*(t-last)*s.between(0.5, 1.5), t
			return bytes * (1 + math.Sin(2*math.Pi*phase)) / 2
		})
	},
}

func (s *simulator) addHealthyShape() {
	healthyShapes[s.random.IntN(len(healthyShapes))](s, s.logBetween(4, 64)*units.MiB)
}

// addDailyLoad stretches the window to ten hours or, with many snapshots, to two weeks. It adds 10 to 100 MiB
// of sessions, which last ten minutes and follow the time of day by 10 to 50%, less up to 30% at weekends.
func (s *simulator) addDailyLoad() {
	if s.window = 10 * time.Hour; s.snapshots > 50 {
		s.window = 2 * units.Week
	}
	bytes, swing, weekend, offset := s.logBetween(10, 100)*units.MiB, s.between(0.1, 0.5), s.between(0, 0.3), s.between(0, 7*24)
	s.add("sessions", func(t float64) float64 {
		hours := offset + t*s.window.Hours()
		return bytes * (1 + swing*math.Sin(2*math.Pi*hours/24) - weekend*math.Floor(math.Mod(hours, 7*24)/(5*24)))
	}).turnover = s.window.Minutes() / 10
}

// counted makes goroutine profiles of a window that is 1% of the process's age. The program has pools of
// fixed sizes, and requests in flight. One site gains so many goroutines in such a window, on average.
func (s *simulator) counted(gain float64) *evidence.Evidence {
	poisson := func(mean float64) float64 { return float64(s.draw(mean * period)) }
	p := newProgram(s.snapshots).aged(time.Duration(99*(s.snapshots-1)) * time.Minute)
	for i := range 10 {
		pool, busy := math.Round(s.logBetween(1, 2000)), s.logBetween(0.1, 20)
		p.goroutines(func(int) float64 { return pool + poisson(busy) }, "runtime.selectgo", fmt.Sprint(app, "worker", i))
	}
	leaked := poisson(99 * gain)
	p.goroutines(func(i int) float64 {
		leaked += poisson(gain * float64(min(i, 1)) / float64(s.snapshots-1))
		return leaked
	}, "runtime.chanrecv", app+"watch.func1")
	return runsOf(p.life)
}

// leakAnyhow leaks in one of the three ways.
func (s *simulator) leakAnyhow(bytes float64) {
	[]func(float64){s.leakAtOneSite, s.leakSpreadOut, s.leakInChurn}[s.random.IntN(3)](bytes)
}

// leakAtOneSite leaks from a stack of its own.
func (s *simulator) leakAtOneSite(bytes float64) { s.add("leak", leaking(bytes)) }

// leakSpreadOut leaks equally from 20 functions.
func (s *simulator) leakSpreadOut(bytes float64) {
	const functions = 20
	for i := range functions {
		s.add(fmt.Sprint("leak", i), leaking(bytes/functions))
	}
}

// leakInChurn leaks from the very stack that also holds 1 to 8 MiB in flight, and that frees a
// hundred times what it leaks.
func (s *simulator) leakInChurn(bytes float64) {
	leak := s.add("leak", leaking(bytes))
	leak.garbage = 100 * bytes
	busy := s.add("leak", s.restless(s.logBetween(1, 8)*units.MiB))
	busy.stack, busy.turnover = leak.stack, inFlight
}

// evidence samples the program, with or without the exact live heap.
func (s *simulator) evidence(exact bool) *evidence.Evidence {
	life := &evidence.Lifetime{Started: start.Add(-time.Duration(simUptime * float64(s.window)))}
	live := make([]float64, s.snapshots)
	for i := range s.snapshots {
		at := start.Add(s.window * time.Duration(i) / time.Duration(s.snapshots-1))
		life.Snapshots = append(life.Snapshots, &evidence.Snapshot{Time: at, Heap: &evidence.Profile{Period: period, Allocated: units.GiB}})
	}
	type cell struct{ inUse, freed []int }
	cells := map[*evidence.Stack]*cell{}
	for _, site := range s.sites {
		if cells[site.stack] == nil {
			cells[site.stack] = &cell{make([]int, s.snapshots), make([]int, s.snapshots)}
			life.Stacks = append(life.Stacks, site.stack)
		}
		s.sample(site, live, cells[site.stack].inUse, cells[site.stack].freed)
	}
	weight := simObjectSize / -math.Expm1(-simObjectSize/float64(period))
	for stack, c := range cells {
		if middle, last := (s.snapshots-1)/2, s.snapshots-1; s.counts {
			stack.AllocatedEarlier, stack.Allocated = int64(float64(c.inUse[middle]+c.freed[middle])*weight), int64(float64(c.inUse[last]+c.freed[last])*weight)
		}
	}
	for i, snapshot := range life.Snapshots {
		for _, stack := range life.Stacks {
			if c := cells[stack]; c.inUse[i] > 0 {
				bytes := int64(float64(c.inUse[i]) * weight)
				snapshot.Heap.Samples = append(snapshot.Heap.Samples, evidence.Sample{
					Stack: stack, Size: simObjectSize, Bytes: bytes, Count: bytes / simObjectSize, Freed: int64(float64(c.freed[i]) * weight),
				})
			}
		}
		if exact { // what is allocated during a GC counts as live, so even this figure is noisy
			snapshot.Figures.Set(evidence.LiveHeap, live[i]+0.3*units.MiB*s.random.NormFloat64())
		}
	}
	return &evidence.Evidence{Lifetimes: []*evidence.Lifetime{life}}
}

// sample adds a site's true size to live, and its samples to inUse and freed. Each byte that is
// allocated is sampled with the same small chance, and a sample lasts as long as its object.
func (s *simulator) sample(site *simSite, live []float64, inUse, freed []int) {
	step := 1 / float64(s.snapshots-1)
	var size float64
	var held, gone int
	for i := range s.snapshots {
		next := site.size(float64(i) * step)
		survives := math.Exp(-site.turnover * step)
		if size*survives > next {
			survives = next / size
		}
		kept := held
		if held > 0 && survives < 1 {
			kept = 0
			for range held {
				if s.random.Float64() < survives {
					kept++
				}
			}
		}
		// Objects that were born and died between two snapshots are freed unseen.
		unseen := site.garbage*step + max(next*site.turnover*step-size*(1-survives), 0)
		gone += held - kept + s.draw(unseen)
		held = kept + s.draw(next-size*survives)
		size = next
		live[i], inUse[i], freed[i] = live[i]+size, inUse[i]+held, freed[i]+gone
	}
}

func (s *simulator) draw(bytes float64) int {
	if bytes <= 0 {
		return 0
	}
	return int(distuv.Poisson{Lambda: bytes / period, Src: s.random}.Rand())
}
