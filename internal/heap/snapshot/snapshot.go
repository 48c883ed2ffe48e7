// Package snapshot copies chosen parts of a running process's memory, into this process or into a
// file, and reads such files back. It knows nothing of Go's runtime: package goruntime chooses the
// parts, and adds tables of what it found.
//
// Capture works on linux/amd64 and linux/arm64. Files are read on every system.
package snapshot

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"time"
)

// DefaultMaxPause is short enough for the usual liveness probes and leases, and copies several GiB.
const DefaultMaxPause = 2 * time.Second

// ErrPauseExceeded is wrapped by the error of a capture that gave up at its longest pause.
var ErrPauseExceeded = errors.New("the copy did not finish within the longest pause allowed")

// Info says where a snapshot came from.
type Info struct {
	PID int `json:"pid"`
	// Executable is the program's path, as the process sees it.
	Executable string    `json:"executable"`
	Taken      time.Time `json:"taken"`
	// Started is when the process began. The earliest snapshots lack it.
	Started time.Time `json:"started,omitzero"`
	// Pause is how long the process was stopped.
	Pause time.Duration `json:"pause_ns"`
	// Copied is how many bytes of memory the snapshot holds.
	Copied uint64 `json:"copied_bytes"`
}

// IsSameProcess reports whether two snapshots are of one run. In a container every run has the same id.
func (i Info) IsSameProcess(other Info) bool {
	const drift = 2 * time.Second // The boot time, from which a start is counted, follows the clock.
	return i.PID == other.PID && i.Executable == other.Executable &&
		(i.Started.IsZero() || other.Started.IsZero() || i.Started.Sub(other.Started).Abs() <= drift)
}

// A Range is a run of addresses in the process.
type Range struct{ Addr, Len uint64 }

// End is the first address after the range.
func (r Range) End() uint64 { return r.Addr + r.Len }

// Contains reports whether addr is in the range.
func (r Range) Contains(addr uint64) bool { return addr-r.Addr < r.Len }

// A Table names a stream of bytes that is kept beside the memory.
type Table uint32

// A Sink takes the parts of a snapshot as they are captured.
type Sink interface {
	// Copy takes ranges of the process's memory. It may return before it has read them.
	// The unused parts of them are not needed, and a file has zeros there. Both are in order of address.
	Copy(ranges, unused []Range) error
	// Append adds to a table. It does not keep data.
	Append(table Table, data []byte) error
	// Wait returns when all the ranges have been read.
	Wait() error
}

// A Source is the memory that a Sink copies.
type Source interface {
	// ReadRanges fills dst with the ranges, one after another. It is safe for concurrent use.
	ReadRanges(dst []byte, ranges []Range) error
}

type region struct {
	addr uint64
	data []byte
}

// A Snapshot is parts of a process's memory at one instant. It is safe for concurrent use.
type Snapshot struct {
	Info
	regions  []region // by address
	tables   map[Table][][]byte
	mappings []mapping
}

// index orders the regions, and drops any that lies within another.
func (s *Snapshot) index() {
	slices.SortFunc(s.regions, func(a, b region) int {
		return cmp.Or(cmp.Compare(a.addr, b.addr), cmp.Compare(len(b.data), len(a.data)))
	})
	var end uint64
	s.regions = slices.DeleteFunc(s.regions, func(r region) bool {
		before := end
		end = max(end, r.addr+uint64(len(r.data)))
		return end == before
	})
}

// Bytes returns n bytes of memory, or nil unless one copied range holds them all. The caller must
// not change them.
func (s *Snapshot) Bytes(addr, n uint64) []byte {
	i := sort.Search(len(s.regions), func(i int) bool { return s.regions[i].addr > addr }) - 1
	if i < 0 {
		return nil
	}
	r := s.regions[i]
	offset, size := addr-r.addr, uint64(len(r.data))
	if offset > size || n > size-offset {
		return nil
	}
	return r.data[offset : offset+n : offset+n]
}

// Table returns a copy of all that was appended to a table.
func (s *Snapshot) Table(table Table) []byte { return slices.Concat(s.tables[table]...) }

// Words reads a table that was appended to in whole little-endian words.
func (s *Snapshot) Words(table Table) *Words { return &Words{rest: s.tables[table]} }

// Close releases the memory. Nothing decoded from the snapshot may be used afterwards, except strings.
func (s *Snapshot) Close() error {
	var err error
	for _, m := range s.mappings {
		err = errors.Join(err, m.release())
	}
	s.regions, s.tables, s.mappings = nil, nil, nil
	return err
}

// Words is a position in a table.
type Words struct {
	piece []byte
	rest  [][]byte
}

// More reports whether a word is left.
func (w *Words) More() bool {
	for len(w.piece) < 8 && len(w.rest) > 0 {
		w.piece, w.rest = w.rest[0], w.rest[1:]
	}
	return len(w.piece) >= 8
}

// Next returns the next word, or 0 at the end.
func (w *Words) Next() uint64 {
	if !w.More() {
		return 0
	}
	word := binary.LittleEndian.Uint64(w.piece)
	w.piece = w.piece[8:]
	return word
}

// Merge sorts ranges and joins those that touch, in place.
func Merge(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Addr, b.Addr) })
	merged := ranges[:0]
	for _, r := range ranges {
		if n := len(merged); n > 0 && r.Addr <= merged[n-1].End() {
			merged[n-1].Len = max(merged[n-1].End(), r.End()) - merged[n-1].Addr
		} else if r.Len > 0 {
			merged = append(merged, r)
		}
	}
	return merged
}

const (
	// batchBytes is read at a time: it fits the processor's cache, and takes well under a millisecond.
	batchBytes = 1 << 20
	// batchRanges is the kernel's limit on the ranges of one read (IOV_MAX).
	batchRanges = 1024
)

// inBatches cuts ranges into reads, and calls read with each and its size.
func inBatches(ranges []Range, read func(batch []Range, size uint64) error) error {
	var batch []Range
	var size uint64
	for _, r := range ranges {
		for r.Len > 0 {
			n := min(r.Len, batchBytes-size)
			batch, size = append(batch, Range{r.Addr, n}), size+n
			r = Range{r.Addr + n, r.Len - n}
			if size == batchBytes || len(batch) == batchRanges {
				if err := read(batch, size); err != nil {
					return err
				}
				batch, size = nil, 0
			}
		}
	}
	if size == 0 {
		return nil
	}
	return read(batch, size)
}

// Total is the sum of the ranges' lengths.
func Total(ranges []Range) (n uint64) {
	for _, r := range ranges {
		n += r.Len
	}
	return n
}
