package goruntime

import (
	"math/bits"
	"slices"
)

// An Object numbers a slot of the heap, from 0 to Heap.Len: first those that can hold pointers, in order
// of address, and then the others. So a traversal tells a leaf by its number, and reads only a small part of
// each index. Free slots have numbers too, but no pointer leads to one. The tiny allocator's 16-byte blocks
// are one object each.
type Object uint32

// A Pointer is a word that points into an object.
type Pointer struct {
	To Object
	// Offset is where the word lies, from the Addr of the object or root that holds it.
	Offset uint64
	// Value is the word itself. Value - Heap.Addr(To) is how far into the object it points.
	Value uint64
}

// A shape says where a span's objects have their pointers described.
type shape uint8

const (
	shapePlain  shape = iota // they have none
	shapeBitmap              // at the end of the span
	shapeHeader              // by a type in each object's first word
	shapeLarge               // by a type in the span's record
)

// A span is a run of pages with slots of one size. It fills one cache line.
type span struct {
	start, slotSize uint64
	data            []byte
	// layout is the bitmap's offset in data for shapeBitmap, and the type's address for shapeLarge.
	layout uint64
	first  Object
	slots  uint32
	pages  uint32
	shape  shape
	// hasOpaque reports that one of the span's objects is in slotIndex.opaque.
	hasOpaque bool
}

// A brief is what most questions about an object need of its span. Briefs stay in the processor's
// cache when spans do not.
type brief struct {
	// end is the Object after the span's last.
	end Object
	// slotSize is 0 if it does not fit.
	slotSize uint32
}

// A page is all that it takes to turn an address into an Object.
type page struct {
	first Object
	// offset is the page's in its span, and reciprocal divides such offsets by the slot size.
	// Both are 0 for a large object.
	offset, reciprocal uint32
	slots              uint16
	// whole reports that none of the span's slots is unlinked, which spares a cache miss.
	whole bool
}

const (
	pagesPerArena = 1 << (arenaShift - pageShift)
	// hintShift spaces the hints from objects to spans, so that the briefs between two usually share a cache line.
	hintShift = 6
)

// A slotIndex maps addresses to objects and objects to spans, in flat arrays.
type slotIndex struct {
	spans  []span
	briefs []brief
	// firstPlain is the lowest object that can hold no pointers.
	firstPlain Object
	// hints has the span of every 64th object.
	hints []uint32
	// arenas has, for each arena from firstArena on, where its entries start in pages.
	firstArena uint64
	arenas     []uint32
	pages      []page
	// free has a bit for each slot that is not in use. unlinked has those, and the others that no
	// pointer leads to: goroutines' records.
	free, unlinked []uint64
	// opaque objects yield no pointers.
	opaque map[Object]bool
}

func (x *slotIndex) pageOf(addr uint64) *page {
	arena := addr>>arenaShift - x.firstArena
	if arena >= uint64(len(x.arenas)) {
		return &x.pages[0]
	}
	return &x.pages[uint64(x.arenas[arena])+addr>>pageShift%pagesPerArena]
}

func (p *page) slotOf(addr uint64) uint32 {
	return uint32((uint64(p.offset) + addr%pageSize) * uint64(p.reciprocal) >> 32)
}

// slot is Find for free slots too.
func (x *slotIndex) slot(addr uint64) (Object, bool) {
	p := x.pageOf(addr)
	i := p.slotOf(addr)
	return p.first + Object(i), i < uint32(p.slots)
}

func (x *slotIndex) isUnlinked(o Object) bool { return x.unlinked[o/64]>>(o%64)&1 != 0 }

// unlink makes Find pass over an object.
func (x *slotIndex) unlink(o Object) {
	x.unlinked[o/64] |= 1 << (o % 64)
	s := x.spanOf(o)
	for i := range uint64(s.pages) {
		x.pageOf(s.start + i*pageSize).whole = false
	}
}

func (x *slotIndex) spanIndex(o Object) uint32 {
	i := x.hints[o>>hintShift]
	for x.briefs[i].end <= o {
		i++
	}
	return i
}

func (x *slotIndex) spanOf(o Object) *span { return &x.spans[x.spanIndex(o)] }

// Len is one more than the highest Object.
func (h *Heap) Len() int { return int(h.briefs[len(h.briefs)-1].end) }

// Size is the size of the object's slot, as the runtime counts it. It takes constant time.
func (h *Heap) Size(o Object) uint64 {
	i := h.spanIndex(o)
	if size := h.briefs[i].slotSize; size != 0 {
		return uint64(size)
	}
	return h.spans[i].slotSize
}

// Addr is the address of the object's value, which follows its malloc header if it has one.
func (h *Heap) Addr(o Object) uint64 {
	s := h.spanOf(o)
	addr := s.start + uint64(o-s.first)*s.slotSize
	if s.shape == shapeHeader {
		addr += mallocHeader
	}
	return addr
}

// End is the first address after the object's slot.
func (h *Heap) End(o Object) uint64 {
	s := h.spanOf(o)
	return s.start + uint64(o-s.first+1)*s.slotSize
}

// Find returns the allocated object that addr points into. It passes over goroutines' records,
// which only their own roots lead to: a channel does not keep the goroutines that wait on it.
func (h *Heap) Find(addr uint64) (Object, bool) {
	p := h.pageOf(addr)
	i := p.slotOf(addr)
	o := p.first + Object(i)
	return o, i < uint32(p.slots) && (p.whole || !h.isUnlinked(o))
}

// HasPointers reports whether the object can hold pointers. The contents of the others are not captured.
func (h *Heap) HasPointers(o Object) bool { return o < h.firstPlain }

// Word reads 8 bytes of a global, a stack or an object that can hold pointers.
func (h *Heap) Word(addr uint64) (uint64, bool) {
	var b []byte
	if o, ok := h.slot(addr); !ok {
		b = h.snap.Bytes(addr, wordSize)
	} else if s := h.spanOf(o); s.shape != shapePlain {
		b = s.data[addr-s.start:]
	}
	if len(b) < wordSize {
		return 0, false
	}
	return wordAt(b, 0), true
}

// AppendTargets appends the object that each of o's pointers leads to, in order of offset, repeats
// and o itself included. A free slot has none. It is the fast way to traverse, and allocates only
// to grow dst.
func (h *Heap) AppendTargets(dst []Object, o Object) []Object {
	if o >= h.firstPlain || h.free[o/64]>>(o%64)&1 != 0 {
		return dst
	}
	s := h.spanOf(o)
	if s.shape != shapeBitmap || s.hasOpaque {
		return h.appendTargetsSlowly(dst, s, o)
	}
	offset := uint64(o-s.first) * s.slotSize
	value := s.data[offset:]
	for mask := s.bitmapAt(offset); mask != 0; mask &= mask - 1 {
		// This is Find, which is too large for the compiler to inline.
		addr := wordAt(value, uint64(bits.TrailingZeros64(mask))*wordSize)
		p := h.pageOf(addr)
		i := p.slotOf(addr)
		if to := p.first + Object(i); i < uint32(p.slots) && (p.whole || !h.isUnlinked(to)) {
			dst = append(dst, to)
		}
	}
	return dst
}

// Warm loads what AppendTargets needs for a few hundred objects, in short loops whose cache misses
// overlap. It passes over numbers that are no object's, and returns nothing of use.
//
//go:noinline
func (h *Heap) Warm(objects []Object) (loaded byte) {
	var wanted [256]struct {
		object Object
		span   *span
	}
	n := 0
	for _, o := range objects[:min(len(objects), len(wanted))] {
		if o < h.firstPlain {
			wanted[n].object, wanted[n].span, n = o, h.spanOf(o), n+1
		}
	}
	for _, w := range wanted[:n] {
		loaded |= byte(w.span.first) | byte(h.free[w.object/64])
	}
	for _, w := range wanted[:n] {
		if s := w.span; s.shape == shapeBitmap {
			offset := uint64(w.object-s.first) * s.slotSize
			// A copied span need not start a cache line, so even a small object may lie in two.
			loaded |= s.data[offset] | s.data[offset+s.slotSize-1] | s.data[s.layout+offset/wordSize/8]
		}
	}
	return loaded
}

func (h *Heap) appendTargetsSlowly(dst []Object, s *span, o Object) []Object {
	dst = slices.Grow(dst, int(s.slotSize/wordSize)) // at once, since a large array would leave several times its size in garbage
	h.eachPointerWord(s, o, func(_, value uint64) {
		if to, ok := h.Find(value); ok {
			dst = append(dst, to)
		}
	})
	return dst
}

// AppendPointers is AppendTargets with the offsets and values.
func (h *Heap) AppendPointers(dst []Pointer, o Object) []Pointer {
	h.eachPointerWord(h.spanOf(o), o, func(offset, value uint64) {
		if to, ok := h.Find(value); ok {
			dst = append(dst, Pointer{to, offset, value})
		}
	})
	return dst
}

// bitmapAt returns a bit for each pointer word of the slot at an offset in the span.
func (s *span) bitmapAt(offset uint64) uint64 {
	bit, words := offset/wordSize, s.slotSize/wordSize
	at, shift := s.layout+bit/64*wordSize, bit%64
	mask := wordAt(s.data, at) >> shift
	if shift+words > 64 {
		mask |= wordAt(s.data, at+wordSize) << (64 - shift)
	}
	return mask & (1<<words - 1)
}

// headerType is nil for an object that is still being allocated.
func (h *Heap) headerType(s *span, slot uint64) *Type {
	var addr uint64
	switch s.shape {
	case shapeHeader:
		addr = wordAt(s.data, slot*s.slotSize)
	case shapeLarge:
		addr = s.layout
	}
	if addr == 0 {
		return nil
	}
	if t := h.types.at(addr); t != nil && t.PtrBytes > 0 && t.PtrBytes <= s.slotSize {
		return t
	}
	return nil
}

// eachPointerWord visits the words of o that hold pointers and are not nil.
func (h *Heap) eachPointerWord(s *span, o Object, visit func(offset, value uint64)) {
	if s.shape == shapePlain || s.hasOpaque && h.opaque[o] {
		return
	}
	slot := uint64(o - s.first)
	value := s.data[slot*s.slotSize:][:s.slotSize]
	if s.shape == shapeBitmap {
		visitMasked(value, 0, s.bitmapAt(slot*s.slotSize), visit)
		return
	}
	t := h.headerType(s, slot)
	if t == nil {
		return
	}
	if s.shape == shapeHeader {
		value = value[mallocHeader:]
	}
	masks := t.pointerMask()
	for element := uint64(0); element < uint64(len(value)); element += t.Size {
		for i, mask := range masks {
			visitMasked(value, element+uint64(i)*64*wordSize, mask, visit)
		}
	}
}

func visitMasked(value []byte, from, mask uint64, visit func(offset, value uint64)) {
	for ; mask != 0; mask &= mask - 1 {
		offset := from + uint64(bits.TrailingZeros64(mask))*wordSize
		if offset+wordSize > uint64(len(value)) {
			return
		}
		if word := wordAt(value, offset); word != 0 {
			visit(offset, word)
		}
	}
}
