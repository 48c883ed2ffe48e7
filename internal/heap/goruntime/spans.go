package goruntime

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A listedSpan is where a span's record is in its table.
type listedSpan struct {
	snapshot.Range
	index int
	plain bool
}

// decodeSpans numbers the slots. It reads the table twice, so as not to hold it.
func (h *Heap) decodeSpans() error {
	var order []listedSpan
	for w := h.snap.Words(tableSpans); w.More(); {
		record := readSpanRecord(w)
		for range record.bitWords() {
			w.Next()
		}
		order = append(order, listedSpan{record.memory(), len(order), !record.hasPointers()})
	}
	if len(order) == 0 {
		return unfamiliar("it has no spans")
	}
	slices.SortFunc(order, func(a, b listedSpan) int { return cmp.Compare(a.Addr, b.Addr) })
	for i, listed := range order[1:] {
		if listed.Addr < order[i].End() {
			return unfamiliar("two spans overlap at %#x", listed.Addr)
		}
	}
	rank, next := make([]uint32, len(order)), uint32(0)
	for _, plain := range [...]bool{false, true} {
		for _, listed := range order {
			if listed.plain == plain {
				rank[listed.index], next = next, next+1
			}
		}
	}

	spans := make([]span, len(order))
	w := h.snap.Words(tableSpans)
	for _, i := range rank {
		record := readSpanRecord(w)
		for range record.bitWords() {
			w.Next()
		}
		var err error
		if spans[i], err = h.newSpan(&record); err != nil {
			return err
		}
	}
	if err := h.build(spans, between(order[0].Addr, order[len(order)-1].End())); err != nil {
		return err
	}
	return h.markFree(rank)
}

// largestSmallSpan is above the runtime's, which is 10 pages.
const largestSmallSpan = 16

// newSpan checks the record against the layout that the decoding assumes. The count of slots gives
// away a wrong idea of what lies at the end of the span.
func (h *Heap) newSpan(r *spanRecord) (span, error) {
	memory := r.memory()
	if r.pages == 0 || r.pages > math.MaxUint32 || r.start == 0 || r.start%pageSize != 0 || (r.start|memory.End())>>addressBits != 0 ||
		r.slotSize == 0 || r.slotSize%wordSize != 0 || r.slotSize > memory.Len || !r.large() && r.pages > largestSmallSpan {
		return span{}, unfamiliar("the span at %#x has %d pages of %d-byte slots", r.start, r.pages, r.slotSize)
	}
	s := span{start: r.start, slotSize: r.slotSize, slots: uint32(r.slots), pages: uint32(r.pages)}
	room := memory.Len
	if h.GreenTea && r.slotSize >= minInlineMarked && r.slotSize <= maxBitmapObject {
		room -= inlineMarkBytes
	}
	switch {
	case !r.hasPointers():
	case r.large():
		s.shape, s.layout = shapeLarge, r.largeType
	case r.slotSize > maxBitmapObject:
		s.shape = shapeHeader
	default:
		room -= maskBytes(memory.Len)
		s.shape, s.layout = shapeBitmap, room
	}
	if want := room / r.slotSize; uint64(r.slots) != want || r.large() && want != 1 {
		return span{}, unfamiliar("a span of %d-byte objects has %d slots, not %d", r.slotSize, r.slots, want)
	}
	if s.shape != shapePlain {
		if s.data = h.snap.Bytes(memory.Addr, memory.Len); s.data == nil {
			return span{}, errTables
		}
	}
	return s, nil
}

// build indexes spans that lie within bounds, and of which the plain ones come last.
func (x *slotIndex) build(spans []span, bounds snapshot.Range) error {
	x.spans, x.briefs = spans, make([]brief, len(spans))
	var slots uint64
	for i := range spans {
		s := &spans[i]
		s.first = Object(slots)
		if slots += uint64(s.slots); s.shape != shapePlain {
			x.firstPlain = Object(slots)
		}
		x.briefs[i] = brief{end: Object(slots)}
		if s.slotSize <= math.MaxUint32 {
			x.briefs[i].slotSize = uint32(s.slotSize)
		}
	}
	if slots > math.MaxInt32 {
		return errors.New("its heap has more than two billion objects, which is more than caulk can number; capture it when it is smaller")
	}
	x.unlinked = make([]uint64, slots/64+2)
	x.hints = make([]uint32, 0, slots>>hintShift+1)
	for i, b := range x.briefs {
		for uint64(len(x.hints))<<hintShift < uint64(b.end) {
			x.hints = append(x.hints, uint32(i))
		}
	}

	// The first arena's worth of pages stays empty, for the addresses that are in no arena.
	x.firstArena = bounds.Addr >> arenaShift
	x.arenas = make([]uint32, (bounds.End()-1)>>arenaShift-x.firstArena+1)
	used := uint32(pagesPerArena)
	for i := range spans {
		s := &spans[i]
		for arena := s.start >> arenaShift; arena <= (s.start+uint64(s.pages)*pageSize-1)>>arenaShift; arena++ {
			if x.arenas[arena-x.firstArena] == 0 {
				x.arenas[arena-x.firstArena], used = used, used+pagesPerArena
			}
		}
	}
	x.pages = make([]page, used)
	return nil
}

// addPages makes a span's objects findable.
func (x *slotIndex) addPages(s *span, whole bool) {
	p := page{first: s.first, slots: uint16(s.slots), whole: whole}
	for i := range uint64(s.pages) {
		if s.slotSize < uint64(s.pages)*pageSize {
			p.offset, p.reciprocal = uint32(i*pageSize), math.MaxUint32/uint32(s.slotSize)+1
		}
		*x.pageOf(s.start + i*pageSize) = p
	}
}

// markFree compares each span's bits with the runtime's count of its objects. They differ only
// where a thread was allocating or sweeping, and there every slot is taken to be in use.
func (h *Heap) markFree(rank []uint32) error {
	var free []uint64
	torn := 0
	w := h.snap.Words(tableSpans)
	for _, i := range rank {
		record, s := readSpanRecord(w), &h.spans[i]
		for free = free[:0]; uint64(len(free)) < record.bitWords(); {
			free = append(free, w.Next())
		}
		if !record.freeSlots(free) {
			torn++
			free = free[:0]
		}
		h.addPages(s, record.inUse == record.slots)
		for j, mask := range free {
			word, shift := int(s.first/64)+j, s.first%64
			h.unlinked[word] |= mask << shift
			h.unlinked[word+1] |= mask >> (64 - shift)
		}
		h.AllocatedObjects += uint64(record.inUse)
		h.AllocatedBytes += uint64(record.inUse) * s.slotSize
	}
	h.free = slices.Clone(h.unlinked)
	if uint64(torn) > h.busyThreads() {
		return unfamiliar("in %d of %d spans the objects found differ from the runtime's count", torn, len(rank))
	}
	return nil
}
