package goruntime

import (
	"debug/elf"
	"encoding/hex"
	"errors"
	"io"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A Watcher reads what a program's pprof and metrics endpoints would serve, from its memory. It
// never stops the program. It is for one goroutine.
type Watcher struct {
	*target
	vars     watchedVariables
	identity Identity
	// wrapperID marks the functions that the compiler generates, which profiles leave out.
	wrapperID byte
	// named has the offsets in the text of the calls that have been described.
	named map[uint32]struct{}
	// published is the last collection whose heap profile was read.
	published uint32
	emit      func(Record)
}

// A Record is one part of a reading. Just one field is set.
type Record struct {
	// Call comes once in a Watcher's life, before the first stack that has it.
	Call       *Call       `json:"call,omitempty"`
	Bucket     *Bucket     `json:"bucket,omitempty"`
	Goroutines *Goroutines `json:"goroutines,omitempty"`
	// Summary ends a reading.
	Summary *Summary `json:"summary,omitempty"`
}

// A Call describes an address in a stack. Stacks are innermost first, with an address for each inlined call too.
type Call struct {
	PC uint64 `json:"pc"`
	evidence.Frame
}

// Goroutines counts those that have one stack.
type Goroutines struct {
	Stack []uint64 `json:"stack"`
	Count int64    `json:"count"`
}

// An Identity says which program is being read.
type Identity struct {
	PID        int    `json:"pid"`
	Executable string `json:"executable"`
	BuildID    string `json:"build_id"`
	GoVersion  string `json:"go_version"`
	CodeStart  uint64 `json:"code_start"`
	CodeEnd    uint64 `json:"code_end"`
}

// A Summary is the rest of a reading.
type Summary struct {
	Identity
	Figures Figures `json:"figures"`
	// SampleRate is runtime.MemProfileRate: 0 if the program takes no samples.
	SampleRate int64 `json:"sample_rate"`
	// Profile is nil if no collection has published one since the last reading. Any buckets are void then.
	Profile *Publication `json:"profile"`
}

// Watch prepares to read a Go process. If frugal is set it spares memory even where there is room.
func Watch(pid int, frugal bool) (*Watcher, error) {
	t, err := openTarget(pid, frugal)
	if err != nil {
		return nil, err
	}
	w := &Watcher{target: t, named: map[uint32]struct{}{}}
	code := newRuntimeCode(t.functions, t.arch)
	for _, f := range code.functions {
		w.wrapperID = max(w.wrapperID, f.id()) // It is the last of the ids in every release.
	}
	w.vars, err = code.watchedVariables(t.Anchors)
	if err = t.refusal(err); err != nil {
		t.close()
		return nil, err
	}
	w.identity = Identity{pid, t.process.Path, buildID(t.process.Executable), t.Version, t.Module.Text.Addr, t.Module.Text.End()}
	t.types, t.descriptors = nil, nil
	t.stopGuard()
	return w, nil
}

// buildID is the GNU one, as in the profiles that the program writes itself, or "".
func buildID(executable io.ReaderAt) string {
	const noteHeader, longest = 16, 64
	file, err := elf.NewFile(executable)
	if err != nil {
		return ""
	}
	note := file.Section(".note.gnu.build-id")
	if note == nil || note.Size <= noteHeader || note.Size > noteHeader+longest {
		return ""
	}
	data, err := note.Data()
	if err != nil {
		return ""
	}
	return hex.EncodeToString(data[noteHeader:])
}

// Close releases the process's files.
func (w *Watcher) Close() { w.close() }

// Read gives emit the records of the present moment, each of which is valid only during the call.
// After an error the Watcher is of no more use.
func (w *Watcher) Read(emit func(Record)) error {
	if err := w.guard.check(0, ""); err != nil {
		return err
	}
	defer w.guard.watch(w.process)()
	w.emit = emit
	w.live.forget()
	if w.mem.word(w.Module.Addr) != w.Module.Header || w.mem.slice(w.Anchors.Goroutines).Len == 0 {
		return w.refusal(errors.New("it is still starting, or has just become another program; try again"))
	}
	s := Summary{Identity: w.identity, SampleRate: int64(w.mem.word(w.Anchors.SampleRate))}
	var err error
	if s.Figures, err = w.readFigures(); err == nil && s.SampleRate > 0 {
		s.Profile, err = w.readProfile()
	}
	if err == nil {
		s.Figures.Goroutines = w.readGoroutines()
	}
	if err = w.refusal(err); err == nil {
		emit(Record{Summary: &s})
	}
	return err
}

// describe emits the calls of a stack that are new, and returns the stack without any outside Go's code.
func (w *Watcher) describe(stack []uint64) []uint64 {
	kept := stack[:0]
	for _, pc := range stack {
		if !w.Module.Text.Contains(pc) {
			continue
		}
		kept = append(kept, pc)
		offset := uint32(pc - w.Module.Text.Addr)
		if _, known := w.named[offset]; !known {
			w.named[offset] = struct{}{}
			w.emit(Record{Call: &Call{pc, w.functions.callBefore(pc)}})
		}
	}
	return kept
}

// appendCalls appends the calls that are open at pc, from the innermost inlined one outwards.
func (w *Watcher) appendCalls(stack []uint64, f function, pc uint64) []uint64 {
	const inlinedCallParent, deepestInlining = 8, 100
	tree := f.funcData(funcDataInlining)
	for range deepestInlining {
		index := f.pcData(pcDataInlining, pc)
		if index < 0 || tree == 0 {
			break
		}
		call := tree + uint64(index)*inlinedCallSize
		if w.mem.byte(call) != w.wrapperID {
			stack = append(stack, pc+1)
		}
		pc = f.entry + uint64(w.mem.uint32(call+inlinedCallParent))
	}
	if f.id() != w.wrapperID {
		stack = append(stack, pc+1)
	}
	return stack
}

func (f function) id() byte { return f.table.mem.byte(f.record + funcFlags - 1) }

// MayBeGo is false only of a process that can be read, and has no Go runtime.
func MayBeGo(pid int) bool {
	p, err := snapshot.OpenProcess(pid)
	if err != nil {
		return true
	}
	defer func() { _ = p.Close() }()
	p.BeFrugal()
	_, err = findModule(memory{newLiveMemory(p, true)}, p.Segments)
	return !errors.Is(err, errNotGo)
}
