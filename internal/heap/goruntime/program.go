package goruntime

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A program is what is known of an executable before its process is stopped. Snapshots keep it as JSON.
type program struct {
	Version string
	// Arch is a GOARCH.
	Arch     string
	GreenTea bool
	Module   module
	Layout   layout
	Anchors  anchors
}

// A module is the useful part of runtime.moduledata.
type module struct {
	Addr uint64
	// The pclntab's header, and its parts.
	Header                                       uint64
	FuncNames, Files, PCTables, Funcs, FuncIndex snapshot.Range
	Units                                        uint64
	// FuncData and ReadOnly are the bases of functions' attachments and of stack objects' masks.
	FuncData, ReadOnly uint64

	Text, PlainData, Data, BSS, Types snapshot.Range
}

// The words at the start of moduledata, which are the same in every release since 1.20.
const (
	moduleFuncNames = 1
	moduleUnits     = 4
	moduleFiles     = 7
	modulePCTables  = 10
	moduleFuncs     = 13
	moduleFuncIndex = 16
	moduleText      = 22
	modulePlainData = 24
	moduleData      = 26
	moduleBSS       = 28
	moduleTypes     = 37

	// tableMagic is the first word of a pclntab since Go 1.20.
	tableMagic = 0xfffffff1
)

var errNotGo = errors.New("it is not a Go program; check the id, which may be that of a shell or an init process that started the program")

// findModule looks in the writable data for moduledata: a pointer to the pclntab, and then slices of it.
func findModule(mem memory, segments []snapshot.Segment) (module, error) {
	const tableHeaderLimit = 4096 // the names follow the header, which is about 100 bytes
	for _, segment := range slices.Backward(segments) {
		for at := segment.Addr &^ (wordSize - 1); segment.Writable && at+4*wordSize <= segment.End(); at += wordSize {
			b := mem.Bytes(at, 4*wordSize)
			if b == nil {
				break
			}
			header := wordAt(b, 0)
			if wordAt(b, 8)-header-1 >= tableHeaderLimit || wordAt(b, 16) == 0 || wordAt(b, 16) != wordAt(b, 24) {
				continue
			}
			if mem.uint32(header) == tableMagic {
				return readModule(mem, at), nil
			}
		}
	}
	return module{}, errNotGo
}

func readModule(mem memory, addr uint64) module {
	word := func(i uint64) uint64 { return mem.word(addr + i*wordSize) }
	slice := func(i, size uint64) snapshot.Range { return snapshot.Range{Addr: word(i), Len: word(i+1) * size} }
	bounds := func(i uint64) snapshot.Range { return between(word(i), word(i+1)) }
	return module{
		Addr: addr, Header: word(0), Units: word(moduleUnits),
		FuncNames: slice(moduleFuncNames, 1), Files: slice(moduleFiles, 1), PCTables: slice(modulePCTables, 1),
		Funcs: slice(moduleFuncs, 1), FuncIndex: slice(moduleFuncIndex, 8),
		Text: bounds(moduleText), PlainData: bounds(modulePlainData), Data: bounds(moduleData), BSS: bounds(moduleBSS),
	}
}

// holdsGlobal reports whether addr is among the variables that can hold pointers.
func (m *module) holdsGlobal(addr uint64) bool { return m.Data.Contains(addr) || m.BSS.Contains(addr) }

// A layout is the offsets of the runtime's fields, read from the executable's own type descriptors.
type layout struct {
	Span struct {
		Size                                        uint64
		Start, Pages, Slots, SlotSize, Class, State uint64
		FreeIndex, AllocBits, InUse, Specials, Type uint64
	}
	G struct {
		StackLow, StackHigh, SP, PC, Link, Context, SyscallSP, SyscallPC uint64
		Status, ID, CreatedAt, Start, M, Defer, Panic                    uint64
	}
	M      struct{ SignalG, VDSOSP, VDSOPC uint64 }
	Defer  struct{ Func, Link uint64 }
	Timer  struct{ Heap, EntrySize, Entry, Func, Arg uint64 }
	Module struct{ ReadOnly, FuncData, DataMask, BSSMask, Next uint64 }
}

// runtimeStructs finds fields in the structs of package runtime, and remembers the first that is missing.
type runtimeStructs struct {
	byName map[string]*Type
	err    error
}

func (r *runtimeStructs) find(path string) (offset, size uint64) {
	names := strings.Split(path, ".")
	t := r.byName["runtime."+names[0]]
	for _, name := range names[1:] {
		if t == nil {
			break
		}
		fields := t.Fields()
		t = nil
		if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
			offset, t = offset+fields[i].Offset, fields[i].Type
		}
	}
	if t == nil {
		if r.err == nil {
			r.err = unfamiliar("the executable does not describe runtime.%s", path)
		}
		return 0, 0
	}
	return offset, t.Size
}

func readLayout(types *typeTable, descriptors []uint64) (layout, error) {
	r := runtimeStructs{byName: map[string]*Type{}}
	for _, addr := range descriptors {
		if types.kindOf(addr) == reflect.Struct && types.name(types.pkgPathOf(addr)) == "runtime" {
			if t := types.at(addr); t != nil {
				r.byName[t.Name] = t
			}
		}
	}
	var l layout
	for _, field := range []struct {
		offset *uint64
		path   string
	}{
		{&l.Span.Start, "mspan.startAddr"}, {&l.Span.Pages, "mspan.npages"}, {&l.Span.Slots, "mspan.nelems"},
		{&l.Span.SlotSize, "mspan.elemsize"}, {&l.Span.Class, "mspan.spanclass"}, {&l.Span.State, "mspan.state"},
		{&l.Span.FreeIndex, "mspan.freeindex"}, {&l.Span.AllocBits, "mspan.allocBits"}, {&l.Span.InUse, "mspan.allocCount"},
		{&l.Span.Specials, "mspan.specials"}, {&l.Span.Type, "mspan.largeType"},
		{&l.G.StackLow, "g.stack.lo"}, {&l.G.StackHigh, "g.stack.hi"}, {&l.G.SP, "g.sched.sp"}, {&l.G.PC, "g.sched.pc"},
		{&l.G.Link, "g.sched.lr"}, {&l.G.Context, "g.sched.ctxt"}, {&l.G.SyscallSP, "g.syscallsp"}, {&l.G.SyscallPC, "g.syscallpc"},
		{&l.G.Status, "g.atomicstatus"}, {&l.G.ID, "g.goid"}, {&l.G.CreatedAt, "g.gopc"}, {&l.G.Start, "g.startpc"},
		{&l.G.M, "g.m"}, {&l.G.Defer, "g._defer"}, {&l.G.Panic, "g._panic"},
		{&l.M.SignalG, "m.gsignal"}, {&l.M.VDSOSP, "m.vdsoSP"}, {&l.M.VDSOPC, "m.vdsoPC"},
		{&l.Defer.Func, "_defer.fn"}, {&l.Defer.Link, "_defer.link"},
		{&l.Timer.Func, "timer.f"}, {&l.Timer.Arg, "timer.arg"},
		{&l.Module.ReadOnly, "moduledata.rodata"}, {&l.Module.FuncData, "moduledata.gofunc"}, {&l.Module.Next, "moduledata.next"},
		{&l.Module.DataMask, "moduledata.gcdatamask.bytedata"}, {&l.Module.BSSMask, "moduledata.gcbssmask.bytedata"},
	} {
		*field.offset, _ = r.find(field.path)
	}
	_, l.Span.Size = r.find("mspan")
	if types.release.plainTimers {
		l.Timer.Heap, _ = r.find("p.timers")
		l.Timer.EntrySize = wordSize
	} else {
		l.Timer.Heap, _ = r.find("p.timers.heap")
		l.Timer.Entry, _ = r.find("timerWhen.timer")
		_, l.Timer.EntrySize = r.find("timerWhen")
	}
	return l, r.err
}

// unfamiliar is the refusal of a runtime that is not as its version promises.
func unfamiliar(format string, args ...any) error {
	return fmt.Errorf("its runtime is not as caulk expects, so any answer could be wrong: %s; report this with the Go version and build flags, and use caulk diagnose on the program's profiles", fmt.Sprintf(format, args...))
}
