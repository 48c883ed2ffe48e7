package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/caulk-dev/caulk/internal/read"
)

const (
	lockName = ".lock"
	// runName holds the run in the first snapshot of one, in case a crash costs that its line.
	runName = ".run"
	// partialPrefix marks what is still being written. Readers skip names that start with a dot.
	partialPrefix = ".partial-"
	// Profiles and metrics hold the names of functions, clusters and tenants.
	dirMode, fileMode = 0o700, 0o600
)

// A Folder is a recording that is open for writing. A crash at any moment loses at most the
// snapshot that was being written, and the folder can be read all the while.
type Folder struct {
	// Budget is how many bytes of disk the recording may take, or 0 for any number. Add keeps
	// within it by thinning.
	Budget int64
	// Metrics, PID and Flags go into the header of a new recording.
	Metrics string
	PID     int
	Flags   map[string]string

	dir, target string
	lock        *flock.Flock
	// made is whether Open made the folder.
	made bool
	// indexSize is the length of the index's whole lines. It is 0 while there is no index.
	indexSize int64
	// count and used are all that is kept of the snapshots, so that memory does not grow with them.
	count int
	used  int64
	// reserved is the part of the budget that heap snapshots have.
	reserved int64
	last     *Snapshot
	// run is that of the last line that was added.
	run string
}

// Open starts a recording of target in dir, or resumes the one that is there.
func Open(dir, target string) (*Folder, error) {
	f := &Folder{dir: dir, target: target, lock: flock.New(filepath.Join(dir, lockName), flock.SetPermissions(fileMode))}
	if err := f.claim(); err != nil {
		return nil, err
	}
	f.reserved = heapsSize(filepath.Join(dir, heapsName))
	if err := f.resume(); err != nil {
		return nil, errors.Join(err, f.lock.Unlock())
	}
	return f, nil
}

// claim makes the folder and locks it. It writes nothing into a folder that is not caulk's.
func (f *Folder) claim() error {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		f.made = true
		err = os.MkdirAll(f.dir, dirMode)
	}
	if err != nil {
		return f.unusable(err)
	}
	if _, err := os.Lstat(f.indexPath()); err == nil {
		if _, _, err := f.readIndex(); err != nil {
			return err
		}
	} else {
		for _, entry := range entries {
			if !ignorable(entry.Name()) {
				return fmt.Errorf("%s is not empty and is not a recording. Give -o a new or empty folder", f.dir)
			}
		}
	}
	locked, err := f.lock.TryLock()
	if err != nil {
		return f.unusable(err)
	}
	if !locked {
		return fmt.Errorf("another caulk is recording into %s. Stop it, or give -o another folder", f.dir)
	}
	return nil
}

// ignorable reports whether a folder that holds only such names counts as empty: they come from a
// recorder that died early, or from the system, as on a fresh volume.
func ignorable(name string) bool {
	return name == lockName || strings.HasPrefix(name, partialPrefix) || name == "lost+found" || name == ".DS_Store"
}

// Last returns the last snapshot that the folder held when it was opened, or nil.
func (f *Folder) Last() *Snapshot { return f.last }

// Len returns the number of snapshots in the recording.
func (f *Folder) Len() int { return f.count }

// Size returns about how many bytes of disk the recording takes, or has set aside for heap snapshots.
func (f *Folder) Size() int64 { return overhead + f.used + f.reserved }

// Add writes a snapshot whole or not at all.
func (f *Folder) Add(s Snapshot) error {
	s.Files = compress(s.Files)
	if s.Entry.Run != "" && s.Entry.Run != f.run {
		s.Files = append(s.Files, read.File{Name: runName, Data: []byte(s.Entry.Run)})
	}
	size := sizeOf(s.Files)
	if err := f.makeRoom(size); err != nil {
		return err
	}
	if err := f.add(s); err != nil {
		return f.unusable(err)
	}
	f.count++
	f.used += size
	return nil
}

func (f *Folder) add(s Snapshot) error {
	if f.indexSize == 0 {
		// The header waits for the first snapshot, so that a mistyped target does not claim the folder.
		if err := f.writeIndex(nil); err != nil {
			return err
		}
	}
	partial, final := filepath.Join(f.dir, partialPrefix+s.Entry.Name), filepath.Join(f.dir, s.Entry.Name)
	if err := os.Mkdir(partial, dirMode); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }() // What stays is removed on resuming.
	for _, file := range s.Files {
		if err := writeFile(filepath.Join(partial, file.Name), file.Data); err != nil {
			return err
		}
	}
	syncDir(partial)
	if err := f.appendEntry(s.Entry, func() error { return os.Rename(partial, final) }); err != nil {
		return err
	}
	syncDir(f.dir)
	f.run = s.Entry.Run
	return nil
}

// writeIndex replaces the index in one step.
func (f *Folder) writeIndex(entries []read.IndexEntry) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	header := read.IndexHeader{Format: read.IndexFormat, Version: read.IndexVersion, Target: f.target, Metrics: f.Metrics, PID: f.PID, Flags: f.Flags}
	if err := encoder.Encode(header); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	partial := filepath.Join(f.dir, partialPrefix+read.IndexName)
	defer func() { _ = os.Remove(partial) }() // What stays is removed on resuming.
	if err := writeFile(partial, lines.Bytes()); err != nil {
		return err
	}
	if err := os.Rename(partial, f.indexPath()); err != nil {
		return err
	}
	syncDir(f.dir)
	f.indexSize = int64(lines.Len())
	return nil
}

// appendEntry adds a line to the index, and at once calls reveal to put its snapshot in place. In
// that order, no reader finds a snapshot that lacks its line.
func (f *Folder) appendEntry(entry read.IndexEntry, reveal func() error) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	index, err := os.OpenFile(f.indexPath(), os.O_WRONLY, fileMode)
	if err != nil {
		return err
	}
	defer func() { _ = index.Close() }()
	if err = index.Truncate(f.indexSize); err == nil {
		_, err = index.WriteAt(append(line, '\n'), f.indexSize)
	}
	if err == nil {
		err = reveal()
	}
	if err != nil {
		_ = index.Truncate(f.indexSize) // If this fails too, the next append does it.
		return err
	}
	_ = index.Sync() // Resuming restores a line that is lost.
	f.indexSize += int64(len(line)) + 1
	return nil
}

// Close lets another recorder in. A folder that never got a snapshot is left as it was found.
func (f *Folder) Close() error {
	if err := f.lock.Unlock(); err != nil {
		return fmt.Errorf("cannot unlock %s: %w", f.dir, err)
	}
	if f.indexSize == 0 {
		_ = os.Remove(f.lock.Path())
		if f.made {
			_ = os.Remove(f.dir)
		}
	}
	return nil
}

func (f *Folder) indexPath() string { return filepath.Join(f.dir, read.IndexName) }

func (f *Folder) unusable(err error) error {
	return fmt.Errorf("cannot record into %s: %w. Give -o a folder that you can write to, on a disk with room", f.dir, rootCause(err))
}

// writeFile writes a file, and waits until it is on the disk.
func writeFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}

// syncDir makes a folder's names survive a power cut, where it can: Windows and some network file
// systems cannot sync a folder.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
