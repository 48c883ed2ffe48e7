package holders

import (
	"reflect"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

const (
	// checkedLevels is how many pointers deep a value is checked.
	checkedLevels = 2
	// checkedElements of a slice tell most types apart.
	checkedElements = 2
	// longestLength is above that of any string or slice, and below most words that are no length.
	longestLength = 1 << 36
)

// A checker tells whether memory could hold a value of a type.
type checker struct {
	reader
	leaves map[*goruntime.Type][]leaf
}

func (c *checker) couldBe(t *goruntime.Type, addr uint64) bool {
	_, ok := c.conforms(t, addr, checkedLevels)
	return ok
}

// conforms reports whether the memory at addr could be a t. A proof is a field whose value names
// its own type, as an itab, a channel and a large object do.
func (c *checker) conforms(t *goruntime.Type, addr uint64, levels int) (proofs int, ok bool) {
	leaves, known := c.leaves[t]
	if !known {
		leaves = appendLeaves(nil, t, 0)
		c.leaves[t] = leaves
	}
	for _, l := range leaves {
		more, ok := c.leafConforms(l.t, addr+l.offset, levels)
		if !ok {
			return 0, false
		}
		proofs += more
	}
	return proofs, true
}

func (c *checker) leafConforms(t *goruntime.Type, addr uint64, levels int) (proofs int, ok bool) {
	if t.Kind == reflect.Bool {
		return 0, c.byte(addr) <= 1
	}
	if t.Size < wordSize {
		return 0, true
	}
	word := c.word(addr)
	switch t.Kind {
	case reflect.String:
		return 0, c.isString(word, c.word(addr+wordSize))
	case reflect.Slice:
		length, capacity := c.word(addr+wordSize), c.word(addr+2*wordSize)
		if length > capacity || capacity > longestLength || word == 0 && capacity > 0 {
			return 0, false
		}
		return c.pointsTo(t.Elem(), word, min(length, checkedElements), capacity, levels)
	}
	if word == 0 {
		return 0, t.Kind != reflect.Interface || c.word(addr+wordSize) == 0
	}
	switch t.Kind {
	case reflect.Pointer:
		return c.pointsTo(t.Elem(), word, 1, 1, levels)
	case reflect.Map:
		return c.isMap(t, word)
	case reflect.Chan:
		o, inHeap := c.heap.Find(word)
		if !inHeap || !c.heap.HasPointers(o) { // a channel of plain values is not captured
			return 0, inHeap && t.Elem() != nil && c.heap.Size(o) >= smallestChannel
		}
		return 1, c.channelElem(o) == t.Elem()
	case reflect.Func:
		code, captured := c.heap.Word(word)
		return 0, !captured || c.heap.IsCode(code)
	case reflect.Interface:
		if t.HasMethods() {
			return 1, c.heap.InterfaceOf(word) == t
		}
		_, madeByReflect := c.heap.Find(word)
		return 0, madeByReflect || c.heap.InterfaceOf(word) == nil && c.heap.DynamicType(nil, addr) != nil
	case reflect.UnsafePointer, reflect.Uintptr:
		return 0, true
	}
	return 0, c.heap.InterfaceOf(word) == nil
}

func (c *checker) isString(text, length uint64) bool {
	if o, inHeap := c.heap.Find(text); inHeap {
		return length == 0 || !c.heap.HasPointers(o) && length <= c.roomAt(o, text)
	}
	return length <= longestLength && (text != 0 || length == 0)
}

// pointsTo checks that addr has room for capacity values of type t, and checks the first few.
func (c *checker) pointsTo(t *goruntime.Type, addr, checked, capacity uint64, levels int) (proofs int, ok bool) {
	o, inHeap := c.heap.Find(addr)
	if !inHeap || t == nil || t.Size == 0 || capacity == 0 {
		return 0, true
	}
	if capacity > c.roomAt(o, addr)/t.Size || !c.hasPointersOf(t, o, addr) {
		return 0, false
	}
	if c.heap.TypeOf(o) == t {
		return 1, true
	}
	for i := uint64(0); i < checked && levels > 0 && c.heap.HasPointers(o); i++ {
		more, ok := c.conforms(t, addr+i*t.Size, levels-1)
		if !ok {
			return 0, false
		}
		proofs = max(proofs, min(more, 1))
	}
	return proofs, true
}

// hasPointersOf reports whether an object has pointers just where a t at addr would.
func (c *checker) hasPointersOf(t *goruntime.Type, o goruntime.Object, addr uint64) bool {
	offset := addr - c.heap.Addr(o)
	if bits, small := c.heap.PointerBits(o); small {
		return bits>>(offset/wordSize)&(1<<(t.Size/wordSize)-1) == t.PointerBits()
	}
	if whole := c.heap.TypeOf(o); whole != nil && t.PtrBytes > 0 {
		return contains(whole, offset%whole.Size, t)
	}
	return t.PtrBytes == 0 || c.heap.HasPointers(o)
}

// contains reports whether a whole has a value at an offset that can be converted to a part.
func contains(whole *goruntime.Type, offset uint64, part *goruntime.Type) bool {
	for whole != nil && whole.Size > 0 {
		switch {
		case offset == 0 && whole.Size == part.Size && whole.PointerBits() == part.PointerBits():
			return true
		case whole.Kind == reflect.Struct:
			f := fieldAt(whole, offset)
			whole, offset = f.Type, offset-f.Offset
		case whole.Kind == reflect.Array:
			whole, offset = whole.Elem(), offset%(whole.Size/whole.Len)
		default:
			return part.Kind == reflect.Array
		}
	}
	return false
}

func (c *checker) isMap(t *goruntime.Type, addr uint64) (proofs int, ok bool) {
	o, ok := c.heap.Find(addr)
	if !ok || c.heap.Addr(o) != addr || !c.isMapHeader(o) {
		return 0, false
	}
	groups, filled := c.mapGroups(o)
	if !filled || t.Group() == nil {
		return 0, c.word(addr) == 0
	}
	if group := c.heap.TypeOf(groups); group != nil && group.Kind == reflect.Struct {
		return 1, group == t.Group()
	}
	return 0, c.hasPointersOf(t.Group(), groups, c.heap.Addr(groups))
}
