// Package goruntime finds the Go runtime's structures in a process, chooses what a snapshot must
// hold, and decodes a snapshot into objects, pointers, roots, types and allocation samples.
//
//	snap, err := goruntime.Capture(ctx, pid, snapshot.DefaultMaxPause) // or snapshot.Open(path)
//	defer snap.Close()
//	heap, err := goruntime.Decode(snap)
//	// traverse from heap.Roots(), then:
//	err = heap.CheckReached(reachedBytes)
//
// Every method of Heap and Type is safe for concurrent use. What differs between Go releases is in
// version.go, and between processors in arch.go; all other layouts come from the executable's own type descriptors.
package goruntime

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A Heap is a decoded snapshot.
type Heap struct {
	// Info has the pause, the process and the time.
	Info snapshot.Info
	// GoVersion is such as "go1.26.8".
	GoVersion string
	// GreenTea reports whether that collector is on; Stripped, that no symbols name the globals.
	GreenTea, Stripped bool
	// BucketMaps reports that maps are chains of buckets, as they were until Go 1.24.
	BucketMaps bool
	// AllocatedBytes and AllocatedObjects count the slots in use, garbage not yet swept included.
	AllocatedBytes, AllocatedObjects uint64
	// Runtime has the runtime's own counts.
	Runtime Counts
	// SampleRate is runtime.MemProfileRate: 0 if the program takes no samples.
	SampleRate int64

	slotIndex
	snap      *snapshot.Snapshot
	mem       memory
	program   program
	arch      *arch
	functions *functionTable
	types     *typeTable
	globals   globalIndex
	roots     []Root
	samples   []Sample

	namedOnce sync.Once
	named     map[string]*Type
}

// Counts are the runtime's own figures at the instant of the snapshot.
type Counts struct {
	// MarkedBytes is the live heap that the last finished collection found; 0 before the first.
	MarkedBytes uint64
	// Collecting reports that a collection was marking.
	Collecting bool
}

var errTables = errors.New("the snapshot does not describe a Go program; take another")

// Decode refuses a snapshot of an unknown Go version, or one that disagrees with the runtime's own counts.
func Decode(snap *snapshot.Snapshot) (*Heap, error) {
	h := &Heap{Info: snap.Info, snap: snap, mem: memory{snap}}
	if err := h.decode(); err != nil {
		return nil, h.refusal(err)
	}
	return h, nil
}

func (h *Heap) refusal(err error) error {
	return fmt.Errorf("process %d (%s): %w", h.Info.PID, h.Info.Executable, err)
}

func (h *Heap) decode() error {
	p := &h.program
	if json.Unmarshal(h.snap.Table(tableProgram), p) != nil {
		return errTables
	}
	release, err := releaseOf(p.Version)
	if err != nil {
		return err
	}
	if h.arch, err = archOf(p.Arch); err != nil {
		return err
	}
	h.GoVersion, h.GreenTea, h.BucketMaps = p.Version, p.GreenTea, release.bucketMaps
	h.functions = newFunctionTable(h.mem, &p.Module)
	h.types = &typeTable{mem: h.mem, module: &p.Module, release: release}
	state := h.snap.Words(tableState)
	h.Runtime = Counts{MarkedBytes: state.Next(), Collecting: state.Next() != 0}
	h.SampleRate = int64(state.Next())

	if err := h.decodeSpans(); err != nil {
		return err
	}
	if err := h.checkObjects(); err != nil {
		return err
	}
	h.decodeSamples()
	return h.decodeRoots()
}
