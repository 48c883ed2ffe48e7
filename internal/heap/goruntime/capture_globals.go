package goruntime

import (
	"bufio"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A symbol names a package-level variable.
type symbol struct {
	Name string
	snapshot.Range
	// Type is the address of its type's descriptor, if DWARF tells it.
	Type uint64 `json:",omitempty"`
}

// recordSymbols takes names and types from DWARF, and other names from the symbol table. It is no error to have neither.
func (t *target) recordSymbols(r *recorder) {
	file, err := elf.NewFile(t.process.Executable)
	if err != nil {
		return
	}
	symbols, described := t.dwarfSymbols(file), map[uint64]bool{}
	for _, s := range symbols {
		described[s.Addr] = true
	}
	symbols = append(symbols, slices.DeleteFunc(t.tableSymbols(file), func(s symbol) bool { return described[s.Addr] })...)
	recordJSON(r, tableSymbols, symbols)
}

// tableSymbols streams the table, since elf.File.Symbols would hold every function's name in memory.
func (t *target) tableSymbols(file *elf.File) (symbols []symbol) {
	table := file.SectionByType(elf.SHT_SYMTAB)
	if table == nil || int(table.Link) >= len(file.Sections) || file.Sections[table.Link].ReaderAt == nil {
		return nil
	}
	entries, names := bufio.NewReader(table.Open()), file.Sections[table.Link]
	var entry [elf.Sym64Size]byte
	var name [512]byte
	for {
		if _, err := io.ReadFull(entries, entry[:]); err != nil {
			return symbols
		}
		place := snapshot.Range{Addr: wordAt(entry[:], 8) + t.process.Bias, Len: wordAt(entry[:], 16)}
		if place.Len > 0 && t.Module.holdsGlobal(place.Addr) {
			n, _ := names.ReadAt(name[:], int64(binary.LittleEndian.Uint32(entry[:]))) // short at the end of the table
			text, _, _ := strings.Cut(string(name[:n]), "\x00")
			symbols = append(symbols, symbol{Name: strings.Clone(text), Range: place})
		}
	}
}

// maxDWARF is the most debugging information to load, which keeps --save within its memory.
const maxDWARF = 16 << 20

func (t *target) dwarfSymbols(file *elf.File) (symbols []symbol) {
	var size uint64
	for _, section := range file.Sections {
		if strings.HasPrefix(section.Name, ".debug_") {
			size += section.Size
		}
	}
	if size == 0 || size > maxDWARF {
		return nil
	}
	data, err := file.DWARF()
	if err != nil {
		return nil
	}
	const opAddress = 3
	for entries := data.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil || err != nil {
			return symbols
		}
		if entry.Tag != dwarf.TagCompileUnit {
			entries.SkipChildren()
		}
		location, _ := entry.Val(dwarf.AttrLocation).([]byte)
		if entry.Tag != dwarf.TagVariable || len(location) != 1+wordSize || location[0] != opAddress {
			continue
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		offset, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
		if addr := wordAt(location, 1) + t.process.Bias; t.Module.holdsGlobal(addr) {
			if typ, err := data.Type(offset); err == nil && typ.Size() > 0 {
				symbols = append(symbols, symbol{name, snapshot.Range{Addr: addr, Len: uint64(typ.Size())}, t.descriptorOf(data, offset, uint64(typ.Size()))})
			}
		}
	}
}

// descriptorOf returns the address of the runtime's descriptor of a DWARF type, or 0 if the program has none.
func (t *target) descriptorOf(data *dwarf.Data, offset dwarf.Offset, size uint64) uint64 {
	const attrRuntimeType, mostTypedefs = 0x2904, 4
	entries := data.Reader()
	for range mostTypedefs {
		entries.Seek(offset)
		entry, err := entries.Next()
		if entry == nil || err != nil {
			break
		}
		if at, _ := entry.Val(attrRuntimeType).(uint64); at != 0 {
			if addr := t.Module.Types.Addr + at; t.types.isStatic(addr) && t.mem.word(addr) == size {
				return addr
			}
			break
		}
		if offset, _ = entry.Val(dwarf.AttrType).(dwarf.Offset); entry.Tag != dwarf.TagTypedef {
			break
		}
	}
	return 0
}

// maxUsers leaves a few to show after the initialisers have been put last.
const maxUsers = 6

// A variableUse is what the code does with one address among the globals.
type variableUse struct {
	// addressed reports that the code takes the address, so that a variable probably starts there.
	addressed bool
	// mapType is the map that the word is used as. stored is the type last allocated before a store to it.
	mapType, stored uint64
	users           []uint64 // functions' entries
}

func (u *variableUse) record(r *recorder, addr uint64) {
	var addressed uint64
	if u.addressed {
		addressed = 1
	}
	r.words(tableUses, addr, addressed, u.mapType, u.stored, uint64(len(u.users)))
	r.words(tableUses, u.users...)
}

func readVariableUse(w *snapshot.Words) (uint64, *variableUse) {
	addr := w.Next()
	u := &variableUse{addressed: w.Next() != 0, mapType: w.Next(), stored: w.Next()}
	for n := w.Next(); n > 0 && w.More(); n-- {
		u.users = append(u.users, w.Next())
	}
	return addr, u
}

// recordUses notes which functions use each global, and with which types, so that the code itself
// can stay out of the snapshot.
func (t *target) recordUses(r *recorder) {
	uses := map[uint64]*variableUse{}
	var references []reference
	for f := range t.functions.all {
		references = t.arch.appendReferences(references[:0], f.code(), f.entry)
		var allocated uint64
		for i, ref := range references {
			if t.passesType(ref) {
				allocated = ref.addr
			}
			if !t.Module.holdsGlobal(ref.addr) {
				continue
			}
			u := uses[ref.addr]
			if u == nil {
				u = &variableUse{}
				uses[ref.addr] = u
			}
			if len(u.users) < maxUsers && !slices.Contains(u.users, f.entry) {
				u.users = append(u.users, f.entry)
			}
			switch {
			case ref.kind == accessAddress:
				u.addressed = true
			case ref.kind == accessStore && allocated != 0:
				u.stored, allocated = allocated, 0
			case ref.kind == accessLoad && u.mapType == 0:
				u.mapType = t.mapTypeBeside(references, i)
			}
		}
	}
	for _, addr := range slices.Sorted(maps.Keys(uses)) {
		uses[addr].record(r, addr)
	}
}

// passesType reports whether ref makes a type the first argument of a call, as for an allocation.
func (t *target) passesType(ref reference) bool {
	if ref.kind != accessAddress || ref.register != t.arch.arguments[0] || !t.Module.Types.Contains(ref.addr) {
		return false
	}
	return t.isDescriptor(ref.addr)
}

// mapTypeBeside recognises a map operation, whose first two arguments are the type and the map.
func (t *target) mapTypeBeside(references []reference, i int) uint64 {
	load := references[i]
	for _, ref := range references[max(0, i-1):min(len(references), i+2)] {
		adjacent := max(ref.offset-load.offset, load.offset-ref.offset) == t.arch.referenceLength
		if adjacent && load.register == t.arch.arguments[1] && t.passesType(ref) && t.types.kindOf(ref.addr) == reflect.Map {
			return ref.addr
		}
	}
	return 0
}
