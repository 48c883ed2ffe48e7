package holders

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
)

// A truth is what the DWARF of an unstripped build says of a heap. It starts at the globals and at the
// objects that carry their types, and follows declared types alone, with none of the package's naming.
type truth struct {
	heap *goruntime.Heap
	data *dwarf.Data
	// described has the types by the addresses of their descriptors.
	described map[uint64]dwarf.Offset
	// fields has, for each pointer's address, the ways to it from the values that it lies in, such as ".a.b".
	fields map[uint64][]string
	// structs has the types of the structs that start at each address.
	structs map[uint64][]*dwarf.StructType
	seen    map[value]bool
	pending []value
}

// mostElements are read of an array or a slice. The runtime has tables of millions.
const mostElements = 1000

type value struct {
	addr uint64
	t    dwarf.Type
}

func readTruth(t *testing.T, heap *goruntime.Heap, unstripped string) *truth {
	t.Helper()
	file, err := elf.Open(unstripped)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	tr := &truth{
		heap: heap, described: map[uint64]dwarf.Offset{}, fields: map[uint64][]string{},
		structs: map[uint64][]*dwarf.StructType{}, seen: map[value]bool{},
	}
	symbols, err := file.Symbols()
	if err == nil {
		tr.data, err = file.DWARF()
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range symbols {
		if s.Name == "runtime.types" {
			tr.readEntries(t, s.Value)
		}
	}
	const largestWithHeader = 32 << 10
	n := newNetwork(heap)
	reached := graph.Dominate(n, n.start()) // Garbage may point to slots that have been used again.
	for o := range goruntime.Object(heap.Len()) {
		if _, live := reached.Vertex(o); live && heap.TypeOf(o) != nil && heap.Size(o) <= largestWithHeader {
			tr.reach(heap.Addr(o), tr.typeAt(tr.word(heap.Addr(o)-wordSize)))
		}
	}
	for ; len(tr.pending) > 0; tr.pending = tr.pending[1:] {
		tr.walk(tr.pending[0].addr, tr.pending[0].t, "")
	}
	return tr
}

func (tr *truth) readEntries(t *testing.T, descriptors uint64) {
	const attrRuntimeType, opAddress = 0x2904, 3
	for entries := tr.data.Reader(); ; {
		entry, err := entries.Next()
		if err != nil {
			t.Fatal(err)
		} else if entry == nil {
			return
		}
		if at, _ := entry.Val(attrRuntimeType).(uint64); at != 0 {
			tr.described[descriptors+at] = entry.Offset
		}
		if location, _ := entry.Val(dwarf.AttrLocation).([]byte); len(location) == 1+wordSize && location[0] == opAddress {
			if offset, ok := entry.Val(dwarf.AttrType).(dwarf.Offset); ok {
				typ, _ := tr.data.Type(offset)
				tr.reach(binary.LittleEndian.Uint64(location[1:]), typ)
			}
		}
		if entry.Tag != dwarf.TagCompileUnit {
			entries.SkipChildren()
		}
	}
}

func (tr *truth) word(addr uint64) uint64 { w, _ := tr.heap.Word(addr); return w }

func (tr *truth) typeAt(descriptor uint64) (t dwarf.Type) {
	if offset, ok := tr.described[descriptor]; ok {
		t, _ = tr.data.Type(offset)
	}
	return t
}

func (tr *truth) reach(addr uint64, t dwarf.Type) {
	if _, captured := tr.heap.Word(addr); captured && t != nil && !tr.seen[value{addr, t}] {
		tr.seen[value{addr, t}], tr.pending = true, append(tr.pending, value{addr, t})
	}
}

func underlying(t dwarf.Type) dwarf.Type {
	for named, ok := t.(*dwarf.TypedefType); ok; named, ok = t.(*dwarf.TypedefType) {
		t = named.Type
	}
	return t
}

// walk notes the pointers in a value, which is the field at the end of way.
func (tr *truth) walk(addr uint64, t dwarf.Type, way string) {
	note := func(at uint64) { tr.fields[at] = append(tr.fields[at], way) }
	switch u := underlying(t).(type) {
	case *dwarf.FuncType:
		note(addr)
	case *dwarf.PtrType:
		note(addr)
		// DWARF gives maps and channels as pointers to structs such as "map<int,int>", which unsafe code reads in other ways.
		if s, ok := underlying(u.Type).(*dwarf.StructType); !ok || !strings.Contains(s.StructName, "<") {
			tr.reach(tr.word(addr), u.Type)
		}
	case *dwarf.ArrayType:
		for i := int64(0); i < min(u.Count, mostElements) && u.Type.Size() >= wordSize; i++ {
			tr.walk(addr+uint64(i*u.Type.Size()), u.Type, way+elementField)
		}
	case *dwarf.StructType:
		switch name := u.StructName; {
		case len(u.Field) == 2 && u.Field[0].Name == "str" && u.Field[1].Name == "len":
			note(addr)
		case name == "runtime.eface" || name == "runtime.iface":
			note(addr + wordSize)
			descriptor := tr.word(addr)
			if name == "runtime.iface" {
				descriptor = tr.word(descriptor + wordSize)
			}
			if dynamic := tr.typeAt(descriptor); dynamic != nil && isPointerShaped(dynamic) {
				tr.walk(addr+wordSize, dynamic, "")
			} else {
				tr.reach(tr.word(addr+wordSize), dynamic)
			}
		case len(u.Field) == 3 && u.Field[0].Name == "array" && u.Field[2].Name == "cap":
			note(addr)
			element := u.Field[0].Type.(*dwarf.PtrType).Type
			for i := uint64(0); i < min(tr.word(addr+wordSize), mostElements) && element.Size() >= wordSize; i++ {
				tr.reach(tr.word(addr)+i*uint64(element.Size()), element)
			}
		case name == syncMap || name == syncPool: // which a path shows as one step
			for at := addr; at < addr+uint64(u.Size()); at += wordSize {
				note(at)
			}
		case name == "time.Timer" || name == "time.Ticker": // which the runtime allocates as a type of its own
		case strings.HasPrefix(name, "sync/atomic.Pointer["):
			tr.walk(addr, u.Field[0].Type.(*dwarf.ArrayType).Type, way)
		default:
			tr.structs[addr] = append(tr.structs[addr], u)
			for _, f := range u.Field {
				if f.Type.Size() > 0 {
					tr.walk(addr+uint64(f.ByteOffset), f.Type, way+"."+f.Name)
				}
			}
		}
	}
}

// isPointerShaped reports whether an interface holds a value of the type in its own data word.
func isPointerShaped(t dwarf.Type) bool {
	switch u := underlying(t).(type) {
	case *dwarf.PtrType, *dwarf.FuncType:
		return true
	case *dwarf.ArrayType:
		return u.Count == 1 && isPointerShaped(u.Type)
	case *dwarf.StructType:
		for _, f := range u.Field {
			if f.Type.Size() == t.Size() && isPointerShaped(f.Type) {
				return true
			}
		}
	}
	return false
}
