package goruntime

import (
	"go/version"
	"strings"
	"time"
)

// A Bucket counts the sampled objects of one size and stack.
type Bucket struct {
	Stack []uint64 `json:"stack"`
	Size  int64    `json:"size"`
	// Published is as of the collection before the last, and Pending is what the last one adds.
	Published Tally `json:"published"`
	Pending   Tally `json:"pending,omitzero"`
}

// A Tally counts samples.
type Tally struct {
	Allocated int64 `json:"allocated"`
	Freed     int64 `json:"freed"`
}

// A Publication says which collection a reading's buckets show the heap at.
type Publication struct {
	Time time.Time `json:"time"`
	// Settled reports that the buckets' pending counts are complete, and belong to the profile.
	Settled bool `json:"settled"`
}

const (
	bucketNext = 8
	bucketKind = 16
	bucketSize = 32
	heapBucket = 1
	// After its stack a bucket has the published counts, and a ring of those that wait for a collection.
	bucketRing = 3
	// maxBuckets is many times what a large server has, and ends a list that leads back to itself.
	maxBuckets = 1 << 21
	// sweepDone is sweep.active with nothing left to sweep, and nobody sweeping.
	sweepDone = 1 << 31
)

// readProfile emits the buckets, unless they would show the same collection as last time.
//
// The runtime publishes a collection's counts only when the next one ends, unless runtime.GC forced
// it. They are complete as soon as its sweep is, so they are added here as runtime.GC would.
func (w *Watcher) readProfile() (*Publication, error) {
	w.live.forget()
	last := w.collections()
	settled := w.mem.uint32(w.vars.sweepers) == sweepDone
	shown := func() uint32 {
		if settled || last == 0 {
			return last
		}
		return last - 1
	}
	if shown() <= w.published {
		return nil, nil
	}
	if err := w.emitBuckets(last); err != nil {
		return nil, err
	}
	w.live.forget()
	if w.collections() != last { // The ring has turned, and what was pending has been published.
		settled = false
	}
	if shown() <= w.published {
		return nil, nil
	}
	w.published = shown()
	return &Publication{w.endOf(w.published), settled}, nil
}

func (w *Watcher) emitBuckets(collection uint32) error {
	var b Bucket
	tallySize := tallyWords(w.Version) * wordSize
	at := w.mem.word(w.vars.buckets)
	for left := maxBuckets; at != 0; at, left = w.mem.word(at+bucketNext), left-1 {
		depth := w.mem.word(at + bucketDepth)
		if w.mem.word(at+bucketKind) != heapBucket || depth > 2*maxSampleDepth || left == 0 {
			return unfamiliar("its heap profile leads to something else")
		}
		counts := at + bucketStack + depth*wordSize
		tally := func(i uint32) Tally {
			addr := counts + uint64(i)*tallySize
			return Tally{int64(w.mem.word(addr)), int64(w.mem.word(addr + wordSize))}
		}
		// The first of these is empty but for a moment after a collection.
		due, pending := tally(1+collection%bucketRing), tally(1+(collection+1)%bucketRing)
		b.Published, b.Pending = tally(0), Tally{due.Allocated + pending.Allocated, due.Freed + pending.Freed}
		if b.Published.Allocated+b.Pending.Allocated == 0 {
			continue
		}
		b.Size, b.Stack = int64(w.mem.word(at+bucketSize)), b.Stack[:0]
		for i := range depth {
			pc := w.mem.word(at + bucketStack + i*wordSize)
			// A stack that was cut short may end within an inlined call.
			if f, ok := w.functions.containing(pc - 1); ok && i == depth-1 {
				b.Stack = w.appendCalls(b.Stack, f, pc-1)
			} else {
				b.Stack = append(b.Stack, pc)
			}
		}
		b.Stack = w.describe(b.Stack)
		w.emit(Record{Bucket: &b})
	}
	return nil
}

// tallyWords is the size of a bucket's counts. Until Go 1.27 they had the bytes too.
func tallyWords(goVersion string) uint64 {
	if release, _, _ := strings.Cut(goVersion, " "); version.Compare(release, "go1.27") < 0 {
		return 4
	}
	return 2
}
