package snapshot

import (
	"errors"
	"os"
	"sync/atomic"
)

// ErrUnmapped is wrapped by the error of a read from an address that the process does not have.
var ErrUnmapped = errors.New("no memory is mapped there")

// ErrExited is wrapped by the error of a read from a process that has ended.
var ErrExited = errors.New("exited")

// A Process is a running program whose memory may be read. It is a Source.
type Process struct {
	PID int
	// Path is the executable's, as the process sees it.
	Path string
	// Executable is open even if it lies in another mount namespace, or was deleted.
	Executable *os.File
	// Bias is what the loader added to the executable's addresses.
	Bias uint64
	// Segments are the parts of the executable that were loaded from the file.
	Segments []Segment

	// memory is /proc/PID/mem, if that is the way in.
	memory *os.File
	frugal bool
	// trimmedAt is the count of blocks read from disk when the page cache was last trimmed.
	trimmedAt atomic.Int64
	abandoned atomic.Pointer[error]
}

// A Segment is a loaded part of an executable.
type Segment struct {
	Range
	Writable bool
	offset   uint64 // in the file
}

// A Thread is the registers of a stopped thread.
type Thread struct {
	PC, SP uint64
	// Link is the link register, on a processor that has one.
	Link uint64
	// Registers are the general ones and the halves of the vector ones, through which Go moves pointers too.
	Registers []uint64
}

// Read fills dst from addr.
func (p *Process) Read(dst []byte, addr uint64) error {
	return p.ReadRanges(dst, []Range{{addr, uint64(len(dst))}})
}

// Abandon makes every read fail with cause from now on.
func (p *Process) Abandon(cause error) { p.abandoned.CompareAndSwap(nil, &cause) }

// Close releases the process's files.
func (p *Process) Close() error {
	if p.memory != nil {
		_ = p.memory.Close() // It was only read.
	}
	return p.Executable.Close()
}
