package goruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/caulk-dev/caulk/internal/collect/process"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// Capture stops a Go process for at most maxPause and copies what can hold pointers. It returns a
// [RoomError] if the copy and its analysis might not fit under a limit that caulk shares with the process.
func Capture(ctx context.Context, pid int, maxPause time.Duration) (*snapshot.Snapshot, error) {
	t, err := openTarget(pid, false)
	if err != nil {
		return nil, err
	}
	defer t.close()
	expected := t.plan()
	if err := t.guard.check(analysisFactor*expected+analysisBase, "use --save and analyse the file elsewhere, "); err != nil {
		return nil, err
	}
	buffer, err := snapshot.NewBuffer(t.process, expected)
	if err != nil {
		return nil, err
	}
	info, err := t.capture(ctx, maxPause, buffer)
	if err != nil {
		buffer.Discard()
		return nil, err
	}
	return buffer.Finish(info), nil
}

// A target is a Go process whose executable has been understood.
type target struct {
	program
	process   *snapshot.Process
	guard     guard
	stopGuard func()
	// frugal reports that memory is to be spared at the cost of time.
	frugal      bool
	live        *liveMemory
	mem         memory
	release     release
	arch        *arch
	functions   *functionTable
	types       *typeTable
	descriptors []uint64
	// image is what a snapshot needs of the memory that does not change.
	image []snapshot.Range
}

// openTarget is frugal if it is asked to be, or if there is little room. Close the target.
func openTarget(pid int, frugal bool) (*target, error) {
	p, err := snapshot.OpenProcess(pid)
	if err != nil {
		return nil, err
	}
	t := &target{process: p, guard: guard{pid, process.RoomBeside(pid)}}
	t.stopGuard = t.guard.watch(p)
	if t.frugal = frugal || t.guard.isTight(0); t.frugal {
		p.BeFrugal()
	}
	if err = t.guard.check(workingMemory, ""); err == nil {
		t.live = newLiveMemory(p, t.frugal)
		t.mem = memory{t.live}
		err = t.refusal(t.inspect())
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *target) close() {
	t.stopGuard()
	_ = t.process.Close() // It was only read.
}

// plan chooses the image, and returns about how many bytes a capture will copy.
func (t *target) plan() uint64 {
	t.image = t.neededImage()
	return snapshot.Total(t.image) + t.estimate()
}

// refusal prefers a failure to read, which makes anything look wrong, to what looked wrong.
func (t *target) refusal(err error) error {
	if t.live.err != nil || err == nil {
		return t.live.err
	}
	return fmt.Errorf("process %d (%s): %w", t.process.PID, t.process.Path, err)
}

func (t *target) inspect() (err error) {
	if t.Module, err = findModule(t.mem, t.process.Segments); err != nil {
		if version := versionOf(t.process.Executable); version != "" {
			return unsupported(version)
		}
		return err
	}
	t.Arch = runtime.GOARCH
	if t.arch, err = archOf(t.Arch); err != nil {
		return err
	}
	m := &t.Module
	t.functions = newFunctionTable(t.mem, m)
	code := newRuntimeCode(t.functions, t.arch)
	t.Version, t.GreenTea = code.version(t.mem), code.greenTea()
	if t.release, err = releaseOf(t.Version); err != nil {
		return err
	}
	if t.Anchors, err = code.anchors(m, t.release); err != nil {
		return err
	}

	m.Types = between(t.mem.word(m.Addr+moduleTypes*wordSize), t.mem.word(m.Addr+t.release.etypesWord*wordSize))
	t.types = &typeTable{mem: t.mem, module: m, release: t.release}
	for addr := m.Types.Addr; addr < m.Types.End() && t.live.err == nil; addr += wordSize {
		if t.types.isStatic(addr) {
			t.descriptors = append(t.descriptors, addr)
		}
	}
	if t.Layout, err = readLayout(t.types, t.descriptors); err != nil {
		return err
	}
	if t.mem.word(m.Addr+t.Layout.Module.Next) != 0 {
		return errors.New("it has loaded Go plugins or shared libraries, whose variables caulk cannot read; use caulk diagnose on its profiles")
	}
	m.ReadOnly, m.FuncData = t.mem.word(m.Addr+t.Layout.Module.ReadOnly), t.mem.word(m.Addr+t.Layout.Module.FuncData)
	return nil
}

// capture records all that cannot change while the process runs, and only the rest while it stands.
func (t *target) capture(ctx context.Context, maxPause time.Duration, sink snapshot.Sink) (snapshot.Info, error) {
	r := &recorder{sink: sink}
	recordJSON(r, tableProgram, t.program)
	for _, addr := range t.descriptors {
		r.words(tableTypes, addr)
	}
	t.recordSymbols(r)
	t.recordUses(r)
	t.recordStores(r)
	r.copy(t.image)
	if err := cmp.Or(r.flush(), t.live.err); err != nil {
		return snapshot.Info{}, err
	}

	info := snapshot.Info{PID: t.process.PID, Executable: t.process.Path, Started: process.Started(t.process.PID), Taken: time.Now()}
	var err error
	info.Pause, err = t.process.WhileStopped(ctx, maxPause, func(threads []snapshot.Thread) error {
		t.live.forget()
		err := t.recordStopped(r, threads)
		return cmp.Or(r.flush(), t.refusal(err))
	})
	return info, err
}

func (t *target) recordStopped(r *recorder, threads []snapshot.Thread) error {
	m, a := &t.Module, &t.Anchors
	dataMask, bssMask := t.mem.word(m.Addr+t.Layout.Module.DataMask), t.mem.word(m.Addr+t.Layout.Module.BSSMask)
	if t.mem.word(m.Addr) != m.Header || dataMask == 0 || bssMask == 0 || t.mem.slice(a.Goroutines).Len == 0 {
		return errors.New("it is still starting, or has just become another program; try again")
	}
	r.bytes(tableDataMask, t.mem.Bytes(dataMask, maskBytes(m.Data.Len)))
	r.bytes(tableBSSMask, t.mem.Bytes(bssMask, maskBytes(m.BSS.Len)))
	r.words(tableState, t.mem.word(a.Marked), uint64(t.mem.uint32(a.Phase)), t.mem.word(a.SampleRate))
	r.copy([]snapshot.Range{m.Data, m.BSS})
	if err := t.recordSpans(r); err != nil {
		return err
	}
	t.recordDue(r)
	t.recordGoroutines(r, threads)
	return nil
}

// maskBytes is the size of a mask with a bit for each word of size bytes.
func maskBytes(size uint64) uint64 { return (size/wordSize + 7) / 8 }
