package goruntime

import (
	"reflect"
	"slices"
)

// Types yields the types that the executable describes. The allocator needs a descriptor, so the
// type of every object is among them, unless reflect made it.
func (h *Heap) Types(yield func(*Type) bool) { h.typesWhere(func(uint64) bool { return true }, yield) }

// Structs yields the structs among Types that hold pointers, and decodes no other.
func (h *Heap) Structs(yield func(*Type) bool) {
	h.typesWhere(func(addr uint64) bool {
		return h.types.kindOf(addr) == reflect.Struct && h.mem.word(addr+typePtrBytes) > 0
	}, yield)
}

func (h *Heap) typesWhere(wanted func(addr uint64) bool, yield func(*Type) bool) {
	for words := h.snap.Words(tableTypes); words.More(); {
		if addr := words.Next(); wanted(addr) {
			if t := h.types.at(addr); t != nil && !yield(t) {
				return
			}
		}
	}
}

// PointerBits has a bit for each of the type's first 64 words that holds a pointer.
func (t *Type) PointerBits() uint64 {
	if mask := t.pointerMask(); len(mask) > 0 {
		return mask[0]
	}
	return 0
}

// PointerBits is Type.PointerBits for an object. It reports false unless the object holds pointers
// and is too small to carry its type.
func (h *Heap) PointerBits(o Object) (uint64, bool) {
	s := h.spanOf(o)
	if s.shape != shapeBitmap {
		return 0, false
	}
	return s.bitmapAt(uint64(o-s.first) * s.slotSize), true
}

// SlotSize returns the size of the slot that the allocator gives a value that holds pointers, or 0
// if the value is large enough to carry its type.
func SlotSize(size uint64) uint64 {
	classes := [...]uint64{8, 16, 24, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, 384, 416, 448, 480, maxBitmapObject}
	if i, _ := slices.BinarySearch(classes[:], size); i < len(classes) {
		return classes[i]
	}
	return 0
}

// LaidOutAs yields the allocated objects that have the size and the pointers of a small type.
func (h *Heap) LaidOutAs(t *Type) func(yield func(Object) bool) {
	size, bits := SlotSize(t.Size), t.PointerBits()
	return func(yield func(Object) bool) {
		for i := range h.spans {
			s := &h.spans[i]
			for slot := uint64(0); s.shape == shapeBitmap && s.slotSize == size && slot < uint64(s.slots); slot++ {
				if o := s.first + Object(slot); !h.isUnlinked(o) && s.bitmapAt(slot*size) == bits && !yield(o) {
					return
				}
			}
		}
	}
}

// HasMethods reports whether an interface type has any, so that its values start with an itab.
func (t *Type) HasMethods() bool { return t.table.mem.word(t.addr+typeFields+wordSize) != 0 }

// InterfaceOf returns the interface type of the itab at addr, or nil if the snapshot has no itab there.
func (h *Heap) InterfaceOf(itab uint64) *Type {
	if _, inHeap := h.slot(itab); !inHeap {
		if inter := h.mem.word(itab); h.types.isStatic(inter) && h.types.kindOf(inter) == reflect.Interface {
			return h.types.at(inter)
		}
	}
	return nil
}

// IsCode reports whether addr lies among the program's functions.
func (h *Heap) IsCode(addr uint64) bool { return h.program.Module.Text.Contains(addr) }
