package holders

import (
	"iter"
	"reflect"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// An entry is where a collection has one of its elements.
type entry struct {
	// key is 0 in a collection that has none.
	key, value uint64
	// tag is the part of its key's hash that a map keeps beside the slot.
	tag uint8
}

// contents are those of a collection. The types are nil where they are unknown, and entries is nil
// unless the snapshot has them, which it does if they can hold pointers.
type contents struct {
	key, value *goruntime.Type
	entries    iter.Seq[entry]
}

// count returns the number of entries of a collection, or 0 if it is unknown.
func (r reader) count(v view) uint64 {
	switch v.role {
	case asMap, asChannel:
		return r.word(v.addr)
	case asTrie:
		var n uint64
		for range r.trieEntries(v.addr) {
			n++
		}
		return n
	}
	return v.length
}

func (r reader) contents(v view) (c contents) {
	switch {
	case v.role == asTrie:
		empty := r.heap.TypeNamed(emptyInterface)
		return contents{empty, empty, r.trieEntries(v.addr)}
	case v.layout == nil || v.layout.Size == 0:
		return c
	case v.role == asMap:
		return r.mapContents(v)
	case v.role == asArray:
		c = contents{value: v.layout, entries: r.ring(v.addr, 0, v.length, v.length, v.layout.Size)}
	case v.role == asChannel:
		hchan := r.heap.TypeNamed("runtime.hchan")
		buffer, _ := offsetOf(hchan, "buf")
		next, _ := offsetOf(hchan, "recvx")
		c = contents{value: v.layout, entries: r.ring(r.word(v.addr+buffer), r.word(v.addr+next), r.count(v), r.word(v.addr+wordSize), v.layout.Size)}
	}
	if v.layout.PtrBytes == 0 {
		c.entries = nil
	}
	return c
}

// ring yields count elements of an array, from first on and round its end.
func (r reader) ring(array, first, count, capacity, size uint64) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		o, ok := r.heap.Find(array)
		if !ok || capacity > r.roomAt(o, array)/size {
			return
		}
		for i := range min(count, capacity) {
			if !yield(entry{value: array + (first+i)%capacity*size}) {
				return
			}
		}
	}
}

func (r reader) mapContents(v view) contents {
	keys, values, ok := columns(v.layout)
	if !ok {
		return contents{}
	}
	c := contents{key: keys.t, value: values.t}
	if v.layout.PtrBytes == 0 {
		return c
	}
	isSyncMap := mapNameOf(v.layout) == oldSyncMap
	if isSyncMap {
		c.value = c.key
	}
	c.entries = func(yield func(entry) bool) {
		r.eachGroup(v, func(group uint64) bool {
			controls := r.word(group)
			for i := range uint64(mapGroupSlots) {
				e := entry{group + keys.offset + i*keys.stride, group + values.offset + i*values.stride, uint8(controls >> (8 * i))}
				if !r.isFull(e.tag) {
					continue
				}
				if isSyncMap {
					// A deleted entry stays for a while, and points to no value.
					if e.value = r.word(r.word(e.value)); r.word(e.value) == 0 {
						continue
					}
				}
				if !yield(e) {
					return false
				}
			}
			return true
		})
	}
	return c
}

// elementTypes names the keys and values of a collection, or gives "" for what is unknown.
func (r reader) elementTypes(v view) (key, value string) {
	c := r.contents(v)
	if v.role == asMap && c.key != nil && v.name != syncMap {
		c.key, c.value = column{t: c.key}.declared(v.layout), column{t: c.value}.declared(v.layout)
	}
	return r.sharedType(c.key, c.entries, func(e entry) uint64 { return e.key }),
		r.sharedType(c.value, c.entries, func(e entry) uint64 { return e.value })
}

// sharedType looks through an interface, if all the entries have one type in it.
func (r reader) sharedType(declared *goruntime.Type, entries iter.Seq[entry], addr func(entry) uint64) string {
	if declared == nil {
		return ""
	}
	if declared.Kind != reflect.Interface || entries == nil {
		return declared.Name
	}
	shared, header := declared, uint64(0)
	for e := range entries {
		switch word := r.word(addr(e)); {
		case word == header || word == 0:
		case header != 0:
			return declared.Name
		default:
			header, shared = word, r.heap.DynamicType(declared, addr(e))
		}
	}
	if shared == nil {
		return declared.Name
	}
	return shared.Name
}

// lost counts the entries of an earlier collection that a later one lacks, if the snapshots tell.
//
// Keys' text is not captured, so an entry is known by the words of its key, or of its value if it
// has no key. Assigning to a key replaces those words, so one that is still in its slot has stayed too.
func lost(earlier, later reader, was, is view) (n uint64, known bool) {
	before, now := earlier.contents(was), later.contents(is)
	if before.entries == nil || now.entries == nil {
		return 0, false
	}
	// Entries may be equal, as in a slice of one pointer many times over.
	words, slots := map[uint64]int{}, map[entry]bool{}
	for e := range now.entries {
		words[later.fingerprint(now, e)]++
		if e.key != 0 {
			slots[e] = true
		}
	}
	for e := range before.entries {
		if mark := earlier.fingerprint(before, e); words[mark] > 0 {
			words[mark]--
		} else if !slots[e] || is.role == asTrie { // a trie has no slots, and its entries' addresses are reused
			n++
		}
	}
	return n, true
}

// fingerprint mixes the words that identify an entry. It is never shown.
func (r reader) fingerprint(c contents, e entry) uint64 {
	const multiplier = 0x9e3779b97f4a7c15 // odd, and so loses no bits
	addr, t := e.key, c.key
	if addr == 0 {
		addr, t = e.value, c.value
	}
	// The tag tells apart most keys whose text was given the address of an earlier one's.
	sum := uint64(e.tag)
	for at := uint64(0); t != nil && at < t.Size; at += wordSize {
		word := r.word(addr + at)
		if rest := t.Size - at; rest < wordSize {
			word &= 1<<(8*rest) - 1
		}
		sum = (sum ^ sum>>32 ^ word) * multiplier
	}
	return sum
}
