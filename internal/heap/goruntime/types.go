package goruntime

import (
	"encoding/binary"
	"reflect"
	"sync"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// The layout of internal/abi.Type, and of what follows it for each kind.
const (
	typePtrBytes   = 8
	typeFlags      = 20
	typeAlign      = 21
	typeFieldAlign = 22
	typeKind       = 23
	typeEqual      = 24
	typeMask       = 32
	typeName       = 40
	typeSize       = 48

	typeElem      = 48 // and a map's key
	typeMapElem   = 56
	typeMapGroup  = 64
	typeArrayLen  = 64
	typeFields    = 56 // and an interface's methods
	fieldSize     = 24
	uncommonSize  = 16
	itabType      = 8
	flagUncommon  = 1 << 0
	flagExtraStar = 1 << 1
	flagUnrolled  = 1 << 4
	directBit     = 1 << 5
	kindMask      = directBit - 1
)

// A Type is one of the program's type descriptors. There is one *Type for each, so they compare with ==.
type Type struct {
	// Name is as reflect prints it: "map[string]*http.Transport".
	Name string
	// PkgPath is the import path of a named type's package.
	PkgPath string
	Kind    Kind
	Size    uint64
	// PtrBytes is the length of the prefix that can hold pointers.
	PtrBytes uint64
	// Len is an array's length.
	Len uint64
	// Direct reports that an interface holds the value itself in its data word, not a pointer to it.
	Direct bool

	table            *typeTable
	addr             uint64
	elem, key, group uint64

	fieldsOnce, maskOnce sync.Once
	fields               []Field
	mask                 []uint64
}

// Kind has the values of reflect.Kind.
type Kind = reflect.Kind

// A Field is a member of a struct.
type Field struct {
	Name   string
	Offset uint64
	Type   *Type
}

// Elem is the element of a pointer, slice, array or channel, or a map's value; else nil.
func (t *Type) Elem() *Type { return t.table.related(t.elem) }

// Key is a map's key; else nil.
func (t *Type) Key() *Type { return t.table.related(t.key) }

// Group is the struct that a map keeps eight entries in; else nil.
func (t *Type) Group() *Type { return t.table.related(t.group) }

func (t *typeTable) related(addr uint64) *Type {
	if addr == 0 {
		return nil
	}
	return t.at(addr)
}

// Fields are a struct's, in order of offset.
func (t *Type) Fields() []Field {
	t.fieldsOnce.Do(func() {
		if t.Kind != reflect.Struct {
			return
		}
		mem := t.table.mem
		list := t.table.fieldList(t.addr)
		for at := list.Addr; at < list.End(); at += fieldSize {
			if typ := t.table.at(mem.word(at + 8)); typ != nil {
				t.fields = append(t.fields, Field{t.table.name(mem.word(at)), mem.word(at + 16), typ})
			}
		}
	})
	return t.fields
}

// pointerMask has a bit for each word up to PtrBytes. It is built from the type's structure, since
// the runtime builds its own only on demand for large types.
func (t *Type) pointerMask() []uint64 {
	t.maskOnce.Do(func() {
		t.mask = make([]uint64, (t.PtrBytes/wordSize+63)/64)
		if !t.table.isUnrolled(t.addr) {
			t.markPointers(t.mask, 0, 0)
			return
		}
		bits := t.table.unrolledMask(t.addr)
		for i, b := range t.table.mem.Bytes(bits.Addr, bits.Len) {
			t.mask[i/8] |= uint64(b) << (i % 8 * 8)
		}
	})
	return t.mask
}

// maxNesting is deeper than values nest in any program, and ends a cycle in a damaged descriptor.
const maxNesting = 100

func (t *Type) markPointers(mask []uint64, word uint64, depth int) {
	if t == nil || t.PtrBytes == 0 || depth > maxNesting {
		return
	}
	limit := uint64(len(mask)) * 64
	mark := func(i uint64) {
		if i < limit {
			mask[i/64] |= 1 << (i % 64)
		}
	}
	switch t.Kind {
	case reflect.Struct:
		for _, f := range t.Fields() {
			f.Type.markPointers(mask, word+f.Offset/wordSize, depth+1)
		}
	case reflect.Array:
		elem := t.Elem()
		for i := uint64(0); elem != nil && i < min(t.Len, limit); i++ {
			elem.markPointers(mask, word+i*elem.Size/wordSize, depth+1)
		}
	case reflect.Interface:
		mark(word + 1)
	default: // one pointer, or a call frame of reflect's making, which has no structure
		for i := range min(t.PtrBytes/wordSize, limit) {
			mark(word + i)
		}
	}
}

// A typeTable reads type descriptors.
type typeTable struct {
	mem     memory
	module  *module
	release release
	known   sync.Map // address to *Type
}

// isStatic reports whether a descriptor of the executable starts at addr. Descriptors are not all
// listed anywhere, but their fields constrain each other enough to tell them from other data.
func (t *typeTable) isStatic(addr uint64) bool {
	if !t.module.Types.Contains(addr) || addr%wordSize != 0 {
		return false
	}
	b := t.mem.Bytes(addr, typeSize)
	if b == nil {
		return false
	}
	kind, align := Kind(b[typeKind]&kindMask), uint64(b[typeAlign])
	if kind == reflect.Invalid || kind > reflect.UnsafePointer || align == 0 || align > wordSize || align&(align-1) != 0 || b[typeFieldAlign] != b[typeAlign] {
		return false
	}
	size, ptrBytes, name := wordAt(b, 0), wordAt(b, typePtrBytes), uint64(binary.LittleEndian.Uint32(b[typeName:]))
	return ptrBytes <= size && ptrBytes%wordSize == 0 && size>>addressBits == 0 && size%align == 0 &&
		wordAt(b, typeEqual)>>addressBits == 0 && name > 0 && name < t.module.Types.Len
}

// at returns the type at an address that is known to hold one: in the executable, or made by reflect.
func (t *typeTable) at(addr uint64) *Type {
	if known, ok := t.known.Load(addr); ok {
		return known.(*Type)
	}
	b := t.mem.Bytes(addr, typeSize)
	if b == nil || wordAt(b, typePtrBytes) > wordAt(b, 0) || wordAt(b, 0)>>addressBits != 0 {
		return nil
	}
	flags, name := b[typeFlags], uint64(binary.LittleEndian.Uint32(b[typeName:]))
	typ := &Type{
		table: t, addr: addr, Kind: Kind(b[typeKind] & kindMask), Size: wordAt(b, 0), PtrBytes: wordAt(b, typePtrBytes),
		Direct: b[typeKind]&directBit != 0 || t.release.directInFlags && flags&directBit != 0,
	}
	switch typ.Kind {
	case reflect.Array:
		typ.elem, typ.Len = t.mem.word(addr+typeElem), t.mem.word(addr+typeArrayLen)
	case reflect.Pointer, reflect.Slice, reflect.Chan:
		typ.elem = t.mem.word(addr + typeElem)
	case reflect.Map:
		typ.key, typ.elem, typ.group = t.mem.word(addr+typeElem), t.mem.word(addr+typeMapElem), t.mem.word(addr+typeMapGroup)
	}
	if !t.module.Types.Contains(addr) {
		typ.Name = typ.Kind.String() + " made by reflect"
	} else {
		typ.Name = t.name(t.module.Types.Addr + name)
		if flags&flagExtraStar != 0 && typ.Name != "" {
			typ.Name = typ.Name[1:]
		}
		typ.PkgPath = t.name(t.pkgPathOf(addr))
	}
	known, _ := t.known.LoadOrStore(addr, typ)
	return known.(*Type)
}

// isUnrolled reports whether addr has the stand-in for a type with a GC program: only sizes and a mask.
func (t *typeTable) isUnrolled(addr uint64) bool {
	return t.release.gcPrograms && !t.module.Types.Contains(addr) && t.mem.byte(addr+typeFlags) == flagUnrolled
}

func (t *typeTable) unrolledMask(addr uint64) snapshot.Range {
	return snapshot.Range{Addr: t.mem.word(addr + typeMask), Len: maskBytes(t.mem.word(addr + typePtrBytes))}
}

func (t *typeTable) kindOf(addr uint64) Kind { return Kind(t.mem.byte(addr+typeKind) & kindMask) }

// descriptorSize is the size of a descriptor without its uncommon part, which follows it.
func (t *typeTable) descriptorSize(kind Kind) uint64 {
	switch kind {
	case reflect.Pointer, reflect.Slice, reflect.Func:
		return typeSize + 8
	case reflect.Chan:
		return typeSize + 16
	case reflect.Array:
		return typeSize + 24
	case reflect.Struct, reflect.Interface:
		return typeSize + 32
	case reflect.Map:
		return t.release.mapTypeSize
	}
	return typeSize
}

// pkgPathOf returns the address of the name of a static type's package, or 0.
func (t *typeTable) pkgPathOf(addr uint64) uint64 {
	if t.mem.byte(addr+typeFlags)&flagUncommon == 0 {
		return 0
	}
	offset := t.mem.uint32(addr + t.descriptorSize(t.kindOf(addr)))
	if offset == 0 {
		return 0
	}
	return t.module.Types.Addr + uint64(offset)
}

// maxFields is above the largest generated struct, and bounds the work on a damaged descriptor.
const maxFields = 1 << 16

func (t *typeTable) fieldList(addr uint64) snapshot.Range {
	list := t.mem.slice(addr + typeFields)
	return snapshot.Range{Addr: list.Addr, Len: min(list.Len, maxFields) * fieldSize}
}

// nameText locates the text of a name, which follows a byte of flags and a varint length.
func (t *typeTable) nameText(addr uint64) snapshot.Range {
	if !t.module.Types.Contains(addr) {
		return snapshot.Range{}
	}
	length, n := binary.Uvarint(t.mem.Bytes(addr+1, 3))
	if n <= 0 || !t.module.Types.Contains(addr+uint64(n)+length) {
		return snapshot.Range{}
	}
	return snapshot.Range{Addr: addr + 1 + uint64(n), Len: length}
}

func (t *typeTable) name(addr uint64) string {
	text := t.nameText(addr)
	return string(t.mem.Bytes(text.Addr, text.Len))
}

// TypeOf returns the type in the object's malloc header, or nil. Objects with pointers and over 512
// bytes have one. The object may be an array of that type.
func (h *Heap) TypeOf(o Object) *Type {
	s := h.spanOf(o)
	if t := h.headerType(s, uint64(o-s.first)); t != nil && t.Kind != reflect.Invalid {
		return t
	}
	return nil
}

// DynamicType returns the type of the value in the interface of type iface at addr, or nil.
// With a nil iface it accepts either a type or an itab in the word at addr, after checking that it
// is one, which tells whether an untyped pointer at addr+8 is an interface's data word.
func (h *Heap) DynamicType(iface *Type, addr uint64) *Type {
	word, _ := h.Word(addr)
	switch {
	case word == 0:
		return nil
	case iface != nil && h.mem.word(iface.addr+typeFields+wordSize) == 0: // no methods
		return h.types.at(word)
	case iface != nil:
		return h.types.at(h.mem.word(word + itabType))
	case h.types.isStatic(word):
		return h.types.at(word)
	}
	if _, inHeap := h.slot(word); inHeap {
		return nil
	}
	inter, typ := h.mem.word(word), h.mem.word(word+itabType)
	if h.types.isStatic(inter) && h.types.kindOf(inter) == reflect.Interface && h.types.isStatic(typ) {
		return h.types.at(typ)
	}
	return nil
}

// ClosureFunc names the function of the closure at addr, which is a func value's word. It returns ""
// if the word at addr is not the entry of a function, so it also recognises untyped closures.
func (h *Heap) ClosureFunc(addr uint64) string {
	pc, _ := h.Word(addr)
	return h.functions.nameAt(pc)
}

// TypeNamed returns the program's type with that Name, such as "runtime.hchan", or nil.
// The first call indexes the program's types.
func (h *Heap) TypeNamed(name string) *Type {
	h.namedOnce.Do(func() {
		h.named = map[string]*Type{}
		for t := range h.Types {
			// Packages share names. The shorter path is the standard library's.
			if other := h.named[t.Name]; other == nil || len(t.PkgPath) < len(other.PkgPath) {
				h.named[t.Name] = t
			}
		}
	})
	return h.named[name]
}

// MapLen returns the number of entries of the map that addr, a map value's word, points to.
func (h *Heap) MapLen(addr uint64) (uint64, bool) { return h.Word(addr) }
