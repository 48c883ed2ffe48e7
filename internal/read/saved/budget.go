package saved

import (
	"io"
)

const (
	// MaxFileSize bounds a file, and what it unpacks to. A million series of metrics fit in it.
	MaxFileSize = 256 << 20
	// MaxUnpackedSize bounds what all the archives of a run unpack to, with the gzip files in them.
	// It is 16 times the largest archive, and takes seconds to reach.
	MaxUnpackedSize = 4 << 30
	// MaxFiles bounds the entries, of any kind, in all the archives of a run. A recording of 10,000
	// snapshots has 130,000, and twice that if macOS zipped it.
	MaxFiles = 500_000
	// MaxNesting bounds archives within archives, counting the outermost. A zip of a support bundle
	// that holds a tar for each pod has three.
	MaxNesting = 8
	// MaxInnerZipSize bounds the zip files inside an archive that are open at once. A zip cannot be
	// read as a stream, so each is in memory beside the outermost archive.
	MaxInnerZipSize = 128 << 20
)

// A Limit is what input was refused for, with what to do about it.
type Limit string

func (l Limit) Error() string { return string(l) }

const giveLess = "; unpack the archive and give only the profiles, metrics and text that matter"

// The limits, which stand for MaxFileSize and the others.
const (
	FileSize     Limit = "larger than the limit of 256 MiB for one file, unpacked; leave it out, or give only the part that matters"
	UnpackedSize Limit = "past the limit of 4 GiB for all that archives unpack to" + giveLess
	Files        Limit = "past the limit of 500000 files in archives" + giveLess
	Nesting      Limit = "past the limit of 8 archives nested in one another" + giveLess
	InnerZipSize Limit = "past the limit of 128 MiB for zip files inside an archive; unpack the outer archive and give what it holds"
)

// A LimitError says that an archive was refused for being past a limit.
type LimitError struct {
	// Name is the file at which the limit was passed.
	Name  string
	Limit Limit
}

func (e *LimitError) Error() string { return e.Name + ": " + string(e.Limit) }

// A Budget counts what the archives of one run have used of the limits. The zero value is ready. It
// is not safe for concurrent use.
type Budget struct {
	unpacked uint64
	files    int
}

func (b *Budget) spendBytes(name string, n uint64) error {
	if n > MaxUnpackedSize-b.unpacked {
		return &LimitError{name, UnpackedSize}
	}
	b.unpacked += n
	return nil
}

func (b *Budget) spendFiles(name string, n int) error {
	if n > MaxFiles-b.files {
		return &LimitError{name, Files}
	}
	b.files += n
	return nil
}

// A meter charges a budget for what is read through it. Past the limit, every read fails.
type meter struct {
	source  io.Reader
	name    string
	budget  *Budget
	refusal error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.refusal != nil {
		return 0, m.refusal
	}
	n, err := m.source.Read(p)
	if m.refusal = m.budget.spendBytes(m.name, uint64(n)); m.refusal != nil {
		return 0, m.refusal
	}
	return n, err
}
