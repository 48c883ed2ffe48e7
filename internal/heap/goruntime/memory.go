package goruntime

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A byteSource is a snapshot or a live process. Bytes returns nil for memory that it lacks, and
// what it returns may change at the next call.
type byteSource interface {
	Bytes(addr, n uint64) []byte
}

// A memory reads values. What is missing reads as zero, which every caller takes for "none".
type memory struct{ byteSource }

func (m memory) word(addr uint64) uint64 {
	if b := m.Bytes(addr, 8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (m memory) uint32(addr uint64) uint32 {
	if b := m.Bytes(addr, 4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

func (m memory) byte(addr uint64) byte {
	if b := m.Bytes(addr, 1); b != nil {
		return b[0]
	}
	return 0
}

// slice reads the pointer and length of a slice or string.
func (m memory) slice(addr uint64) snapshot.Range {
	return snapshot.Range{Addr: m.word(addr), Len: m.word(addr + wordSize)}
}

// cString reads the string at an offset in a table of strings that end in zero.
func (m memory) cString(table snapshot.Range, offset uint64) string {
	for n := uint64(128); offset < table.Len; n *= 8 {
		b := m.Bytes(table.Addr+offset, min(n, table.Len-offset))
		if end := bytes.IndexByte(b, 0); end >= 0 {
			return string(b[:end])
		}
		if uint64(len(b)) < n {
			break
		}
	}
	return ""
}

func wordAt(b []byte, offset uint64) uint64 { return binary.LittleEndian.Uint64(b[offset:]) }

func between(start, end uint64) snapshot.Range {
	return snapshot.Range{Addr: start, Len: max(start, end) - start}
}

const (
	// cacheBlock is the chunk in which the runtime allocates its span records.
	cacheBlock = 16 << 10
	// cacheBlocks makes 4 MiB, which leaves --save within its 64.
	cacheBlocks = 256
	// frugalBlocks makes 1 MiB.
	frugalBlocks = 64
	// maxRead is above the size of any function or table that is read whole.
	maxRead = 16 << 20
)

// A liveMemory reads a process through a small cache, to spare system calls. It is for one goroutine.
type liveMemory struct {
	process *snapshot.Process
	held    []uint64 // each slot's block number
	blocks  []byte
	scratch []byte
	// err is the first failure other than a bad address. It ends all reading.
	err error
}

func newLiveMemory(process *snapshot.Process, frugal bool) *liveMemory {
	blocks := cacheBlocks
	if frugal {
		blocks = frugalBlocks
	}
	return &liveMemory{process: process, held: make([]uint64, blocks), blocks: make([]byte, blocks*cacheBlock)}
}

// forget drops what was read while the process ran.
func (m *liveMemory) forget() { clear(m.held) }

// Bytes implements byteSource.
func (m *liveMemory) Bytes(addr, n uint64) []byte {
	block, offset := addr/cacheBlock, addr%cacheBlock
	if block == 0 || n > maxRead || m.err != nil {
		return nil
	}
	if offset+n <= cacheBlock {
		slot := block & uint64(len(m.held)-1) // a power of two
		data := m.blocks[slot*cacheBlock:][:cacheBlock]
		if m.held[slot] == block || m.read(data, addr-offset) {
			m.held[slot] = block
			return data[offset : offset+n]
		}
		m.held[slot] = 0
	}
	if uint64(len(m.scratch)) < n {
		m.scratch = make([]byte, 2*n)
	}
	if !m.read(m.scratch[:n], addr) {
		return nil
	}
	return m.scratch[:n]
}

func (m *liveMemory) read(dst []byte, addr uint64) bool {
	err := m.process.Read(dst, addr)
	if err != nil && !errors.Is(err, snapshot.ErrUnmapped) {
		m.err = err
	}
	return err == nil
}
