package attribute

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
)

const (
	// noteSamples is the fewest samples that a site which only ever grew must gain to be noted.
	noteSamples = 5
	// maxGrowers keeps such notes from filling the screen.
	maxGrowers = 2
	// prominentShare is the part of a profile from which something is worth a note, though it is too
	// small to be suspect. It must also be siteFloor bytes or prominentGoroutines goroutines.
	prominentShare, prominentGoroutines = 0.2, 50
	// stuckMinutes is longer than a goroutine should wait to send or to lock, in any program.
	stuckMinutes = 10
	// countlessGoroutines is more than any but a very busy server needs.
	countlessGoroutines = 10_000
)

// Moved explains what moved in a heap that does not leak: what filled up or swings, and what only ever grew.
func (r *Run) Moved() []*Site {
	if !r.HeapFollowed() {
		return nil
	}
	var notes []*Site
	switch heap, sites := r.Heap(), r.heaps.bySite(); {
	case len(sites) == 0:
	case heap.Shape == trend.Levelled || heap.Shape == trend.Slowing:
		if sites[0].growth() >= max(sampledFloor, signShare*heap.Growth()) {
			notes = append(notes, r.note(Filled, catalog.BoundedCache, sites[0]))
		}
	case heap.Shape == trend.Swinging:
		swing := func(site group[string]) float64 {
			size := r.heaps.population(site.tracks).Size.Y
			return slices.Max(size) - slices.Min(size)
		}
		if top := slices.MaxFunc(sites, func(a, b group[string]) int { return cmp.Compare(swing(a), swing(b)) }); swing(top) >= majority*heap.Swing {
			note := r.note(Swings, catalog.Spike, top)
			if note.Gain = (trend.Interval{Value: swing(top)}); note.Culprit != nil {
				note.Culprit.Likely = false // it has no growth to rest on, but a swing of many samples
			}
			notes = append(notes, note)
		}
	}
	growers := slices.DeleteFunc(r.Growers(), func(l *Site) bool { return len(notes) > 0 && l.heap[0] == notes[0].heap[0] })
	return append(notes, growers[:min(len(growers), maxGrowers)]...)
}

// Growers returns the sites that never fell, and that made a fair part of their gain late.
func (r *Run) Growers() []*Site {
	var sites []*Site
	for _, site := range r.heaps.bySite() {
		switch {
		case !r.onlyGrew(site.tracks):
		case r.heaps.shrinkage() >= offsetShare*site.growth():
			sites = append(sites, r.note(Replaces, catalog.UnboundedGrowth, site))
		default:
			sites = append(sites, r.note(OnlyGrew, catalog.UnboundedGrowth, site))
		}
	}
	return sites
}

func (r *Run) onlyGrew(ts tracks) bool {
	const lateShare = 0.15
	return r.HeapFollowed() && ts.sum((*track).gained) >= noteSamples &&
		r.heaps.population(ts).NeverFalls(noteSamples) && ts.sum((*track).lateGrowth) >= lateShare*ts.growth()
}

// CreepingCause returns a known leak whose signs only ever grew, by no more than the exact heap could
// hide, or nil. What its libraries release by themselves does not count.
func (r *Run) CreepingCause() *catalog.Entry {
	for _, sign := range r.heaps.bySign() {
		advice, _ := sign.key.Advise(r.code.Versions())
		if sign.key.Class == catalog.Leak && !advice.Bounded && r.onlyGrew(sign.tracks) && sign.growth() <= r.Live.Hidden*r.Live.Span() {
			return sign.key
		}
	}
	return nil
}

func (r *Run) note(basis Basis, kind catalog.Kind, site group[string]) *Site {
	return r.describe(&Site{Entry: r.entry(kind), function: site.ownFunction(), heap: site.tracks}, basis, r.heaps, r.dumps)
}

// Prominent returns what stands out in the last snapshot, though it is too small to be suspect.
func (r *Run) Prominent() []*Site {
	var notes []*Site
	if table := r.Tables.Heap; table != nil {
		least := max(siteFloor, prominentShare*measure.TableTotal(table))
		notes = r.rowSites(Prominent, table, r.matchRows(table, rowSigns, func(m rowMatch) bool { return m.size >= least }))
		if len(notes) == 0 {
			notes = r.togetherRows(table, least)
		}
	}
	standing := r.dumps.fromNothing()
	for _, site := range standing.bySite() {
		top := site.largest()
		stuck := top.waiting != nil && top.waiting.Minutes >= stuckMinutes && (top.wait().Brief() || top.wait() == Forever && top.site != "main.main")
		ended := r.dumps.population(r.dumps.where(func(t *track) bool { return t.site == top.site })).Size.Setback()
		if !stuck && (site.growth() < max(prominentGoroutines, prominentShare*r.Goroutines.Last()) || ended >= turnoverShare*site.growth()) {
			continue
		}
		l := &Site{Entry: cmp.Or(top.sign, r.entry(catalog.StuckGoroutine)), function: site.ownFunction(), goroutines: site.tracks}
		if l.function == "" && top.sign != nil {
			// A library starts several goroutines for one thing, such as a connection.
			l.goroutines = standing.where(func(t *track) bool { return t.sign == top.sign && len(t.own) == 0 })
		}
		if !slices.ContainsFunc(notes, func(note *Site) bool { return note.Entry == l.Entry }) {
			notes = append(notes, r.describe(l, Prominent, census{}, standing))
		}
	}
	if count := r.Goroutines.Last(); count >= countlessGoroutines && len(r.dumps.x) == 0 {
		notes = append(notes, &Site{Basis: Countless, Run: r, Entry: r.entry(catalog.StuckGoroutine), Count: r.Goroutines.Series})
	}
	return notes
}

// Largest returns the size of the last heap profile or table, and its largest site. Where a table may
// leave out a larger one, the part has no function, and is what the rows do not show.
func (r *Run) Largest() (total float64, top Part) {
	if sites := r.heaps.fromNothing().bySite(); len(sites) > 0 {
		return r.Sampled.Last(), Part{sites[0].key, sites[0].growth()}
	}
	table := r.Tables.Heap
	if table == nil {
		return 0, Part{}
	}
	unlisted := table.Total
	for _, row := range table.Rows {
		if unlisted -= row.Flat; row.Flat > top.Bytes {
			top = Part{row.Function, row.Flat}
		}
	}
	byFlat := slices.IsSortedFunc(table.Rows, func(x, y evidence.Row) int { return cmp.Compare(y.Flat, x.Flat) })
	if unlisted > top.Bytes && (table.Filtered || !byFlat || top.Bytes == 0) {
		top = Part{Bytes: unlisted}
	}
	return table.Total, top
}
