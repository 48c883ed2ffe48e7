package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// block is what most file systems round a file or a folder up to.
	block = 4 << 10
	// lineSize covers a snapshot's entry in the folder, and its line in the index and in the copy
	// that replaces it.
	lineSize = 512
	// overhead is the folder itself, and the last block of the index and of its copy.
	overhead = 3 * block
	// minSnapshots is how many snapshots of one size a budget must hold. A larger one would cost
	// the recording its whole history.
	minSnapshots = 4
	// thinnedShare is how much of the budget is in use after thinning. The rest lets many snapshots
	// be added for each rewrite of the index.
	thinnedShare = 0.9
)

var errOverBudget = errors.New("it would take more than a quarter of the disk budget")

// A stored snapshot is one that is on the disk.
type stored struct {
	read.IndexEntry
	size int64
}

// makeRoom thins the recording if size more bytes would take it over its budget.
func (f *Folder) makeRoom(size int64) error {
	if f.Budget == 0 {
		return nil
	}
	if need := overhead + f.reserved + minSnapshots*size; need > f.Budget {
		return fmt.Errorf("cannot save a snapshot of %s: %w. Give --disk-budget well over %s",
			units.Bytes(float64(size)), errOverBudget, units.Bytes(float64(need)))
	}
	if f.Size()+size <= f.Budget {
		return nil
	}
	index, _, err := f.readIndex()
	if err != nil {
		return err
	}
	kept, dropped := thin(f.survey(index.Entries), int64(thinnedShare*float64(f.Budget-overhead-f.reserved))-size)
	// The snapshots go before their lines do: that frees the room for the new index, and no reader
	// finds one without its line.
	for _, s := range dropped {
		if err := f.remove(s.Name); err != nil {
			return f.unusable(err)
		}
	}
	syncDir(f.dir)
	f.recount(kept)
	if err := f.writeIndex(entriesOf(kept)); err != nil {
		return f.unusable(err)
	}
	return nil
}

// remove takes a snapshot out of sight in one step, and then deletes it.
func (f *Folder) remove(name string) error {
	partial := filepath.Join(f.dir, partialPrefix+name)
	if err := os.Rename(filepath.Join(f.dir, name), partial); err != nil {
		return err
	}
	return os.RemoveAll(partial)
}

// survey returns the entries whose snapshots are on the disk. It passes over a name that the
// recorder would not give, so that a damaged index cannot make it delete anything else.
func (f *Folder) survey(entries []read.IndexEntry) []stored {
	found := make([]stored, 0, len(entries))
	seen := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if _, err := time.Parse(nameLayout, entry.Name); err != nil || seen[entry.Name] {
			continue
		}
		seen[entry.Name] = true
		files, err := os.ReadDir(filepath.Join(f.dir, entry.Name))
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		size := sizeOf(nil)
		for _, file := range files {
			if info, err := file.Info(); err == nil {
				size += inBlocks(info.Size())
			}
		}
		found = append(found, stored{entry, size})
	}
	return found
}

func (f *Folder) recount(all []stored) {
	f.count, f.used = len(all), total(all)
}

func total(all []stored) (size int64) {
	for _, s := range all {
		size += s.size
	}
	return size
}

func entriesOf(all []stored) []read.IndexEntry {
	entries := make([]read.IndexEntry, len(all))
	for i, s := range all {
		entries[i] = s.IndexEntry
	}
	return entries
}

// sizeOf returns the disk that a snapshot of these files takes.
func sizeOf(files []read.File) int64 {
	size := int64(block + lineSize)
	for _, file := range files {
		size += inBlocks(int64(len(file.Data)))
	}
	return size
}

func inBlocks(size int64) int64 { return (size + block - 1) / block * block }
