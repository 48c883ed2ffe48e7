package read

import (
	"errors"
	"strings"

	"github.com/caulk-dev/caulk/internal/read/saved"
)

// A parser reads one format, and adds what it says to the document.
type parser struct {
	// reads names the format for a user, or is empty if it needs no mention.
	reads string
	parse func(*document)
	scope scope
}

// A scope says how much of a file a format is.
type scope uint8

const (
	// A parser of a wholeFile finishes the document, unless the file is of another format.
	wholeFile scope = iota
	// A parser of someLines takes each piece that it finds off the page.
	someLines
)

// parsers run in this order until one finishes the document. The strictest come first, and one that
// may quote another format comes before it.
var parsers = [...]parser{
	{"", whole(func(d *document) (*part, error) { return parseBundle(d.data) }), wholeFile},
	{"heap and goroutine profiles", whole(func(d *document) (*part, error) { return parseProfile(d.data, d.table) }), wholeFile},
	{"", (*document).decode, wholeFile},
	{"", whole(parseNamedCgroup), wholeFile},
	{"", whole(parseMistake), wholeFile},
	{"", whole(parseNamedManifest), wholeFile},
	{"Prometheus metrics", whole(func(d *document) (*part, error) { return parseMetrics(d.text) }), wholeFile},
	{"Go's out-of-memory crash", (*document).findCrashes, someLines},
	{"gctrace", (*document).findCycles, someLines},
	{"goroutine dumps", (*document).findDumps, someLines},
	{"pprof's reports", (*document).findPprof, someLines},
	{"OOM-kill messages", (*document).findKills, someLines},
	{"a process's status or smaps", (*document).findProcessFiles, someLines},
	{"kubectl describe", (*document).findDescriptions, someLines},
	{"Kubernetes manifests", (*document).findManifests, someLines},
	{"", (*document).findFragments, someLines},
	{"kubectl top", (*document).findTop, someLines},
	{"", (*document).findBareNumbers, someLines},
	{"a cgroup's memory files", (*document).findCounters, someLines},
	{"ps, top, pmap, docker stats, tables with a header", (*document).findTables, someLines},
	{"labelled figures such as MemStats", (*document).findLabelled, someLines},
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
	var lent loan
	defer lent.end()
	data, err := unpack(data, saved.MaxFileSize, &lent)
	if err != nil {
		return nil, err
	}
	d := &document{reader: r, file: file, data: data}
	for i, p := range parsers {
		if p.scope == someLines && d.Page == nil && !d.finished() {
			if d.refuseEarly(parsers[i:]); !d.finished() {
				d.split()
			}
		}
		if !d.finished() {
			p.parse(d)
		}
	}
	if !d.finished() {
		d.conclude()
	}
	if d.err != nil {
		return nil, d.err
	}
	content := digestOf(data)
	for _, p := range d.parts {
		p.digest = content
	}
	return d.parts, nil
}
