package goruntime

import (
	"slices"
	"strings"
)

// storeWindow is how many bytes of code before a call are searched for its arguments.
const storeWindow = 96

// storeKindOf says what a function adds an entry to, or returns 0.
func storeKindOf(function string) StoreKind {
	method := function[strings.LastIndex(function, ".")+1:]
	switch {
	case strings.HasPrefix(function, "runtime.mapassign"):
		return StoreMap
	case strings.HasPrefix(function, "runtime.growslice"):
		return StoreSlice
	case function == "runtime.chansend1" || function == "runtime.selectnbsend":
		return StoreChannel
	case strings.HasPrefix(function, "sync.(*Map).") || strings.HasPrefix(function, "internal/sync.(*HashTrieMap["):
		if method == "Store" || method == "Swap" || method == "LoadOrStore" {
			return StoreSyncMap
		}
	}
	return 0
}

// recordStores notes each call that adds to a collection, with what the code near it tells of which.
func (t *target) recordStores(r *recorder) {
	kinds := map[uint64]StoreKind{}
	for f := range t.functions.all {
		if kind := storeKindOf(f.name()); kind != 0 {
			kinds[f.entry] = kind
		}
	}
	var references []reference
	for f := range t.functions.all {
		code := f.code()
		t.arch.eachCall(code, f.entry, func(end int, callee uint64) {
			kind := kinds[callee]
			if kind == 0 || kinds[f.entry] != 0 {
				return
			}
			start := max(0, end-storeWindow)
			var typ, global uint64
			references = t.arch.appendReferences(references[:0], code[start:end], f.entry+uint64(start))
			for _, ref := range references {
				if t.Module.holdsGlobal(ref.addr) {
					global = ref.addr
				} else if ref.kind == accessAddress && t.isDescriptor(ref.addr) {
					typ = ref.addr
				}
			}
			if kind != StoreMap && kind != StoreSlice {
				typ = 0
			}
			r.words(tableStores, f.entry+uint64(end), uint64(kind), typ, global, t.arch.fieldsUsed(code[start:end]))
		})
	}
}

func (t *target) isDescriptor(addr uint64) bool {
	_, found := slices.BinarySearch(t.descriptors, addr)
	return found
}
