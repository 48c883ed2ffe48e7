package record

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/read"
)

// resume reads the recording that is in the folder, and repairs what a crash can leave: a partial
// snapshot, a line without a snapshot, a snapshot without a line, or half a line.
func (f *Folder) resume() error {
	names, err := f.sweep()
	if err != nil {
		return f.unusable(err)
	}
	if _, err := os.Lstat(f.indexPath()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	index, size, err := f.readIndex()
	if err != nil {
		return err
	}
	if header := index.Header; header.Target != f.target {
		return fmt.Errorf("%s is a recording of %s, not of %s. Give -o another folder", f.dir, header.Target, f.target)
	}
	f.indexSize = size
	kept := f.survey(index.Entries)
	entries := entriesOf(kept)
	f.recount(kept)
	if len(entries) < len(index.Entries) {
		_ = f.writeIndex(entries) // On a full disk the spare lines stay, and readers skip them.
	}

	var seen lifetimes
	if len(entries) > 0 {
		f.last = f.load(entries[len(entries)-1])
		seen.resume(*f.last)
	}
	indexed := make(map[string]bool, len(entries))
	for _, entry := range entries {
		indexed[entry.Name] = true
	}
	for _, name := range names {
		taken, err := time.Parse(nameLayout, name)
		if err != nil || indexed[name] || f.last != nil && taken.Before(f.last.Entry.Time) {
			continue
		}
		f.last = f.load(read.IndexEntry{Name: name, Time: taken})
		seen.observe(f.last.Entry.Run, summarise(f.last.Files))
		f.last.Entry.Lifetime, f.last.Entry.Run = seen.number, seen.run
		if err := f.appendEntry(f.last.Entry, func() error { return nil }); err != nil {
			return f.unusable(err)
		}
		f.count++
		f.used += sizeOf(f.last.Files)
	}
	return nil
}

// sweep removes what was never finished, and returns the names of the other folders in order.
func (f *Folder) sweep() ([]string, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) {
			if err := os.RemoveAll(filepath.Join(f.dir, entry.Name())); err != nil {
				return nil, err
			}
		} else if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// readIndex parses the index's whole lines, and returns their length.
func (f *Folder) readIndex() (read.Index, int64, error) {
	data, err := os.ReadFile(f.indexPath())
	if err != nil {
		return read.Index{}, 0, f.unusable(err)
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	index, err := read.ParseIndex(data)
	if err == nil && index.Header.Format == "" {
		err = errors.New("it has no header")
	}
	if err != nil {
		return read.Index{}, 0, fmt.Errorf("cannot resume from %s: %w. Give -o a new or empty folder", f.indexPath(), err)
	}
	return index, int64(len(data)), nil
}

// load reads what is left of a snapshot. It serves only to tell whether the target has restarted
// since, so a file that is gone is no reason to stop.
func (f *Folder) load(entry read.IndexEntry) *Snapshot {
	snapshot := &Snapshot{Entry: entry}
	dir := filepath.Join(f.dir, filepath.Base(entry.Name))
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		switch data, err := os.ReadFile(filepath.Join(dir, file.Name())); {
		case err != nil:
		case file.Name() == runName:
			snapshot.Entry.Run = string(data)
		default:
			snapshot.Files = append(snapshot.Files, read.File{Name: sourceName(file.Name()), Data: data})
		}
	}
	return snapshot
}
