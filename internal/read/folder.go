package read

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caulk-dev/caulk/internal/read/cgroup"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

const (
	// maxWorkers bounds the files that are parsed at once, each of which takes several MiB, so that
	// the peak memory does not grow with the machine.
	maxWorkers = 4
	// lightSize is the most that such a file may unpack to. Larger ones are parsed one at a time.
	lightSize = 2 << 20
)

const errTooManyFiles = saved.Limit("past the limit of 500000 files in folders; give only the folder that holds the evidence")

// AddPath adds a file, an archive, or a folder with all that is under it. It fails only if path itself
// cannot be read, or something is past a limit; a bad file inside becomes a warning.
func (l *Loader) AddPath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, explain(err))
	}
	if !info.IsDir() && filepath.Base(path) == IndexName {
		return l.AddPath(filepath.Dir(path))
	}
	src := source{shown: path, path: canonical(path)}
	if info.IsDir() {
		err = l.addFolder(src)
	} else {
		err = l.addOneFile(src)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, explain(err))
	}
	return l.refusal
}

func (l *Loader) addOneFile(src source) error {
	if l.seenPaths[src.path] {
		return nil
	}
	if l.seenPaths[src.path] = true; l.addHeapFile(src.shown) {
		return nil
	}
	data, err := readFile(src.shown, saved.MaxFileSize, nil)
	if l.refuseIfPastLimit(src.shown, err); err != nil {
		return err
	}
	l.addData(src, data)
	return nil
}

// parseLight parses a small file. For a large one, or an archive, its error is saved.FileSize.
func (r reader) parseLight(file string) outcome {
	var lent loan
	defer lent.end()
	data, err := readFile(file, lightSize, &lent)
	// Some of a cgroup's files can only be written.
	if err != nil && cgroupFile(file) != cgroup.Other {
		return outcome{err: explain(err)}
	}
	if saved.IsArchive(data) {
		return outcome{err: saved.FileSize}
	}
	if data, err = unpack(data, lightSize, &lent); err != nil {
		return outcome{err: err}
	}
	return r.parse(file, data)
}

func (l *Loader) addFolder(folder source) error {
	files, err := l.list(folder)
	if err != nil {
		return err
	}
	if l.listed > saved.MaxFiles {
		l.refuseIfPastLimit(folder.shown, errTooManyFiles)
		return nil
	}
	// A recording's snapshots have none, and are most of the files.
	files = slices.DeleteFunc(files, func(f source) bool { return !f.slot.indexed && l.addHeapFile(f.shown) })
	outcomes := make([]outcome, len(files))
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	for i, file := range files {
		workers.Go(func() error {
			outcomes[i] = l.parseLight(file.shown)
			return nil
		})
	}
	_ = workers.Wait() // Each error is in its outcome.
	for i, o := range outcomes {
		if errors.Is(o.err, saved.FileSize) && l.refusal == nil {
			var data []byte
			if data, o.err = readFile(files[i].shown, saved.MaxFileSize, nil); o.err == nil {
				l.addData(files[i], data)
			}
			o.err = explain(o.err)
		}
		// A file that has gone since it was listed was thinned out by the recorder.
		if !errors.Is(o.err, fs.ErrNotExist) {
			l.keep(files[i], o)
		}
	}
	if len(l.parts)+len(l.heaps.pending) == 0 && len(l.problems) == 0 && len(l.unused) == 0 {
		l.emptyFolders = append(l.emptyFolders, folder.shown)
	}
	return nil
}

// list returns the files under a folder that were not seen before.
func (l *Loader) list(folder source) ([]source, error) {
	if l.seenPaths[folder.path] || l.listed > saved.MaxFiles {
		return nil, nil
	}
	entries, err := os.ReadDir(folder.shown)
	if err != nil {
		return nil, err
	}
	// The index is read after the listing, so that it covers as much of a growing recording as it can.
	slots, err := l.readIndex(folder)
	if err != nil {
		return nil, err
	}
	l.seenPaths[folder.path] = true
	if l.listed += len(entries); l.listed > saved.MaxFiles {
		return nil, nil
	}

	var files []source
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || name == IndexName || saved.Stray(name) {
			continue
		}
		child := source{shown: filepath.Join(folder.shown, name), path: filepath.Join(folder.path, name), slot: folder.slot, unnamed: true}
		if s, ok := slots[name]; ok {
			child.slot = s
		}
		found, err := l.listEntry(child, entry.Type())
		if err != nil {
			l.problems.add(child.shown, explain(err).Error())
		}
		files = append(files, found...)
	}
	return files, nil
}

func (l *Loader) listEntry(src source, mode fs.FileMode) ([]source, error) {
	identity := src.path
	if mode&fs.ModeSymlink != 0 {
		info, err := os.Stat(src.shown)
		if err != nil {
			return nil, err
		}
		mode, identity = info.Mode(), canonical(src.shown)
	}
	switch {
	case mode.IsDir():
		src.path = identity
		files, err := l.list(src)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil // thinned out by the recorder
		}
		return files, err
	case !mode.IsRegular():
		return nil, errors.New("not a regular file; name it by itself to read it")
	case l.seenPaths[identity]:
		return nil, nil
	}
	l.seenPaths[identity] = true
	return []source{src}, nil
}

// readIndex returns the slots of a recording by the names of their sub-folders, or none for a
// folder that is not a recording.
func (l *Loader) readIndex(folder source) (map[string]slot, error) {
	file := filepath.Join(folder.shown, IndexName)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // Most folders have no index.
	}
	data, err := readFile(file, saved.MaxFileSize, nil)
	if err != nil {
		l.problems.add(file, explain(err).Error()+withoutIndex)
	}
	return l.slotsOf(folder.path, file, data)
}

const withoutIndex = "; the folder was read without its index"

// slotsOf reads the content of a recording's index. Only one of a newer caulk is an error.
func (l *Loader) slotsOf(recording, file string, data []byte) (map[string]slot, error) {
	index, err := ParseIndex(data)
	if errors.Is(err, ErrNewerIndex) {
		return nil, err
	}
	if err != nil {
		l.problems.add(file, err.Error()+withoutIndex)
	}
	if l.header.Format == "" {
		l.header = index.Header
	}
	slots := map[string]slot{}
	var times clock
	for _, entry := range index.Entries {
		slots[entry.Name] = newSlot(recording, index.Header.Target, times.correct(entry, file, &l.problems))
	}
	return slots, nil
}

// readFile reads a file or a pipe, up to a size.
func readFile(path string, most int, lent *loan) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	var size int
	if info, err := f.Stat(); err == nil {
		if info.Size() > int64(most) {
			return nil, saved.FileSize
		}
		size = int(info.Size())
	}
	content := lent.buffer(size)
	if _, err := content.ReadFrom(io.LimitReader(f, int64(most)+1)); err != nil {
		return nil, err
	}
	if content.Len() > most {
		return nil, saved.FileSize
	}
	return content.Bytes(), nil
}

// canonical returns one spelling for all the ways to name a path, as far as that can be found out.
func canonical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}

// explain takes the path out of a file system's error, and adds the next step.
func explain(err error) error {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; make it readable, or run caulk as its owner", pathErr.Err)
	default:
		return fmt.Errorf("%w; check the path", pathErr.Err)
	}
}
