package record

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// heapsName is the recording's folder of heap snapshots.
	heapsName = "heaps"
	// heapEvery bounds how old the latest is if the recorder or the program is killed. Each costs a pause.
	heapEvery = time.Hour
	// heapRetry is the wait after a failure, so that a program that cannot be copied is not stopped at every sample.
	heapRetry = 10 * time.Minute
	// heapNearShare is the share of the limit from which a kill may come before the next snapshot.
	heapNearShare = 0.85
)

// A heapRole is why a heap snapshot is kept. A file is named for its lifetime and its role.
type heapRole string

const (
	firstHeap     heapRole = "first"
	latestHeap    heapRole = "latest"
	nearLimitHeap heapRole = "near-limit"
)

var errHeapOverBudget = errors.New("it does not fit in the half of --disk-budget that heap snapshots have")

// Heaps keeps a few heap snapshots in a recording: the first and the latest of the program's run, and
// the last that was taken near the limit, with the first of that run.
type Heaps struct {
	dir    string
	budget int64
	// copyTo writes a heap snapshot.
	copyTo func(io.Writer) error

	// lifetime is that of the last sample, and due the time before which only a new reason counts.
	lifetime   int
	due, retry time.Time
	sampled    bool
	// tooLarge reports that a snapshot did not fit, so the next would not either.
	tooLarge bool
}

// KeepHeaps sets half of the folder's budget aside for heap snapshots.
func (f *Folder) KeepHeaps(copyTo func(io.Writer) error) *Heaps {
	h := &Heaps{dir: filepath.Join(f.dir, heapsName), budget: f.Budget / 2, copyTo: copyTo}
	f.reserved = max(h.budget, f.reserved)
	return h
}

// heapsSize is the disk that the heap snapshots in a folder take.
func heapsSize(dir string) (size int64) {
	files, _ := os.ReadDir(dir) // Most recordings have none.
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += inBlocks(info.Size())
		}
	}
	if len(files) > 0 {
		size += block
	}
	return size
}

// After takes a heap snapshot if a sample calls for one.
func (h *Heaps) After(s Snapshot) error {
	now := s.Entry.Time
	if h.sampled && s.Entry.Lifetime != h.lifetime {
		h.retry, h.tooLarge = time.Time{}, false
	}
	h.lifetime, h.sampled = s.Entry.Lifetime, true
	var role heapRole
	switch {
	case now.Before(h.retry):
		return nil
	case !h.has(firstHeap):
		role = firstHeap
	case !h.has(nearLimitHeap) && measure(s.Files, summarise(s.Files)).share >= heapNearShare:
		role = nearLimitHeap
	case now.Before(h.due):
		return nil
	default:
		role = latestHeap
	}
	err := h.take(role)
	if h.due = now.Add(heapEvery); err != nil {
		h.retry = now.Add(heapRetry)
	}
	return err
}

// Finish takes the latest snapshot, when the recording ends.
func (h *Heaps) Finish() error {
	if !h.has(firstHeap) {
		return h.take(firstHeap)
	}
	return h.take(latestHeap)
}

func (h *Heaps) path(lifetime int, role heapRole) string {
	return filepath.Join(h.dir, fmt.Sprintf("run%d-%s.snapshot", lifetime, role))
}

func (h *Heaps) has(role heapRole) bool {
	_, err := os.Stat(h.path(h.lifetime, role))
	return err == nil
}

// take writes a snapshot whole or not at all, and never goes over the budget on the way.
func (h *Heaps) take(role heapRole) error {
	if h.tooLarge {
		return nil
	}
	if err := os.MkdirAll(h.dir, dirMode); err != nil {
		return err
	}
	partial := filepath.Join(h.dir, partialPrefix+"snapshot")
	_ = os.Remove(partial) // what a crash left
	defer func() { _ = os.Remove(partial) }()
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	to := bufio.NewWriter(&heapWriter{heaps: h, file: file, room: h.budget - heapsSize(h.dir), spare: h.superseded(role)})
	if err = h.copyTo(to); err == nil {
		err = errors.Join(to.Flush(), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(partial, h.path(h.lifetime, role))
	}
	if h.tooLarge {
		return fmt.Errorf("%w, which is %s; give a larger budget", errHeapOverBudget, units.Bytes(float64(h.budget)))
	}
	if err == nil {
		for _, old := range h.superseded(role) {
			if old != h.path(h.lifetime, role) {
				_ = os.Remove(old) // It is tried again after the next snapshot.
			}
		}
	}
	return err
}

// superseded lists the files that a new snapshot makes needless.
func (h *Heaps) superseded(role heapRole) (paths []string) {
	files, _ := os.ReadDir(h.dir)
	var lifetimes []int
	for _, file := range files {
		var lifetime int
		if _, err := fmt.Sscanf(file.Name(), "run%d-", &lifetime); err == nil {
			lifetimes = append(lifetimes, lifetime)
		}
	}
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	for _, lifetime := range slices.Compact(lifetimes) {
		if lifetime != h.lifetime && (role == nearLimitHeap || !exists(h.path(lifetime, nearLimitHeap))) {
			paths = append(paths, h.path(lifetime, firstHeap), h.path(lifetime, nearLimitHeap))
		}
		paths = append(paths, h.path(lifetime, latestHeap))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !exists(path) })
}

// A heapWriter keeps a snapshot within the budget. It gives up the spare files early if it must.
type heapWriter struct {
	heaps *Heaps
	file  *os.File
	room  int64
	spare []string
}

func (w *heapWriter) Write(data []byte) (int, error) {
	for w.room-block < int64(len(data)) {
		if len(w.spare) == 0 {
			w.heaps.tooLarge = true
			return 0, errHeapOverBudget
		}
		if info, err := os.Stat(w.spare[0]); err == nil && os.Remove(w.spare[0]) == nil {
			w.room += inBlocks(info.Size())
		}
		w.spare = w.spare[1:]
	}
	w.room -= int64(len(data))
	return w.file.Write(data)
}
