// Package measure turns evidence into runs: each figure over time with its trend, the ledger, and the
// container's set-up. A recording, a history and pasted readings or tables all become runs alike.
package measure

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
)

// Options hold what the user said besides the evidence.
type Options struct {
	// Container names the program's container, where a manifest has several.
	Container string
	// Per names a counter of the work that the program does.
	Per string
}

// A Run is one lifetime, measured.
type Run struct {
	Axis
	Lineage
	// Source is the evidence that the lifetime came with: tables, manifests, kills and logs.
	Source *evidence.Evidence

	// Live is the exact live heap, and Sampled the total of the heap profiles.
	Live, Sampled             Trend
	Stacks, Goroutines, Files Trend
	// Period is the most bytes between two samples of the heap, or 0 without heap profiles.
	Period float64
	// Work counts what the user's counter does, or else the reconciles.
	Work trend.Series

	Tables *Tables
	Memory *Memory
	Setup  Setup
}

// A Program is the runs of one program, the latest first.
type Program []*Run

// Programs measures every run. There is at least one program, with at least one run. The first is the
// one that was seen last, and has the history.
func Programs(ev *evidence.Evidence, opts Options) []Program {
	var programs []Program
	if ev.History == nil || len(ev.History.Lifetimes) == 0 || hasLook(ev) {
		tables := sortTables(ev.Tables)
		for _, lifetimes := range byProgram(lifetimesOf(ev, tables)) {
			programs = append(programs, measureAll(ev, tables, lifetimes, lineages(lifetimes, nil), opts))
		}
	} else {
		programs = []Program{nil}
	}
	if h := ev.History; h != nil {
		source := *h.Evidence
		source.Limit = ev.Limit
		programs[0] = append(programs[0], measureAll(&source, &Tables{}, h.Lifetimes, lineages(h.Lifetimes, h), Options{})...)
	}
	for _, p := range programs {
		p.numberBuilds()
	}
	return programs
}

// hasLook reports whether there is any evidence besides a history.
func hasLook(ev *evidence.Evidence) bool {
	return len(ev.Lifetimes)+len(ev.Tables)+len(ev.Containers)+len(ev.Kills)+len(ev.Crashes)+len(ev.Pods)+len(ev.Logs)+len(ev.Mentions) > 0 ||
		ev.Observed != nil
}

// lifetimesOf returns the evidence's lifetimes. Tables that carry times stand in for one where no
// lifetime follows the heap. With neither there is one snapshot: the last kill's, or an empty one.
func lifetimesOf(ev *evidence.Evidence, tables *Tables) []*evidence.Lifetime {
	followed := slices.ContainsFunc(ev.Lifetimes, func(l *evidence.Lifetime) bool { return len(l.Snapshots) >= len(tables.timed) })
	switch {
	case len(tables.timed) > 1 && !followed:
		return append(slices.Clone(ev.Lifetimes), tables.lifetime())
	case len(ev.Lifetimes) > 0:
		return ev.Lifetimes
	}
	var snapshot evidence.Snapshot
	if len(ev.Kills) > 0 {
		snapshot.Figures = ev.Kills[len(ev.Kills)-1].Figures
	}
	return []*evidence.Lifetime{{Snapshots: []*evidence.Snapshot{&snapshot}}}
}

// maxEnded is how many brief runs of one image are looked at, once they have ended.
const maxEnded = 40

func measureAll(source *evidence.Evidence, tables *Tables, lifetimes []*evidence.Lifetime, places []Lineage, opts Options) Program {
	var runs Program
	ended := map[string]int{}
	for i, life := range slices.Backward(lifetimes) {
		r := &Run{Axis: NewAxis(life), Lineage: places[i], Source: source, Tables: tables}
		if !r.Running && !r.Mature() {
			if ended[life.Build.Image]++; ended[life.Build.Image] > maxEnded {
				continue
			}
		}
		r.measure(opts)
		runs = append(runs, r)
	}
	return runs
}

func (r *Run) measure(opts Options) {
	// Days without growth clear a process of any age.
	if r.Started.IsZero() && (r.Mature() || r.appeared) {
		dated := *r.Lifetime
		dated.Started = r.From
		r.Lifetime = &dated
	}
	for _, s := range r.Snapshots {
		if s.Heap != nil {
			r.Period = max(r.Period, cmp.Or(float64(s.Heap.Period), DefaultPeriod))
		}
	}
	heap := newHeapGauge(r.Axis)
	r.Live = r.Fit(LiveHeap, heap.series(r.Axis), heapFloor)
	r.Sampled = r.Fit(SampledHeap, r.Series(func(s *evidence.Snapshot) (float64, bool) {
		bytes := profiledHeap(s)
		return bytes, bytes > 0
	}), sampledFloorSamples*max(r.Period, DefaultPeriod))
	r.Stacks = r.Fit(StackMemory, r.Figure(evidence.Stacks), heapFloor)
	r.Goroutines = r.Fit(Goroutines, r.countGoroutines(), countFloor)
	r.Files = r.Fit(OpenFiles, r.Figure(evidence.OpenFiles), countFloor)
	if r.Work = r.Figure(evidence.Reconciles); opts.Per != "" {
		r.Work = r.Counter(opts.Per)
	}
	r.Setup = r.findContainer(opts.Container)
	r.Memory = r.newMemory(heap)
	r.Setup.add(r)
}

// countGoroutines goes by the metric or by the profiles, whichever were taken more often.
func (r *Run) countGoroutines() trend.Series {
	profiled := r.Series(func(s *evidence.Snapshot) (float64, bool) {
		if s.Goroutines == nil {
			return 0, false
		}
		return float64(max(s.Goroutines.Total, s.Goroutines.Count())), true
	})
	if metric := r.Figure(evidence.Goroutines); metric.Len() >= profiled.Len() {
		return metric
	}
	return profiled
}

// Heap returns the best figure that there is for the live heap.
func (r *Run) Heap() Trend {
	if r.Live.Len() >= min(r.Sampled.Len(), trend.MinPoints) {
		return r.Live
	}
	return r.Sampled
}

// Main returns the heap, or the nearest thing to it that was followed over time.
func (r *Run) Main() Trend {
	best := r.Heap()
	for _, t := range []Trend{r.Trend(AnonymousMemory), r.Memory.Total} {
		if best.Len() < min(t.Len(), trend.MinPoints) {
			best = t
		}
	}
	return best
}

// Trend returns any of the run's figures.
func (r *Run) Trend(q Quantity) Trend {
	for _, t := range []Trend{r.Live, r.Sampled, r.Stacks, r.Goroutines, r.Files, r.Memory.Total} {
		if t.Quantity == q {
			return t
		}
	}
	return r.Memory.Area(q).Trend
}

// Followed reports whether there are enough snapshots to show a trend.
func (r *Run) Followed() bool { return len(r.Snapshots) >= trend.MinPoints }

// Unsampled reports whether the heap profiles hold next to nothing of the heap, as with sampling turned off.
func (r *Run) Unsampled() bool {
	const leastShare = 0.2
	return r.Period > 0 && r.Sampled.Last() < leastShare*r.Live.Last() && r.Live.Last() > 2*sampledFloorSamples*r.Period
}

// Coarse reports whether the heap is sampled so seldom that a site must be huge to show.
func (r *Run) Coarse() bool { return r.Period >= coarsePeriods*DefaultPeriod }

// WorkPace returns the work done in one unit of the axis, or 0 if that is unknown.
func (r *Run) WorkPace() float64 {
	if r.Work.Growth() <= 0 {
		return 0
	}
	return r.Work.Growth() / r.Work.Span()
}

// Hourly turns a slope on the axis into a rate. There is none without times.
func (r *Run) Hourly(slope trend.Interval) (trend.Interval, bool) {
	return slope.Scale(time.Hour.Seconds()), r.Timed && !math.IsInf(slope.Value, 0)
}

// ObservedGrowth reports whether the user's figures from a dashboard show growth that matters.
func (r *Run) ObservedGrowth() bool {
	o := r.Source.Observed
	return o != nil && o.To-o.From >= max(AreaFloor, VagueShare*o.From)
}
