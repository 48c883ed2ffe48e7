package goruntime

import (
	"math"
	"time"
)

// watchedVariables are the addresses that a Watcher needs besides the anchors.
type watchedVariables struct {
	buckets    uint64 // mbuckets
	sweepers   uint64 // sweep.active
	controller uint64 // gcController
	heapStats  uint64 // memstats.heapStats, which memstats starts with
	sysStats   uint64 // memstats.stacks_sys, which follows that
}

// No executable describes gcController or memstats. These offsets are the same in every supported
// release, and readFigures checks them against a total that the runtime keeps.
const (
	controllerPercent     = 0
	controllerLimit       = 8
	controllerGoal        = 72
	controllerMarked      = 152
	controllerInUse       = 272
	controllerReleased    = 280
	controllerFree        = 288
	controllerAllocated   = 296
	controllerFreed       = 304
	controllerMappedReady = 312

	// From stacks_sys: five more counts of mapped memory, and the history of collections.
	statsBucketHash  = 24
	statsPauseEnds   = 64 + statsHistory*wordSize
	statsCollections = statsPauseEnds + statsHistory*wordSize
	statsHistory     = 256

	// heapStats is three deltas, which add up to the truth, and two words.
	heapStatsDeltas  = 3
	heapStatsTrailer = 16
	deltaStacks      = 24
	deltaWorkBuffers = 32
)

func (c runtimeCode) watchedVariables(a anchors) (watchedVariables, error) {
	v := watchedVariables{
		sweepers:   c.receiver("sweepone", "(*activeSweep).end"),
		controller: a.Marked - controllerMarked,
		heapStats:  c.receiver("(*mcache).refill", "(*consistentHeapStats).acquire"),
	}
	// The flush walks the list, and may be inlined into its callers.
	for _, name := range []string{"mProf_FlushLocked", "mProf_PostSweep", "mProf_Flush"} {
		if loads := c.globals(name, accessLoad, wordSize); v.buckets == 0 && len(loads) > 0 {
			v.buckets = loads[0]
		}
	}
	hash := c.receiver("newBucket", "persistentalloc")
	v.sysStats = hash - statsBucketHash
	if v.buckets == 0 || v.sweepers == 0 || v.heapStats == 0 || hash == 0 || (v.sysStats-v.heapStats-heapStatsTrailer)%(heapStatsDeltas*wordSize) != 0 {
		return v, unfamiliar("its code does not lead to its heap profile and its figures")
	}
	return v, nil
}

// Figures are the runtime's own, in bytes unless they say otherwise.
type Figures struct {
	// Live is what the last collection marked, and LastCollection when it ended. Both are zero before the first.
	Live           uint64    `json:"live"`
	LastCollection time.Time `json:"last_collection"`
	// Objects are live or not yet swept, and take part of InUse.
	Objects  uint64 `json:"objects"`
	InUse    uint64 `json:"in_use"`
	Free     uint64 `json:"free"`
	Released uint64 `json:"released"`
	// Allocated counts from the start of the process.
	Allocated uint64 `json:"allocated"`
	Stacks    uint64 `json:"stacks"`
	// The runtime's own records.
	Spans     uint64 `json:"spans"`
	Caches    uint64 `json:"caches"`
	Buckets   uint64 `json:"buckets"`
	Collector uint64 `json:"collector"`
	Other     uint64 `json:"other"`
	// Mapped is the heap, the stacks and those records.
	Mapped uint64 `json:"mapped"`
	// Goal is 0 where the memory limit may set it, by a sum that the runtime does not keep.
	Goal uint64 `json:"goal"`
	// Percent is GOGC, and Limit is GOMEMLIMIT.
	Percent    int32 `json:"percent"`
	Limit      int64 `json:"limit"`
	Goroutines int64 `json:"goroutines"`
}

// figureAttempts allows for counts that change between two reads.
const figureAttempts = 5

func (w *Watcher) readFigures() (Figures, error) {
	for range figureAttempts {
		w.live.forget()
		if f, agrees := w.figures(); agrees {
			return f, nil
		}
	}
	return Figures{}, unfamiliar("its counts of mapped memory do not add up")
}

func (w *Watcher) figures() (f Figures, agrees bool) {
	controller := func(offset uint64) uint64 { return w.mem.word(w.vars.controller + offset) }
	f = Figures{
		Live: controller(controllerMarked), LastCollection: w.endOf(w.collections()),
		InUse: controller(controllerInUse), Free: controller(controllerFree), Released: controller(controllerReleased),
		Allocated: controller(controllerAllocated), Percent: int32(controller(controllerPercent)), Limit: int64(controller(controllerLimit)),
	}
	f.Objects = min(f.InUse, f.Allocated-min(f.Allocated, controller(controllerFreed)))
	var workBuffers uint64
	deltaSize := (w.vars.sysStats - w.vars.heapStats - heapStatsTrailer) / heapStatsDeltas
	for i := range uint64(heapStatsDeltas) {
		f.Stacks += w.mem.word(w.vars.heapStats + i*deltaSize + deltaStacks)
		workBuffers += w.mem.word(w.vars.heapStats + i*deltaSize + deltaWorkBuffers)
	}
	stat := func(i uint64) uint64 { return w.mem.word(w.vars.sysStats + i*wordSize) }
	f.Stacks, f.Spans, f.Caches, f.Buckets, f.Collector, f.Other = f.Stacks+stat(0), stat(1), stat(2), stat(3), stat(4)+workBuffers, stat(5)
	f.Mapped = f.InUse + f.Free + f.Released + f.Stacks + f.Spans + f.Caches + f.Buckets + f.Collector + f.Other
	if goal := controller(controllerGoal); goal < math.MaxInt64 && goal+(f.Mapped-f.Released-f.Free-f.Objects) < uint64(f.Limit) {
		f.Goal = goal
	}
	ready, total := controller(controllerMappedReady), f.Mapped-f.Released
	return f, !exceeds(ready, total) && !exceeds(total, ready)
}

// collections counts those that have finished marking.
func (w *Watcher) collections() uint32 { return w.mem.uint32(w.vars.sysStats + statsCollections) }

// endOf returns when one of the last 256 collections ended. They count from 1.
func (w *Watcher) endOf(collection uint32) time.Time {
	if collection == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(w.mem.word(w.vars.sysStats+statsPauseEnds+uint64(collection-1)%statsHistory*wordSize))).UTC()
}
