package read

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/holders"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// heaps are the heap snapshots that were added. One can be gigabytes, so it is mapped and not read,
// and it is closed once its holders are known.
type heaps struct {
	own     []string
	pending []namedHeap
	runs    []heldRun
}

type namedHeap struct {
	name string
	*snapshot.Snapshot
}

// A heldRun is what the snapshots of one process showed.
type heldRun struct {
	// alone is the run as far as they tell it by themselves.
	alone    *evidence.Lifetime
	holdings *evidence.Holdings
}

// Owns says which import path prefixes are the user's code, for the holders of heap snapshots.
func (l *Loader) Owns(prefixes []string) { l.heaps.own = prefixes }

// AddHeap adds a heap snapshot. Evidence closes it.
func (l *Loader) AddHeap(name string, snap *snapshot.Snapshot) {
	l.heaps.pending = append(l.heaps.pending, namedHeap{name, snap})
}

// addHeapFile reports whether a file is a heap snapshot, and then adds it or notes why it cannot.
func (l *Loader) addHeapFile(file string) bool {
	if !snapshot.IsFile(file) {
		return false
	}
	if snap, err := snapshot.Open(file); err != nil {
		l.problems.add(file, strings.TrimPrefix(err.Error(), file+": "))
	} else {
		l.AddHeap(file, snap)
	}
	return true
}

// readHeaps finds the holders in the last snapshot of each process, and their growth since its first.
func (l *Loader) readHeaps() {
	pending := l.heaps.pending
	l.heaps.pending = nil
	slices.SortStableFunc(pending, func(a, b namedHeap) int { return a.Taken.Compare(b.Taken) })
	for len(pending) > 0 {
		first := pending[0].Info
		same := slices.DeleteFunc(slices.Clone(pending), func(h namedHeap) bool { return !h.IsSameProcess(first) })
		pending = slices.DeleteFunc(pending, func(h namedHeap) bool { return h.IsSameProcess(first) })
		l.readRun(same)
		for _, h := range same {
			_ = h.Close() // It was only read.
		}
	}
}

// readRun passes over a snapshot that cannot be used, so that it does not cost the others.
func (l *Loader) readRun(earliestFirst []namedHeap) {
	known, err := catalog.Load()
	for ; len(earliestFirst) > 0 && err == nil; earliestFirst = earliestFirst[:len(earliestFirst)-1] {
		last := earliestFirst[len(earliestFirst)-1]
		heap, refusal := goruntime.Decode(last.Snapshot)
		if refusal == nil {
			var r *holders.Report
			if r, refusal = l.findHolders(heap, earliestFirst[0], known); refusal == nil {
				l.heaps.runs = append(l.heaps.runs, newHeldRun(r, earliestFirst[0].name, last))
				return
			}
		}
		l.problems.add(last.name, refusal.Error())
	}
	if err != nil {
		l.problems.add(earliestFirst[0].name, err.Error())
	}
}

func (l *Loader) findHolders(heap *goruntime.Heap, first namedHeap, known *catalog.Catalog) (*holders.Report, error) {
	opts := holders.Options{Own: l.heaps.own}
	if !first.Taken.Before(heap.Info.Taken) {
		return holders.Find(heap, known, opts)
	}
	base, err := goruntime.Decode(first.Snapshot)
	if err == nil {
		var r *holders.Report
		if r, err = holders.Find(heap, known, holders.Options{Own: opts.Own, Base: base}); err == nil {
			return r, nil
		}
	}
	r, own := holders.Find(heap, known, opts)
	if own == nil {
		l.problems.add(first.name, err.Error())
	}
	return r, own
}

func newHeldRun(r *holders.Report, firstName string, last namedHeap) heldRun {
	run := heldRun{
		alone:    &evidence.Lifetime{Started: last.Started, Build: evidence.Build{Binary: path.Base(r.Executable), GoVersion: r.GoVersion}},
		holdings: &evidence.Holdings{Origin: evidence.Origin{Source: last.name}, Taken: r.Taken, Bytes: r.ReachedBytes, Holders: r.Holders},
	}
	add := func(name string, taken time.Time, bytes uint64) {
		s := &evidence.Snapshot{Name: name, Time: taken}
		s.Figures.Set(evidence.LiveHeap, float64(bytes))
		run.alone.Snapshots = append(run.alone.Snapshots, s)
	}
	if r.Base != nil {
		run.holdings.Since = r.Base.Taken
		add(firstName, r.Base.Taken, r.Base.ReachedBytes)
	}
	add(last.name, r.Taken, r.ReachedBytes)
	return run
}

// addHoldings gives each process's holders to its lifetime, or to a new one if there is none.
func (l *Loader) addHoldings(lifetimes []*evidence.Lifetime) []*evidence.Lifetime {
	for _, run := range l.heaps.runs {
		life, found := run.lifetimeAmong(lifetimes)
		if !found {
			life = new(*run.alone)
			at := slices.IndexFunc(lifetimes, func(other *evidence.Lifetime) bool { return other.Snapshots[0].Time.After(run.holdings.Taken) })
			if at < 0 {
				at = len(lifetimes)
			}
			lifetimes = slices.Insert(lifetimes, at, life)
		}
		if life.Holdings = run.holdings; life.Started.IsZero() {
			life.Started = run.alone.Started
		}
	}
	return lifetimes
}

// startSlack allows for the ways in which a process's start is rounded, and for a container's coming first.
const startSlack = 5 * time.Second

// lifetimeAmong returns the last lifetime that nothing shows to be of another process.
func (r heldRun) lifetimeAmong(lifetimes []*evidence.Lifetime) (*evidence.Lifetime, bool) {
	started := r.alone.Started
	for _, life := range slices.Backward(lifetimes) {
		first := life.Snapshots[0].Time
		switch {
		case life.Holdings != nil:
		case !life.Started.IsZero() && !started.IsZero():
			if life.Started.Sub(started).Abs() <= startSlack {
				return life, true
			}
		case life.Build.Binary != "" && life.Build.Binary != r.alone.Build.Binary, life.Started.After(r.holdings.Taken):
		case first.IsZero() || !first.Before(started.Add(-startSlack)):
			return life, true
		}
	}
	return nil, false
}
