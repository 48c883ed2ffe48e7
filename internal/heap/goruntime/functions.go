package goruntime

import (
	"encoding/binary"
	"sort"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// The offsets in runtime._func, and the indexes of the tables that follow it. debug/gosym reads
// neither stack maps nor inlining, and needs all of the table in memory.
const (
	funcName      = 4
	funcArgs      = 8
	funcSPTable   = 16
	funcFileTable = 20
	funcLineTable = 24
	funcPCData    = 28
	funcUnit      = 32
	funcFlags     = 41
	funcFuncData  = 43
	funcSize      = 44

	flagTopFrame = 1
	flagAssembly = 4

	pcDataStackMap = 1
	pcDataInlining = 2

	funcDataArgs         = 0
	funcDataLocals       = 1
	funcDataStackObjects = 2
	funcDataInlining     = 3
	funcDataArgInfo      = 5
	funcDataWrapped      = 7

	inlinedCallSize = 16
	inlinedCallName = 4
)

// A functionTable reads the program's pclntab, which survives stripping.
type functionTable struct {
	mem    memory
	module *module
	// index has each function's offsets in the text and in the table, and then the end of the text.
	index [][2]uint32
	// pcStep is the unit of the steps in pc: the length of the shortest instruction.
	pcStep uint64
}

func newFunctionTable(mem memory, m *module) *functionTable {
	const headerPCStep = 6
	t := &functionTable{mem: mem, module: m, pcStep: uint64(mem.byte(m.Header + headerPCStep))}
	raw := mem.Bytes(m.FuncIndex.Addr, m.FuncIndex.Len)
	t.index = make([][2]uint32, len(raw)/8)
	for i := range t.index {
		t.index[i] = [2]uint32{binary.LittleEndian.Uint32(raw[8*i:]), binary.LittleEndian.Uint32(raw[8*i+4:])}
	}
	return t
}

// A function is one entry of a functionTable.
type function struct {
	table              *functionTable
	entry, end, record uint64
}

func (t *functionTable) at(i int) function {
	text := t.module.Text.Addr
	return function{t, text + uint64(t.index[i][0]), text + uint64(t.index[i+1][0]), t.module.Funcs.Addr + uint64(t.index[i][1])}
}

func (t *functionTable) all(yield func(function) bool) {
	for i := 0; i+1 < len(t.index) && yield(t.at(i)); i++ { //nolint:revive // yield is the body
	}
}

func (t *functionTable) containing(pc uint64) (function, bool) {
	offset := pc - t.module.Text.Addr
	i := sort.Search(len(t.index), func(i int) bool { return uint64(t.index[i][0]) > offset })
	if i == 0 || i == len(t.index) {
		return function{}, false
	}
	return t.at(i - 1), true
}

// nameAt names the function that starts at pc, if one does.
func (t *functionTable) nameAt(pc uint64) string {
	if f, ok := t.containing(pc); ok && f.entry == pc {
		return f.name()
	}
	return ""
}

// callBefore describes the call that returns to pc, within the innermost inlined function.
func (t *functionTable) callBefore(pc uint64) evidence.Frame {
	f, ok := t.containing(pc)
	if !ok {
		return evidence.Frame{}
	}
	if pc > f.entry {
		pc--
	}
	frame := evidence.Frame{Function: f.name(), Line: max(0, int(f.value(f.field(funcLineTable), pc)))}
	if call, tree := f.pcData(pcDataInlining, pc), f.funcData(funcDataInlining); call >= 0 && tree != 0 {
		name := t.mem.uint32(tree + uint64(call)*inlinedCallSize + inlinedCallName)
		frame.Function = t.mem.cString(t.module.FuncNames, uint64(name))
	}
	if file := f.value(f.field(funcFileTable), pc); file >= 0 {
		name := t.mem.uint32(t.module.Units + 4*(uint64(f.field(funcUnit))+uint64(file)))
		frame.File = t.mem.cString(t.module.Files, uint64(name))
	}
	return frame
}

func (f function) field(offset uint64) uint32 { return f.table.mem.uint32(f.record + offset) }

func (f function) flags() byte { return f.table.mem.byte(f.record + funcFlags) }

func (f function) name() string {
	return f.table.mem.cString(f.table.module.FuncNames, uint64(f.field(funcName)))
}

func (f function) code() []byte { return f.table.mem.Bytes(f.entry, f.end-f.entry) }

func (f function) funcDataCount() uint64 { return uint64(f.table.mem.byte(f.record + funcFuncData)) }

// funcData returns the address of one of the function's attachments, or 0.
func (f function) funcData(i uint64) uint64 {
	if i >= f.funcDataCount() {
		return 0
	}
	offset := f.field(funcSize + 4*(uint64(f.field(funcPCData))+i))
	if offset == ^uint32(0) {
		return 0
	}
	return f.table.module.FuncData + uint64(offset)
}

func (f function) pcData(i uint32, pc uint64) int32 {
	if i >= f.field(funcPCData) {
		return -1
	}
	return f.value(f.field(funcSize+4*uint64(i)), pc)
}

// value looks pc up in a table of steps in value and in pc. It returns -1 if there is none.
func (f function) value(table uint32, pc uint64) int32 {
	tables := f.table.module.PCTables
	if table == 0 || uint64(table) >= tables.Len {
		return -1
	}
	// A table's length is not recorded, and a live process is read at a cost for each byte.
	const window, longestStep = 256, 2 * binary.MaxVarintLen32
	var steps []byte
	value, at, offset := int32(-1), f.entry, uint64(table)
	for {
		if len(steps) < longestStep {
			steps = f.table.mem.Bytes(tables.Addr+offset, min(window, tables.Len-offset))
		}
		change, n := binary.Uvarint(steps)
		if n <= 0 || change == 0 && at != f.entry {
			return -1
		}
		length, m := binary.Uvarint(steps[n:])
		if m <= 0 {
			return -1
		}
		steps, offset = steps[n+m:], offset+uint64(n+m)
		value += int32(-(change & 1) ^ change>>1)
		if at += length * f.table.pcStep; pc < at {
			return value
		}
	}
}

// firstArgument returns the offset of the first among the arguments. It is not 0 if that is passed in
// registers and others are not.
func (f function) firstArgument() (offset uint64, ok bool) {
	const firstOperator, startOfAggregate, deepest = 0xf0, 0xfe, 5
	list := f.funcData(funcDataArgInfo)
	for i := uint64(0); list != 0 && i < deepest; i++ {
		if b := f.table.mem.byte(list + i); b != startOfAggregate {
			return uint64(b), b < firstOperator
		}
	}
	return 0, false
}

// A stackObject is a variable whose address is taken. It is live only if something points to it.
type stackObject struct {
	// offset counts from the top of the locals if negative, else from the arguments.
	offset               int64
	size, ptrBytes, mask uint64
}

// maxStackObjects is far above what a function has, and bounds the work on a damaged table.
const maxStackObjects = 1 << 16

func (f function) stackObjects() []stackObject {
	list, mem := f.funcData(funcDataStackObjects), f.table.mem
	if list == 0 {
		return nil
	}
	objects := make([]stackObject, min(mem.word(list), maxStackObjects))
	for i := range objects {
		record := list + wordSize + 16*uint64(i)
		objects[i] = stackObject{
			offset: int64(int32(mem.uint32(record))), size: uint64(mem.uint32(record + 4)),
			ptrBytes: uint64(mem.uint32(record + 8)), mask: f.table.module.ReadOnly + uint64(mem.uint32(record+12)),
		}
		if int32(objects[i].ptrBytes) < 0 { // until Go 1.24, a GC program in place of a mask
			objects[i].ptrBytes, objects[i].mask = objects[i].size, 0
		}
	}
	return objects
}
