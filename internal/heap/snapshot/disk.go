package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const (
	// diskBlock is written at a time: large enough to keep a disk busy, and small beside any limit.
	diskBlock = 1 << 20
	// sector is a multiple of what any disk wants direct transfers to be aligned to.
	sector = 4096
)

// A File is where a Writer puts a snapshot. Only its owner can read it.
type File struct {
	file *os.File
	// path is empty if the file has no name.
	path string
	// frugal keeps the file out of the page cache: directly, or else by flushing each block.
	frugal, direct bool
	block          mapping // aligned, as direct transfers need
	filled         int
	size           int64
}

// CreateFile does not replace a file. A frugal one is slower, and takes no room in the page cache.
func CreateFile(path string, frugal bool) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s already exists; remove it or choose another name", path)
	}
	if err != nil {
		return nil, fmt.Errorf("create the snapshot: %w; choose a folder that you can write to", err)
	}
	return (&File{file: file, path: path, frugal: frugal}).start()
}

// CreateSpool returns a file with no name, which the kernel removes even if caulk is killed.
func CreateSpool(dir string, frugal bool) (*File, error) {
	file, err := os.CreateTemp(dir, "caulk-")
	if err != nil {
		return nil, fmt.Errorf("the snapshot waits on disk until the process runs again, and there is no place for it: %w; set TMPDIR to a folder that you can write to", err)
	}
	_ = os.Remove(file.Name()) // fails only on Windows, where nothing is captured
	return (&File{file: file, frugal: frugal}).start()
}

func (f *File) start() (_ *File, err error) {
	f.direct = f.frugal && bypassCache(f.file)
	if f.block, err = allocate(diskBlock); err != nil {
		f.Discard()
		return nil, err
	}
	return f, nil
}

func (f *File) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n := copy(f.block.data[f.filled:], rest)
		if rest, f.filled = rest[n:], f.filled+n; f.filled == diskBlock {
			if err := f.writeBlock(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (f *File) writeBlock() error {
	_, err := f.file.Write(f.block.data[:(f.filled+sector-1)/sector*sector])
	f.size, f.filled = f.size+int64(f.filled), 0
	if err == nil && f.frugal && !f.direct {
		err = f.file.Sync()
		dropCache(f.file)
	}
	return writeError(err)
}

// Flush ends the writing.
func (f *File) Flush() error {
	if err := f.writeBlock(); err != nil {
		return err
	}
	return writeError(f.file.Truncate(f.size))
}

func writeError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("save the snapshot: %w; choose a disk with more room", err)
}

// WriteTo sends a spool whose Writer has finished.
func (f *File) WriteTo(w io.Writer) (sent int64, err error) {
	if _, err := f.file.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	for sent < f.size {
		n, err := f.file.Read(f.block.data)
		if err != nil {
			return sent, fmt.Errorf("read the snapshot back: %w", err)
		}
		if f.frugal && !f.direct {
			dropCache(f.file)
		}
		if _, err := w.Write(f.block.data[:n]); err != nil {
			return sent, fmt.Errorf("send the snapshot: %w", err)
		}
		sent += int64(n)
	}
	return sent, nil
}

// Close keeps the file, if it has a name.
func (f *File) Close() error {
	if f.block.data != nil {
		_ = f.block.release()
		f.block = mapping{}
	}
	return writeError(f.file.Close())
}

// Discard removes the file.
func (f *File) Discard() {
	_ = f.Close()
	if f.path != "" {
		_ = os.Remove(f.path)
	}
}
