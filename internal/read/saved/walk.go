package saved

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"strings"
)

const (
	// maxName is how much of an entry's path is kept. Linux allows no more, while tar allows a megabyte.
	maxName = 4096
	// collectAfter is how many bytes are buffered between collections of garbage. Left alone, the
	// collector lets a heap double, and this one may hold the largest archive and the largest entry.
	collectAfter = 64 << 20
)

var (
	errEncrypted = errors.New("this entry is encrypted; unpack the archive with its password and give the folder")
	errMethod    = errors.New("this entry is compressed by a method other than deflate; unpack the archive and give the folder")
	errEmpty     = errors.New("the archive holds no files but folders, links and strays; pack it again with the files themselves")
)

// Walk calls visit for each file in an archive, in the archive's order, with the name
// name/path/of/entry. It follows archives within, and skips folders, links and strays. A gzip file that
// is no archive is given as it is, still compressed, and so is data itself if it is no archive. The
// caller may keep what visit is given.
//
// An entry or an archive that cannot be read is given to visit with no data and an error, which does
// not repeat the name, and the walk goes on.
//
// Walk's own error is always a *LimitError. The whole archive is measured first, so nothing has then
// been visited, and the budget is as it was.
func (b *Budget) Walk(name string, data []byte, visit func(name string, data []byte, err error)) error {
	if len(data) > MaxFileSize {
		return &LimitError{name, FileSize}
	}
	if !IsArchive(data) {
		visit(name, data, nil)
		return nil
	}
	measuring := walker{budget: *b}
	if err := measuring.outermost(name, data); err != nil {
		return err
	}
	visiting := walker{budget: *b, visit: visit, buffered: measuring.buffered}
	*b = measuring.budget
	return visiting.outermost(name, data)
}

// A walker makes one pass over an archive. Its methods return any error of reading, and settle
// parts those that end the walk from those that are reported.
type walker struct {
	budget Budget
	// visit is nil in the pass that measures, which keeps nothing in memory but inner zips.
	visit func(name string, data []byte, err error)
	// depth counts the archives that are open, and held the bytes of the inner zips among them.
	depth int
	held  int64
	// visits counts the calls of visit.
	visits int
	// buffered counts the bytes read into memory since the last collection.
	buffered int64
}

func (w *walker) outermost(name string, data []byte) error {
	var err error
	if isZip(data) {
		w.depth++
		err = w.zip(name, data)
	} else {
		err = w.archive(name, bytes.NewReader(data))
	}
	if err = w.settle(name, err); err == nil && w.visits == 0 {
		w.report(name, nil, errEmpty)
	}
	return err
}

func (w *walker) report(name string, data []byte, err error) {
	if w.visit != nil {
		w.visits++
		w.visit(name, data, err)
	}
}

// settle passes on a refusal, and reports any other error as damage to the named file.
func (w *walker) settle(name string, err error) error {
	if refusal, ok := errors.AsType[*LimitError](err); ok {
		return refusal
	}
	if err != nil {
		w.report(name, nil, fmt.Errorf("cut short or damaged (%w); fetch or copy the archive again", err))
	}
	return nil
}

// archive walks a stream of which IsArchive is true.
func (w *walker) archive(name string, r io.Reader) error {
	if w.depth == MaxNesting {
		return &LimitError{name, Nesting}
	}
	w.depth++
	defer func() { w.depth-- }()

	head, r, err := w.gunzip(name, r)
	if err != nil {
		return err
	}
	if !isZip(head) {
		return w.tar(name, r)
	}
	w.collect()
	room := MaxInnerZipSize - w.held
	data, err := io.ReadAll(io.LimitReader(r, room+1))
	if err != nil {
		return err
	}
	if int64(len(data)) > room {
		return &LimitError{name, InnerZipSize}
	}
	w.buffered += int64(len(data))
	w.held += int64(len(data))
	defer func() { w.held -= int64(len(data)) }()
	return w.zip(name, data)
}

// collect frees earlier buffers, if they are large, before another is made.
func (w *walker) collect() {
	if w.buffered >= collectAfter {
		w.buffered = 0
		runtime.GC()
	}
}

// gunzip undoes any gzip, at the budget's expense, and returns the start and the whole of what is inside.
func (w *walker) gunzip(name string, r io.Reader) (head []byte, whole io.Reader, err error) {
	head, whole = peek(r)
	for layer := 0; layer < gzipLayers && isGzip(head); layer++ {
		inner, err := gzip.NewReader(whole)
		if err != nil {
			return nil, nil, err
		}
		head, whole = peek(&meter{source: inner, name: name, budget: &w.budget})
	}
	return head, whole, nil
}

func (w *walker) zip(name string, data []byte) error {
	// archive/zip loads every record of the directory, however many the zip says there are.
	if bytes.Count(data, []byte(zipDirectory)) > MaxFiles-w.budget.files {
		return &LimitError{name, Files}
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	if err := w.budget.spendFiles(name, len(archive.File)); err != nil {
		return err
	}
	for _, f := range archive.File {
		// Windows PowerShell writes backslashes, which archive/zip does not take for a folder's.
		if f.Mode()&(fs.ModeDir|fs.ModeSymlink) != 0 || strings.HasSuffix(f.Name, `\`) || Stray(f.Name) {
			continue
		}
		entry := entryName(name, f.Name)
		if err := w.settle(entry, w.zipEntry(entry, f)); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) zipEntry(name string, f *zip.File) error {
	const encrypted = 1
	if f.Flags&encrypted != 0 {
		w.report(name, nil, errEncrypted)
		return nil
	}
	r, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		w.report(name, nil, errMethod)
		return nil
	}
	if err != nil {
		return err
	}
	defer r.Close()
	// archive/zip reads no further than these sizes. The packed one matters where entries overlap.
	if err := w.budget.spendBytes(name, max(f.UncompressedSize64, f.CompressedSize64)); err != nil {
		return err
	}
	return w.entry(name, r, int64(f.UncompressedSize64))
}

func (w *walker) tar(name string, r io.Reader) error {
	archive := tar.NewReader(r)
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a gzip or a zip around the tar comes at the very end.
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := w.budget.spendFiles(name, 1); err != nil {
			return err
		}
		if h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeGNUSparse || Stray(h.Name) {
			continue
		}
		entry := entryName(name, h.Name)
		if isSparse(h) {
			// Its holes are made up by the reader, and so pass no meter.
			if err := w.budget.spendBytes(entry, uint64(h.Size)); err != nil {
				return err
			}
		}
		if err := w.settle(entry, w.entry(entry, archive, h.Size)); err != nil {
			return err
		}
	}
}

func isSparse(h *tar.Header) bool {
	for key := range h.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return h.Typeflag == tar.TypeGNUSparse
}

// entry walks, measures or visits one entry. Its reader yields no more than size bytes.
func (w *walker) entry(name string, r io.Reader, size int64) error {
	head, r := peek(r)
	switch {
	case IsArchive(head):
		return w.archive(name, r)
	case size > MaxFileSize:
		return &LimitError{name, FileSize}
	case w.visit == nil && isGzip(head):
		return w.measureGzip(name, r)
	case w.visit == nil:
		return nil
	}
	w.collect()
	w.buffered += size
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	// A zip entry's checksum is checked by the read that finds its end.
	if _, err := io.Copy(io.Discard, r); err != nil {
		return err
	}
	w.report(name, data, nil)
	return nil
}

func (w *walker) measureGzip(name string, r io.Reader) error {
	_, r, err := w.gunzip(name, r)
	if err != nil {
		return err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(r, MaxFileSize+1))
	if size > MaxFileSize {
		return &LimitError{name, FileSize}
	}
	return err
}

// entryName gives a path that stays under the archive's name and is safe to print.
func entryName(archive, entry string) string {
	entry = Clean(entry[max(0, len(entry)-maxName):])
	entry = strings.Map(func(r rune) rune {
		switch r {
		case '\\':
			return '/'
		case '\n', '\t':
			return ' '
		}
		return r
	}, entry)
	return archive + path.Clean("/"+entry)
}
