package read

import (
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/caulk-dev/caulk/internal/read/saved"
)

// A parser reads one format. It finishes the document if the format is the whole file. Otherwise it
// takes the lines of each piece that it finds off the page, and adds what they say.
type parser struct {
	// reads names the format for a user, or is empty for a step that needs no mention.
	reads string
	parse func(*document)
}

// parsers run in this order until one finishes the document. Among those that search a page, the
// strictest come first, and one that may quote another format comes before it.
var parsers = [...]parser{
	{"", whole(func(d *document) (*part, error) { return parseBundle(d.data) })},
	{"heap and goroutine profiles", whole(func(d *document) (*part, error) { return parseProfile(d.data, d.table) })},
	{"", (*document).decode},
	{"", whole(parseNamedCgroup)},
	{"", whole(parseMistake)},
	{"", whole(parseNamedManifest)},
	{"Prometheus metrics", whole(func(d *document) (*part, error) { return parseMetrics(d.text) })},

	{"", (*document).split},
	{"Go's out-of-memory crash", (*document).findCrashes},
	{"gctrace", (*document).findCycles},
	{"goroutine dumps", (*document).findDumps},
	{"pprof's reports", (*document).findPprof},
	{"OOM-kill messages", (*document).findKills},
	{"a process's status or smaps", (*document).findProcessFiles},
	{"kubectl describe", (*document).findDescriptions},
	{"Kubernetes manifests", (*document).findManifests},
	{"", (*document).findFragments},
	{"kubectl top", (*document).findTop},
	{"", (*document).findBareNumbers},
	{"a cgroup's memory files", (*document).findCounters},
	{"ps, top, pmap, docker stats, tables with a header", (*document).findTables},
	{"labelled figures such as MemStats", (*document).findLabelled},
	{"", (*document).conclude},
}

// whole makes a parser of a function that reads a whole file, or returns errUnknown.
func whole(parse func(*document) (*part, error)) func(*document) {
	return func(d *document) {
		if p, err := parse(d); !errors.Is(err, errUnknown) {
			d.finish(only(p, err))
		}
	}
}

func only(p *part, err error) ([]*part, error) {
	if err != nil {
		return nil, err
	}
	return []*part{p}, nil
}

// readable lists the formats for a user.
func readable() string {
	var names []string
	for _, p := range parsers {
		if p.reads != "" {
			names = append(names, p.reads)
		}
	}
	return strings.Join(names, ", ")
}

// A reader holds what parsers need besides a file. It is safe for concurrent use.
type reader struct {
	// table takes the stacks. If it is nil, they are left out.
	table *stackTable
	// logPhrases and words are looked for in text.
	logPhrases, words []string
	selector          Selector
}

// parse reads a file into one part or more. Its name matters only where the content is bare numbers.
func (r reader) parse(file string, data []byte) ([]*part, error) {
	data, err := unpack(data, saved.MaxFileSize)
	if err != nil {
		return nil, err
	}
	d := &document{reader: r, file: file, data: data}
	for _, p := range parsers {
		if p.parse(d); d.full() || d.parts != nil {
			break
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	digest := sha256.Sum256(data)
	for _, p := range d.parts {
		p.digest = digest
	}
	return d.parts, nil
}
