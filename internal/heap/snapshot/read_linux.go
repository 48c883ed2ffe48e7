//go:build amd64 || arm64

package snapshot

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// cacheAllowance is how much of the executable a frugal reader may bring into the page cache.
const cacheAllowance = 1 << 20

// chooseReader prefers process_vm_readv, which is the faster. Older container runtimes filter it out,
// and leave /proc/PID/mem.
func (p *Process) chooseReader() error {
	probe := []Range{{p.Segments[len(p.Segments)-1].Addr, 1}}
	_, callErr := p.readByCall(make([]byte, 1), probe)
	if !isDenied(callErr) {
		return nil
	}
	var err error
	if p.memory, err = os.Open(p.proc("mem")); isDenied(err) {
		return p.denial(circumstances{attaching: true, systemCall: true})
	}
	return p.explain(err)
}

// ReadRanges implements Source.
func (p *Process) ReadRanges(dst []byte, ranges []Range) error {
	if cause := p.abandoned.Load(); cause != nil {
		return *cause
	}
	if len(dst) == 0 {
		return nil
	}
	if _, inFile := p.fileOffset(ranges[0]); !inFile {
		return p.readMemory(dst, ranges)
	}
	for i, r := range ranges {
		offset, inFile := p.fileOffset(r)
		if !inFile {
			if err := p.readMemory(dst[:r.Len], ranges[i:i+1]); err != nil {
				return err
			}
		} else if _, err := p.Executable.ReadAt(dst[:r.Len], offset); err != nil {
			return fmt.Errorf("read %s: %w", p.Path, err)
		} else if p.frugal {
			p.trimCache()
		}
		dst = dst[r.Len:]
	}
	return nil
}

// fileOffset locates memory that cannot differ from the executable. Reading it through the process
// would map all of it there, and add it to the process's resident memory.
func (p *Process) fileOffset(r Range) (offset int64, ok bool) {
	for _, s := range p.Segments {
		if !s.Writable && s.Contains(r.Addr) && r.Len <= s.End()-r.Addr {
			return int64(s.offset + r.Addr - s.Addr), true
		}
	}
	return 0, false
}

// BeFrugal keeps what is read of the executable out of the page cache, which counts towards a limit.
func (p *Process) BeFrugal() {
	p.frugal = true
	_ = unix.Fadvise(int(p.Executable.Fd()), 0, 0, unix.FADV_RANDOM) // no reading ahead
}

// trimCache drops the pages of the executable that no process maps, once enough has come from the disk.
func (p *Process) trimCache() {
	const blockSize = 512
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &usage) == nil && (usage.Inblock-p.trimmedAt.Load())*blockSize >= cacheAllowance {
		p.trimmedAt.Store(usage.Inblock)
		dropCache(p.Executable)
	}
}

func (p *Process) readMemory(dst []byte, ranges []Range) error {
	read := p.readByCall
	if p.memory != nil {
		read = p.readByFile
	}
	n, err := read(dst, ranges)
	switch {
	case errors.Is(err, unix.EFAULT), errors.Is(err, unix.EIO), err == nil && n < len(dst):
		return fmt.Errorf("read process %d near %#x: %w", p.PID, ranges[0].Addr, ErrUnmapped)
	case errors.Is(err, io.EOF):
		return p.explain(unix.ESRCH)
	case isDenied(err):
		return p.denial(circumstances{attaching: true})
	}
	return p.explain(err)
}

func (p *Process) readByCall(dst []byte, ranges []Range) (int, error) {
	remote := make([]unix.RemoteIovec, len(ranges))
	for i, r := range ranges {
		remote[i] = unix.RemoteIovec{Base: uintptr(r.Addr), Len: int(r.Len)}
	}
	return unix.ProcessVMReadv(p.PID, []unix.Iovec{{Base: &dst[0], Len: uint64(len(dst))}}, remote, 0)
}

func (p *Process) readByFile(dst []byte, ranges []Range) (done int, err error) {
	for _, r := range ranges {
		if int64(r.End()) < 0 || int64(r.Addr) < 0 {
			return done, unix.EFAULT
		}
		if _, err := p.memory.ReadAt(dst[done:][:r.Len], int64(r.Addr)); err != nil {
			return done, err
		}
		done += int(r.Len)
	}
	return done, nil
}
