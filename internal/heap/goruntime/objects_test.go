package goruntime

import (
	"testing"

	"pgregory.net/rapid"
)

func TestEveryAddressMapsToItsSlotAndBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans []span
		next := uint64(0xc000000000)
		for range rapid.IntRange(1, 20).Draw(t, "spans") {
			s := span{
				start: next + rapid.SampledFrom([]uint64{0, pageSize, 1<<arenaShift - pageSize, 1 << 32}).Draw(t, "gap"),
				pages: rapid.Uint32Range(1, 10).Draw(t, "pages"),
			}
			size := uint64(s.pages) * pageSize
			// Some of the runtime's size classes, and a large object.
			s.slotSize = min(size, rapid.SampledFrom([]uint64{8, 24, 48, 112, 576, 1408, 6784, 27264, size}).Draw(t, "size"))
			s.slots = uint32(size / s.slotSize)
			spans, next = append(spans, s), s.start+size
		}
		h := &Heap{}
		if err := h.build(spans, between(spans[0].start, next)); err != nil {
			t.Fatal(err)
		}
		for i := range spans {
			h.addPages(&spans[i], true)
		}
		for _, s := range spans {
			offset := rapid.Uint64Max(uint64(s.pages)*pageSize-1).Draw(t, "offset")
			o, ok := h.Find(s.start + offset)
			if slot := offset / s.slotSize; ok != (slot < uint64(s.slots)) || ok && (h.Addr(o) != s.start+slot*s.slotSize || h.Size(o) != s.slotSize) {
				t.Fatalf("offset %d in %+v gave %d, %t", offset, s, o, ok)
			}
			if ok {
				h.unlink(o)
				if _, ok := h.Find(s.start + offset); ok {
					t.Fatal("an unlinked object was found")
				}
			}
		}
		for _, addr := range []uint64{0, spans[0].start - 1, next, ^uint64(0)} {
			if _, ok := h.Find(addr); ok {
				t.Fatalf("%#x is in no span, but was found", addr)
			}
		}
	})
}
