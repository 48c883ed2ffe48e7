package holders

import (
	"reflect"
	"strings"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// This file has the insides of maps. A group is eight slots: a Swiss table's, or a bucket until Go 1.24.

const (
	mapHeaderSize = 48
	mapGroupSlots = 8
	// mapIndirectSize is the size above which a slot holds a pointer to its key or value.
	mapIndirectSize = 128

	// internal/runtime/maps.Map, and its table.
	mapDirectoryAt   = 16
	mapDirectoryLen  = 24
	mapDepthAt       = 32
	mapTableSize     = 32
	mapTableGroups   = 16
	mapTableMask     = 24
	mapLevelsToGroup = 3
	mapSlotEmpty     = 0x80
	mapPointers      = 1 << (mapDirectoryAt / wordSize)

	// runtime.hmap.
	bucketFlagsAt  = 8
	bucketLogAt    = 9
	bucketsAt      = 16
	oldBucketsAt   = 24
	bucketExtraAt  = 40
	bucketSameSize = 8
	bucketSlotFull = 5
	bucketPointers = 1<<(bucketsAt/wordSize) | 1<<(oldBucketsAt/wordSize) | 1<<(bucketExtraAt/wordSize)

	// oldSyncMap is the map in a sync.Map until Go 1.24.
	oldSyncMap = "map[interface {}]*sync.entry"
)

func (r reader) isMapHeader(o goruntime.Object) bool {
	want := uint64(mapPointers)
	if r.heap.BucketMaps {
		want = bucketPointers
	}
	bits, _ := r.heap.PointerBits(o)
	return bits == want && r.heap.Size(o) == mapHeaderSize
}

// mapGroups reports whether an object is laid out as a map, and returns one of its arrays of groups.
func (r reader) mapGroups(o goruntime.Object) (goruntime.Object, bool) {
	addr := r.heap.Addr(o)
	first, ok := r.heap.Find(r.word(addr + mapDirectoryAt))
	if !ok || !r.isMapHeader(o) {
		return 0, false
	}
	if r.heap.BucketMaps {
		// The random seed tells a map from a struct of small numbers.
		log := r.byte(addr + bucketLogAt)
		return first, r.word(addr+wordSize)>>32 != 0 && r.heap.Size(first)>>log >= 2*wordSize && r.word(addr)>>log <= 2*mapGroupSlots
	}
	tables, depth := r.word(addr+mapDirectoryLen), r.byte(addr+mapDepthAt)
	if tables == 0 {
		// A small map is one group.
		return first, r.word(addr) <= mapGroupSlots && depth == 0 && r.word(addr+wordSize)>>32 != 0
	}
	table, ok := r.pointee(r.word(addr+mapDirectoryAt), mapTableSize)
	if !ok || tables != 1<<depth {
		return 0, false
	}
	return r.heap.Find(r.word(r.heap.Addr(table) + mapTableGroups))
}

// mapLevels is the number of pointers from the map at addr to its groups.
func (r reader) mapLevels(addr uint64) int {
	if r.heap.BucketMaps || r.word(addr+mapDirectoryLen) == 0 {
		return 1
	}
	return mapLevelsToGroup
}

// mapView sees the map at addr, whose groups have a type that may be nil.
func (r reader) mapView(name string, group *goruntime.Type, addr uint64) view {
	if name == oldSyncMap {
		name = syncMap
	}
	return view{role: asMap, name: name, layout: group, addr: addr, levels: r.mapLevels(addr)}
}

// mapNameOf returns the name of the map type that has this type of group, or "".
func mapNameOf(group *goruntime.Type) string {
	if group != nil {
		for _, prefix := range []string{"map.group[", "map.bucket["} {
			if rest, ok := strings.CutPrefix(group.Name, prefix); ok {
				return "map[" + rest
			}
		}
	}
	return ""
}

// isMapInside reports whether an object is a table or the groups of a map that has outgrown its first group.
func (r reader) isMapInside(o goruntime.Object) bool {
	if r.heap.Size(o) == mapTableSize && !r.heap.BucketMaps {
		if bits, _ := r.heap.PointerBits(o); bits == 1<<(mapTableGroups/wordSize) {
			o, _ = r.heap.Find(r.word(r.heap.Addr(o) + mapTableGroups))
		}
	}
	group := r.heap.TypeOf(o)
	return !r.heap.BucketMaps && mapNameOf(group) != "" && r.heap.Size(o) >= 2*group.Size
}

// A column is where a group has its keys or its values.
type column struct {
	t              *goruntime.Type
	offset, stride uint64
}

// columns finds the keys and values in a group, which has either one array of pairs or two arrays.
func columns(group *goruntime.Type) (keys, values column, ok bool) {
	var found []column
	for _, f := range group.Fields() {
		if f.Offset == 0 || f.Type.Kind != reflect.Array || f.Type.Elem() == nil {
			continue
		}
		slot := f.Type.Elem()
		if f.Name != "slots" {
			found = append(found, column{slot, f.Offset, slot.Size})
			continue
		}
		for _, part := range slot.Fields() {
			found = append(found, column{part.Type, f.Offset + part.Offset, slot.Size})
		}
	}
	if len(found) != 2 {
		return keys, values, false
	}
	return found[0], found[1], true
}

// declared returns the type that the program gave a column of a group, which may hold pointers to it.
func (c column) declared(group *goruntime.Type) *goruntime.Type {
	name := mapNameOf(group)
	if elem := c.t.Elem(); c.t.Kind == reflect.Pointer && elem != nil && elem.Size > mapIndirectSize &&
		!strings.HasPrefix(name, "map["+c.t.Name+"]") && !strings.HasSuffix(name, "]"+c.t.Name) {
		return elem
	}
	return c.t
}

// eachGroup yields the address of every group of a map.
func (r reader) eachGroup(v view, yield func(group uint64) bool) {
	array := func(first, count uint64) bool {
		o, ok := r.heap.Find(first)
		for i := uint64(0); ok && i < min(count, r.roomAt(o, first)/v.layout.Size); i++ {
			if !r.eachChained(first+i*v.layout.Size, v.layout.Size, yield) {
				return false
			}
		}
		return true
	}
	first := r.word(v.addr + mapDirectoryAt)
	if r.heap.BucketMaps {
		count := uint64(1) << r.byte(v.addr+bucketLogAt)
		old := count / 2
		if r.byte(v.addr+bucketFlagsAt)&bucketSameSize != 0 {
			old = count
		}
		_ = array(first, count) && array(r.word(v.addr+oldBucketsAt), old)
		return
	}
	directory, ok := r.heap.Find(first)
	tables := r.word(v.addr + mapDirectoryLen)
	if !ok || tables == 0 {
		array(first, 1)
		return
	}
	var previous uint64
	for i := range min(tables, r.roomAt(directory, first)/wordSize) {
		table := r.word(first + i*wordSize)
		if table != previous && !array(r.word(table+mapTableGroups), r.word(table+mapTableMask)+1) {
			return
		}
		previous = table
	}
}

// longestChain is far above the overflow of a real bucket, and ends a cycle in a damaged one.
const longestChain = 64

func (r reader) eachChained(group, size uint64, yield func(uint64) bool) bool {
	for range longestChain {
		if !yield(group) {
			return false
		}
		if !r.heap.BucketMaps {
			break
		}
		if group = r.word(group + size - wordSize); group == 0 {
			break
		}
	}
	return true
}

// isFull reports whether a slot with this control byte has an entry.
func (r reader) isFull(control uint8) bool {
	if r.heap.BucketMaps {
		return control >= bucketSlotFull
	}
	return control&mapSlotEmpty == 0
}
