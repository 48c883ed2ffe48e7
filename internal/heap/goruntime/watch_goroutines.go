package goruntime

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

const (
	// profileDepth is where the runtime cuts a goroutine's stack too.
	profileDepth = 128
	// stackWindow is read at a time. It holds most stacks whole.
	stackWindow = 8 << 10
	// walkAttempts allows for a goroutine that woke, or whose stack moved, while it was read.
	walkAttempts = 3
	// stacksHeld bounds the memory for counting. A stack may therefore be emitted more than once.
	stacksHeld = 1024
)

// A standing is all of a goroutine's record that says where it is. If it is the same after a walk as
// before, the goroutine has not run and its stack has not moved.
type standing struct {
	status uint32
	stack  snapshot.Range
	at     cursor
	start  uint64
}

// A step is what unwinding needs to know of a function at one pc.
type step struct {
	size                uint64
	calls               []uint64
	outermost, injected bool
	inRuntime           bool
}

// A stackWalker reads the stacks of goroutines that may run at any moment.
type stackWalker struct {
	*Watcher
	steps  map[uint64]*step
	record []byte
	buffer []byte
	window snapshot.Range
	calls  []uint64
}

// readGoroutines emits the stacks that a goroutine profile would have, and counts the goroutines.
// One that is running has only its entry function.
func (w *Watcher) readGoroutines() (total int64) {
	l := &w.Layout.G
	s := stackWalker{
		Watcher: w, steps: map[uint64]*step{}, buffer: make([]byte, stackWindow),
		record: make([]byte, wordSize+max(l.StackHigh, l.SP, l.PC, l.Link, l.SyscallSP, l.SyscallPC, l.Status, l.Start)),
	}
	counts := map[string]int64{}
	var key []byte
	all := w.mem.slice(w.Anchors.Goroutines)
	for i := uint64(0); i < all.Len && w.live.err == nil; i++ {
		g := w.mem.word(all.Addr + i*wordSize)
		if g == 0 { // The list has grown and moved, and its old place has been cleared.
			w.live.forget()
			all.Addr = w.mem.word(w.Anchors.Goroutines)
			if g = w.mem.word(all.Addr + i*wordSize); g == 0 {
				break
			}
		}
		if !s.read(g) {
			continue
		}
		key = key[:0]
		for _, pc := range s.calls {
			key = binary.LittleEndian.AppendUint64(key, pc)
		}
		counts[string(key)]++
		if total++; len(counts) == stacksHeld {
			w.emitGoroutines(counts)
		}
	}
	w.emitGoroutines(counts)
	return total
}

func (w *Watcher) emitGoroutines(counts map[string]int64) {
	var stack []uint64
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		stack = stack[:0]
		for word := range slices.Chunk([]byte(key), wordSize) {
			stack = append(stack, wordAt(word, 0))
		}
		w.emit(Record{Goroutines: &Goroutines{w.describe(stack), counts[key]}})
	}
	clear(counts)
}

// read sets calls, and reports whether the goroutine is alive and the program's.
func (s *stackWalker) read(g uint64) bool {
	before := s.standingOf(g)
	for range walkAttempts {
		if before.status == statusIdle || before.status == statusDead || before.status == statusDeadExtra {
			return false
		}
		if before.status == statusRunning && !before.stack.Contains(before.at.sp) {
			break
		}
		complete, allRuntime := s.walk(before)
		after := s.standingOf(g)
		if complete && after == before && len(s.calls) > 0 {
			return !allRuntime || !s.isSystem(before.start)
		}
		before = after
	}
	f, ok := s.functions.containing(before.start)
	if !ok || s.isSystem(before.start) {
		return false
	}
	entry := f.entry
	if wrapped := f.funcData(funcDataWrapped); wrapped != 0 {
		entry = s.Module.Text.Addr + uint64(s.mem.uint32(wrapped))
	}
	s.calls = append(s.calls[:0], entry+1)
	return true
}

func (s *stackWalker) isSystem(start uint64) bool {
	name := s.functions.nameAt(start)
	return strings.HasPrefix(name, "runtime.") && name != "runtime.main" && name != "runtime.corostart"
}

// standingOf reads past the cache. A goroutine that cannot be read is idle.
func (s *stackWalker) standingOf(g uint64) standing {
	if !s.live.read(s.record, g) {
		return standing{status: statusIdle}
	}
	l, field := &s.Layout.G, func(offset uint64) uint64 { return wordAt(s.record, offset) }
	now := standing{
		status: uint32(field(l.Status)) &^ statusScanBit, start: field(l.Start),
		stack: between(field(l.StackLow), field(l.StackHigh)), at: cursor{field(l.SP), field(l.PC), field(l.Link)},
	}
	if sp := field(l.SyscallSP); sp != 0 {
		now.at = cursor{sp: sp, pc: field(l.SyscallPC)}
	} else if now.status == statusRunning {
		now.at = cursor{}
	}
	return now
}

func (s *stackWalker) walk(g standing) (complete, allRuntime bool) {
	s.calls, s.window, allRuntime = s.calls[:0], snapshot.Range{}, true
	word := func(addr uint64) uint64 {
		if !s.window.Contains(addr) {
			if !g.stack.Contains(addr) || addr%wordSize != 0 {
				return 0
			}
			s.window = snapshot.Range{Addr: addr, Len: min(stackWindow, g.stack.End()-addr)}
			if !s.live.read(s.buffer[:s.window.Len], addr) {
				clear(s.buffer)
			}
		}
		return wordAt(s.buffer, (addr-s.window.Addr)&^(wordSize-1))
	}
	at, interrupted := g.at, false
	for frames := 0; len(s.calls) < profileDepth && frames < 2*profileDepth; frames++ {
		step := s.stepAt(at.pc, interrupted)
		if step == nil {
			return false, false
		}
		if step.outermost {
			break
		}
		s.calls, allRuntime = append(s.calls, step.calls...), allRuntime && step.inRuntime
		at, interrupted = s.arch.caller(at, step.size, step.injected, word), step.injected
	}
	return true, allRuntime
}

// stepAt takes a return address or, if the function was interrupted, that of its next instruction.
func (s *stackWalker) stepAt(pc uint64, interrupted bool) *step {
	if known := s.steps[pc]; known != nil && !interrupted {
		return known
	}
	f, ok := s.functions.containing(pc)
	if !ok {
		return nil
	}
	size, name, within := f.value(f.field(funcSPTable), pc), f.name(), pc
	if size < 0 {
		return nil
	}
	if !interrupted && pc > f.entry {
		within--
	}
	found := &step{uint64(size), s.appendCalls(nil, f, within), f.flags()&flagTopFrame != 0, isInjected(name), inRuntime(name)}
	if !interrupted {
		s.steps[pc] = found
	}
	return found
}
