package goruntime

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A Global is what the program's code tells of a package-level variable.
type Global struct {
	// Users are the functions that refer to the variable, the most telling first.
	Users []string
	// Target is the type that the code allocates and stores in the word, or the map type that it
	// uses the word as (Kind Map: the word itself has that type). It is nil if unknown.
	Target *Type
	// Variable is the type of the variable that the word lies in, at Offset. Only DWARF tells it.
	Variable *Type
	Offset   uint64
}

// maxFieldOffset is how far into a struct a word is still taken for its field. Variables' sizes are
// unknown without symbols, and a longer reach would name neighbours.
const maxFieldOffset = 128

type globalIndex struct {
	symbols []symbol // by address
	uses    map[uint64]*variableUse
	// pointedFrom has, for a value that the linker laid out (var v = &T{}), the word that points to it.
	pointedFrom map[uint64]uint64
}

func (g *globalIndex) symbolAt(addr uint64) (symbol, bool) {
	i := sort.Search(len(g.symbols), func(i int) bool { return g.symbols[i].Addr > addr }) - 1
	if i < 0 || !g.symbols[i].Contains(addr) {
		return symbol{}, false
	}
	return g.symbols[i], true
}

// owner returns the variable through which code reaches a word that it does not name: the start of
// the word's struct, or the pointer to that.
func (g *globalIndex) owner(addr uint64) (owner uint64, isPointer bool) {
	for start := addr; addr-start <= maxFieldOffset; start -= wordSize {
		if from, ok := g.pointedFrom[start]; ok {
			return from, true
		}
		if u := g.uses[start]; u != nil && u.addressed {
			return start, false
		}
	}
	return 0, false
}

func (h *Heap) addGlobals() error {
	g, m := &h.globals, &h.program.Module
	if table := h.snap.Table(tableSymbols); len(table) > 0 && json.Unmarshal(table, &g.symbols) != nil {
		return errTables
	}
	slices.SortFunc(g.symbols, func(a, b symbol) int { return cmp.Compare(a.Addr, b.Addr) })
	h.Stripped = len(g.symbols) == 0
	g.uses, g.pointedFrom = map[uint64]*variableUse{}, map[uint64]uint64{}
	for w := h.snap.Words(tableUses); w.More(); {
		addr, use := readVariableUse(w)
		g.uses[addr] = use
	}

	data, err := h.globalPointers(m.Data, tableDataMask)
	if err != nil {
		return err
	}
	bss, err := h.globalPointers(m.BSS, tableBSSMask)
	if err != nil {
		return err
	}
	var root Root
	for _, p := range append(data, bss...) {
		if variable := h.variableAt(p.Offset); variable.Addr != root.Addr {
			h.addRoot(root)
			root = Root{Kind: RootGlobal, Name: variable.Name, Addr: variable.Addr}
		}
		p.Offset -= root.Addr
		root.Pointers = append(root.Pointers, p)
	}
	h.addRoot(root)
	return nil
}

// globalPointers returns a section's pointers into the heap, with their addresses as offsets.
func (h *Heap) globalPointers(section snapshot.Range, table snapshot.Table) (pointers []Pointer, err error) {
	data, mask := h.snap.Bytes(section.Addr, section.Len), h.snap.Table(table)
	if data == nil || uint64(len(mask)) != maskBytes(section.Len) {
		return nil, errTables
	}
	for i, bits := range mask {
		visitMasked(data, uint64(i)*8*wordSize, uint64(bits), func(offset, value uint64) {
			if to, ok := h.Find(value); ok {
				pointers = append(pointers, Pointer{to, section.Addr + offset, value})
			} else if h.program.Module.holdsGlobal(value) && h.globals.pointedFrom[value] == 0 {
				h.globals.pointedFrom[value] = section.Addr + offset
			}
		})
	}
	return pointers, nil
}

// variableAt names the word at addr by its symbol or, in a value that has none, by the symbol that points to the value.
func (h *Heap) variableAt(addr uint64) symbol {
	if s, ok := h.globals.symbolAt(addr); ok && !strings.Contains(s.Name, "..stmp_") {
		return s
	}
	word := symbol{Range: snapshot.Range{Addr: addr, Len: wordSize}}
	if h.Stripped {
		return word
	}
	if owner, isPointer := h.globals.owner(addr); isPointer {
		s, _ := h.globals.symbolAt(owner)
		word.Name = s.Name
	}
	return word
}

// GlobalAt describes the pointer word at addr, which is Root.Addr + Pointer.Offset.
func (h *Heap) GlobalAt(addr uint64) Global {
	users := h.usersOf(addr)
	if !slices.ContainsFunc(users, func(name string) bool { return !isInitialiser(name) }) {
		owner, _ := h.globals.owner(addr)
		for _, name := range h.usersOf(owner) {
			if !slices.Contains(users, name) {
				users = append(users, name)
			}
		}
	}
	var telling, initialisers []string
	for _, name := range users {
		if isInitialiser(name) {
			initialisers = append(initialisers, name)
		} else {
			telling = append(telling, name)
		}
	}
	g := Global{Users: append(telling, initialisers...), Target: h.targetOf(addr)}
	if s, ok := h.globals.symbolAt(addr); ok && s.Type != 0 {
		g.Variable, g.Offset = h.types.at(s.Type), addr-s.Addr
	}
	return g
}

func (h *Heap) usersOf(addr uint64) (names []string) {
	if u := h.globals.uses[addr]; u != nil {
		for _, entry := range u.users {
			names = append(names, h.functions.nameAt(entry))
		}
	}
	return names
}

func isInitialiser(function string) bool {
	return strings.HasSuffix(strings.TrimRight(function, ".0123456789"), ".init")
}

// targetOf trusts a type from the code only if the object that the word points to has its size and pointers.
func (h *Heap) targetOf(addr uint64) *Type {
	u, value := h.globals.uses[addr], h.mem.word(addr)
	o, ok := h.Find(value)
	if u == nil || !ok || h.Addr(o) != value {
		return nil
	}
	t, s := h.types.at(cmp.Or(u.mapType, u.stored)), h.spanOf(o)
	switch {
	case t == nil || s.shape == shapePlain:
		return nil
	case t.Kind == reflect.Map:
		ok = s.slotSize == mapHeaderSize
	case s.shape == shapeBitmap:
		// Size classes are at most 32 bytes apart in this range.
		ok = t.PtrBytes > 0 && t.Size <= s.slotSize && s.slotSize-t.Size < min(32, t.Size) &&
			t.pointerMask()[0] == s.bitmapAt(value-s.start)
	default:
		ok = h.TypeOf(o) == t && 2*t.Size > s.slotSize
	}
	if !ok {
		return nil
	}
	return t
}
