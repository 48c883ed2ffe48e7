package diagnose_test

import (
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// collection makes a map of entries of 1 KiB, which app.get allocates and app.keep stores. A negative
// count of lost entries is an unknown one.
func collection(entries uint64, gained, lost int64) evidence.Holder {
	own := func(function string) evidence.Caller {
		return evidence.Caller{Frame: evidence.Frame{Function: app + function, File: "app.go", Line: 7}, Own: true}
	}
	h := evidence.Holder{
		RetainedBytes: entries * units.KiB, GrowthBytes: new((gained - max(lost, 0)) * units.KiB), Path: []string{"global app.cache"},
		Pile:        evidence.Pile{Shape: evidence.PileMap, Entries: entries, EntriesGrowth: new(gained - max(lost, 0))},
		AllocatedAt: []evidence.Allocator{{Caller: own("get"), Samples: 3}}, StoredAt: []evidence.Caller{own("keep")},
		Through: []evidence.Portion{{Function: app + "get", Bytes: entries * units.KiB}},
	}
	if lost >= 0 {
		h.Pile.EntriesLost = new(uint64(lost))
	}
	return h
}

// held gives a program holders, from copies of its heap at its first snapshot and its last.
func (p *program) held(all ...evidence.Holder) *program {
	snapshots := p.life.Snapshots
	p.life.Holdings = &evidence.Holdings{Since: snapshots[0].Time, Taken: snapshots[len(snapshots)-1].Time, Bytes: 40 * units.MiB, Holders: all}
	return p
}

// shortLook is seven minutes of a level heap, which is a hundredth of the process's age.
func shortLook() *program { return healthy(8).aged(693 * time.Minute) }

func TestEntriesThatAccrueProveALeakThatSamplesCannotShow(t *testing.T) {
	cache, index := collection(5000, 900, 850), collection(20_000, 0, 0)
	d := shortLook().held(index, collection(10_000, 100, 0), cache).diagnose(t).
		is(result.Leak).in(result.GoHeap).causes("unbounded-growth keep").finds(result.Note).
		says("+100 entries in 7 min, and none lost", "would add 10,000, and it has 10,000", "it stores what")
	near(t, "bytes an hour", d.BytesPerHour.Value, 100*units.KiB*60/7.0)
	if at := d.Findings[0].Culprit.AllocatedAt; d.DecidedBy != "entries-accrue" || at == nil || at.Function != app+"get" {
		t.Errorf("decided by %s, with the allocator %+v", d.DecidedBy, at)
	}
}

func TestEntriesProveNothingUnlessTheirPaceAccountsForThem(t *testing.T) {
	for name, h := range map[string]evidence.Holder{
		"an index with a few more":   collection(10_000, 10, 0),
		"a cache between two sweeps": collection(10_000, 2000, 0),
		"a cache that turns over":    collection(10_000, 2100, 2000),
		"an event or two":            collection(300, 3, 0),
		"too little to matter":       collection(200, 5, 0),
		"one that may lose entries":  collection(10_000, 100, -1),
	} {
		t.Run(name, func(t *testing.T) { shortLook().held(h).diagnose(t).causes() })
	}
}

func TestACollectionThatMayLeakKeepsAProgramFromBeingCleared(t *testing.T) {
	longLook := func(h evidence.Holder) outcome { return healthy(30).aged(90 * time.Minute).held(h).diagnose(t) }
	longLook(collection(1000, 0, 0)).is(result.NoLeak)
	longLook(collection(1000, 260, 10)).is(result.Inconclusive).says("at the pace of an old leak", "and 10 lost")
}

func TestTheCulpritOfGrowthIsTheKeeperOfTheHolderThatGrew(t *testing.T) {
	growing := func() *program {
		return newProgram(8).heap(line(50, 4), app+"get", reconcile).mib(evidence.LiveHeap, line(50, 4))
	}
	index := collection(50_000, 0, 0)
	index.StoredAt[0].Function = app + "load"
	growing().held(index, collection(28_000, 28_000, 0)).diagnose(t).is(result.Leak).causes("unbounded-growth keep").says("it stores what")

	other := collection(9000, 0, 0)
	other.Through = nil
	growing().held(other).diagnose(t).is(result.Leak).causes("unbounded-growth get").says("no holder in the heap snapshot fits this: it may")
	early := growing().held(other)
	early.life.Holdings.Taken, early.life.Holdings.Since = early.life.Holdings.Since, time.Time{}
	early.diagnose(t).says("taken before most of it grew")
}

// allocatedBy says that a library's function allocated all of a holder.
func allocatedBy(function string, h evidence.Holder) []evidence.Allocator {
	return []evidence.Allocator{{Caller: evidence.Caller{Frame: evidence.Frame{Function: function}}, Bytes: h.RetainedBytes, Samples: 50}}
}

func TestDecodedObjectsBelongToTheHolderThatGrewHoweverLargeTheCache(t *testing.T) {
	decoded := func(kind string, entries uint64, gained int64) evidence.Holder {
		h := collection(entries, gained, 0)
		if h.AllocatedAt, h.Through, h.Kind = allocatedBy(secret, h), nil, kind; kind != "" {
			h.StoredAt, h.Fix = nil, "Mend it."
		}
		return h
	}
	beside := func(cacheGain int64, other evidence.Holder) outcome {
		return newProgram(8).heap(line(500, 4), secret, decodeLoop).mib(evidence.LiveHeap, line(500, 4)).
			held(decoded("informer-cache", 500_000, cacheGain), other).diagnose(t)
	}
	beside(0, decoded("", 28_000, 28_000)).causes("unbounded-growth keep").omits("selector")
	beside(0, decoded("handler-backlog", 28_000, 28_000)).causes("handler-backlog")
	beside(28_000, decoded("", 28_000, 0)).causes("informer-cache")
}

func TestWithNoProfilesAHolderThatGrewByMuchIsSuspect(t *testing.T) {
	newProgram(2).mib(evidence.LiveHeap, line(10, 30)).held(collection(31_000, 30_000, 0)).diagnose(t).is(result.Suspect).causes("unbounded-growth keep")
}

// The first run's profiles did not show the leak, so it has no stacks whose absence could prove a fix.
func TestALeakThatOnlyEntriesShowedIsNotFixedWhileTheHeapCouldHideIt(t *testing.T) {
	const mibAMinute = 0.45
	run := func(leak float64) *program {
		return newProgram(8).heap(level(500), app+"load", "main.main").heap(line(500, leak), app+"get", reconcile).
			mib(evidence.LiveHeap, line(1000, leak)).figure(evidence.Reconciles, line(100, 600)).aged(693 * time.Minute)
	}
	verifies(t, run(0).held(collection(322_500, 3225, 0)), run(mibAMinute), result.Unproven, result.NotShown)
}
