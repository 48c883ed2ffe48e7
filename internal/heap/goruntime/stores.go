package goruntime

import "github.com/caulk-dev/caulk/internal/evidence"

// A StoreKind is a sort of collection that code adds entries to.
type StoreKind uint64

// The kinds of store.
const (
	StoreMap StoreKind = iota + 1
	StoreSlice
	StoreChannel
	StoreSyncMap
)

// A Store is a call in the program's code that adds to a collection. The rest is read from the
// instructions just before it, and is a clue to which collection, not a proof.
type Store struct {
	// Type is a map's, or that of a slice's elements. It is nil in generic code.
	Type *Type
	// Global is the address of a variable that the code uses, or 0.
	Global uint64

	pc, fields uint64
}

// fieldBit stands for an offset in a set of 64 bits.
func fieldBit(offset uint64) uint64 { return 1 << (offset / wordSize % 64) }

// MayUse reports whether the code may use a field of a struct that starts between two offsets.
func (s Store) MayUse(from, to uint64) bool {
	for offset := from; offset <= to; offset += wordSize {
		if s.fields&fieldBit(offset) != 0 {
			return true
		}
	}
	return false
}

// Stores returns the calls of one kind. The earliest snapshots have none.
func (h *Heap) Stores(wanted StoreKind) (stores []Store) {
	for w := h.snap.Words(tableStores); w.More(); {
		pc, kind, typ, global, fields := w.Next(), StoreKind(w.Next()), w.Next(), w.Next(), w.Next()
		if kind == wanted {
			stores = append(stores, Store{Type: h.types.related(typ), Global: global, pc: pc, fields: fields})
		}
	}
	return stores
}

// StackOf returns the function that makes a store, and then those that it was inlined in.
func (h *Heap) StackOf(s Store) (stack []evidence.Frame) {
	const inlinedCallParent = 8
	f, ok := h.functions.containing(s.pc - 1)
	for pc := s.pc; ok && len(stack) < maxNesting; {
		stack = append(stack, h.functions.callBefore(pc))
		call, tree := f.pcData(pcDataInlining, pc-1), f.funcData(funcDataInlining)
		if ok = call >= 0 && tree != 0; ok {
			pc = f.entry + uint64(h.mem.uint32(tree+uint64(call)*inlinedCallSize+inlinedCallParent)) + 1
		}
	}
	return stack
}
