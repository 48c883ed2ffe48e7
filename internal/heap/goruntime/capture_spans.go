package goruntime

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A spanRecord is the useful part of a runtime.mspan.
type spanRecord struct {
	start, pages, slotSize, largeType uint64
	slots, freeIndex, inUse           uint16
	class                             uint8
}

func (s *spanRecord) hasPointers() bool { return s.class&1 == 0 }
func (s *spanRecord) large() bool       { return s.class>>1 == 0 }

func (s *spanRecord) memory() snapshot.Range {
	return snapshot.Range{Addr: s.start, Len: s.pages * pageSize}
}

// bitWords is how many words of allocation bits follow the record.
func (s *spanRecord) bitWords() uint64 { return (uint64(s.slots) + 63) / 64 }

func (s *spanRecord) record(r *recorder) {
	counts := uint64(s.slots) | uint64(s.freeIndex)<<16 | uint64(s.inUse)<<32 | uint64(s.class)<<48
	r.words(tableSpans, s.start, s.pages, s.slotSize, s.largeType, counts)
}

func readSpanRecord(w *snapshot.Words) spanRecord {
	s := spanRecord{start: w.Next(), pages: w.Next(), slotSize: w.Next(), largeType: w.Next()}
	counts := w.Next()
	s.slots, s.freeIndex, s.inUse, s.class = uint16(counts), uint16(counts>>16), uint16(counts>>32), uint8(counts>>48)
	return s
}

// freeSlots turns the span's allocation bits into a bit for each free slot, in place. A slot is in
// use if it is below the free index or the last sweep found it marked. The result disagrees with
// the runtime's count where a thread was allocating or sweeping.
func (s *spanRecord) freeSlots(allocBits []uint64) (agrees bool) {
	below := func(limit uint16, word int) uint64 { return 1<<max(0, int(limit)-64*word) - 1 }
	free := 0
	for i, allocated := range allocBits {
		allocBits[i] = ^allocated & below(s.slots, i) &^ below(s.freeIndex, i)
		free += bits.OnesCount64(allocBits[i])
	}
	return int(s.slots)-free == int(s.inUse)
}

// appendUnused appends the free slots and the gap after the last slot. They hold whatever was
// there before, which may be the contents of strings. It overwrites allocBits.
func (s *spanRecord) appendUnused(unused []snapshot.Range, allocBits []uint64) []snapshot.Range {
	if s.inUse < s.slots && s.freeSlots(allocBits) {
		for i, free := range allocBits {
			for free != 0 {
				first := bits.TrailingZeros64(free)
				run := bits.TrailingZeros64(^(free >> first))
				unused = append(unused, snapshot.Range{Addr: s.start + uint64(64*i+first)*s.slotSize, Len: uint64(run) * s.slotSize})
				free &^= 1<<(first+run) - 1
			}
		}
	}
	end := s.memory().End()
	if s.slotSize <= maxBitmapObject {
		end -= maskBytes(s.memory().Len) + inlineMarkBytes
	}
	return append(unused, between(s.start+uint64(s.slots)*s.slotSize, end))
}

// A liveSpan is a span in use, with the addresses of what hangs off it.
type liveSpan struct {
	spanRecord
	allocBits, specials uint64
}

// spanBatch spans are read before their memory is handed to the sink, so that the copying overlaps
// the reading, and the capture's memory does not grow with the heap.
const spanBatch = 2048

// eachSpanBatch calls visit with the spans in use until it returns false. It reports whether all could be read.
func (t *target) eachSpanBatch(visit func([]liveSpan) bool) bool {
	l, all := &t.Layout.Span, t.mem.slice(t.Anchors.Spans)
	batch := make([]liveSpan, 0, spanBatch)
	pointers := make([]byte, spanBatch*wordSize)
	for done := uint64(0); done < all.Len; done += spanBatch {
		n := min(spanBatch, all.Len-done) * wordSize
		if copy(pointers, t.mem.Bytes(all.Addr+done*wordSize, n)) == 0 {
			return false
		}
		batch = batch[:0]
		for i := uint64(0); i < n; i += wordSize {
			addr := wordAt(pointers, i)
			if addr == 0 { // the runtime was adding it
				continue
			}
			b := t.mem.Bytes(addr, l.Size)
			if b == nil {
				return false
			}
			if b[l.State] == spanInUse {
				batch = append(batch, liveSpan{spanRecord{
					start: wordAt(b, l.Start), pages: wordAt(b, l.Pages), slotSize: wordAt(b, l.SlotSize), largeType: wordAt(b, l.Type),
					slots: binary.LittleEndian.Uint16(b[l.Slots:]), freeIndex: binary.LittleEndian.Uint16(b[l.FreeIndex:]),
					inUse: binary.LittleEndian.Uint16(b[l.InUse:]), class: b[l.Class],
				}, wordAt(b, l.AllocBits), wordAt(b, l.Specials)})
			}
		}
		if !visit(batch) {
			break
		}
	}
	return true
}

// estimate reads the running process, so it is only roughly how much a capture will copy.
func (t *target) estimate() uint64 {
	const usualStack = 1 << 10
	total := t.Module.Data.Len + t.Module.BSS.Len + t.mem.slice(t.Anchors.Goroutines).Len*usualStack
	t.eachSpanBatch(func(batch []liveSpan) bool {
		for i := range batch {
			if batch[i].hasPointers() {
				total += batch[i].memory().Len
			}
		}
		return true
	})
	return total
}

func (t *target) recordSpans(r *recorder) error {
	var ranges, unused []snapshot.Range
	var allocBits []uint64
	buckets := map[uint64]bool{}
	complete := true
	listed := t.eachSpanBatch(func(batch []liveSpan) bool {
		ranges, unused = ranges[:0], unused[:0]
		for i := range batch {
			s := &batch[i]
			raw := t.mem.Bytes(s.allocBits, s.bitWords()*wordSize)
			complete = complete && raw != nil
			for allocBits = allocBits[:0]; len(raw) > 0; raw = raw[wordSize:] {
				allocBits = append(allocBits, wordAt(raw, 0))
			}
			s.record(r)
			r.words(tableSpans, allocBits...)
			t.recordSpecials(r, s, buckets)
			if s.hasPointers() {
				ranges, unused = append(ranges, s.memory()), s.appendUnused(unused, allocBits)
			}
			if s.hasPointers() && s.large() && t.types.isUnrolled(s.largeType) {
				ranges = append(ranges, snapshot.Range{Addr: s.largeType, Len: typeSize}, t.types.unrolledMask(s.largeType))
			}
		}
		r.copy(ranges, unused...)
		return complete && r.err == nil
	})
	if !listed || !complete {
		return unfamiliar("its list of spans leads to memory that it does not have")
	}
	return nil
}

// recordSpecials follows a list whose length only --max-pause bounds: an object can have any number of cleanups.
func (t *target) recordSpecials(r *recorder, s *liveSpan, buckets map[uint64]bool) {
	offsetMask, kindAt, payloadAt := uint64(math.MaxUint64), uint64(specialKind), uint64(specialPayload)
	if t.release.shortSpecials {
		offsetMask, kindAt, payloadAt = math.MaxUint16, shortSpecialKind, shortSpecialPayload
	}
	for at := s.specials; at != 0 && r.err == nil; at = t.mem.word(at) {
		object, payload := s.start+t.mem.word(at+specialOffset)&offsetMask, t.mem.word(at+payloadAt)
		switch t.mem.byte(at + kindAt) {
		case 0: // which stands for the kinds that the release lacks
		case t.release.profile:
			r.words(tableSpecials, uint64(roleSample), object, payload, 0)
			if !buckets[payload] {
				buckets[payload] = true
				t.recordBucket(r, payload)
			}
		case t.release.finalizer:
			r.words(tableSpecials, uint64(roleFinalizer), object, payload, 0)
		case t.release.weakHandle:
			r.words(tableSpecials, uint64(roleWeakHandle), object, payload, 0)
		case t.release.cleanup:
			t.recordCleanup(r, object, at+payloadAt)
		}
	}
}

func (t *target) recordCleanup(r *recorder, object, cleanup uint64) {
	if t.release.cleanupWords == 1 {
		r.words(tableSpecials, uint64(roleCleanup), object, t.mem.word(cleanup), 0)
	} else {
		r.words(tableSpecials, uint64(roleCleanup), object, t.mem.word(cleanup+wordSize), t.mem.word(cleanup+2*wordSize))
	}
}

// maxSampleDepth is the most that GODEBUG=profstackdepth allows.
const maxSampleDepth = 1024

func (t *target) recordBucket(r *recorder, bucket uint64) {
	depth := min(t.mem.word(bucket+bucketDepth), maxSampleDepth)
	r.words(tableBuckets, bucket, depth)
	for i := range depth {
		r.words(tableBuckets, t.mem.word(bucket+bucketStack+i*wordSize))
	}
}

// recordDue records the finalizers and cleanups that wait to run. They pile up behind one that blocks.
func (t *target) recordDue(r *recorder) {
	seen := map[uint64]bool{0: true}
	for _, list := range t.Anchors.Finalizers {
		for block := t.mem.word(list); !seen[block]; block = t.mem.word(block) {
			seen[block] = true
			count := min(uint64(t.mem.uint32(block+finalizerBlockCount)), (finalizerBlockSize-finalizerBlockEntries)/finalizerSize)
			for i := range count {
				entry := block + finalizerBlockEntries + i*finalizerSize
				r.words(tableSpecials, uint64(roleDueFinalizer), 0, t.mem.word(entry), t.mem.word(entry+wordSize))
			}
		}
	}
	size := t.release.cleanupWords * wordSize
	for block := t.mem.word(t.Anchors.Cleanups); !seen[block]; block = t.mem.word(block + cleanupBlockLink) {
		seen[block] = true
		for i := range min(uint64(t.mem.uint32(block+cleanupBlockCount)), (cleanupBlockSize-cleanupBlockEntries)/size) {
			t.recordCleanup(r, 0, block+cleanupBlockEntries+i*size)
		}
	}
}
