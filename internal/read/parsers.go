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
	// marks are parted by "|". One of them is in every piece of the format, however it is escaped or
	// wrapped, and the parser takes each piece that it finds off the page. A parser with no marks reads a
	// whole file, and finishes the document unless that is of another format.
	marks string
}

// parsers run in this order until one finishes the document. The strictest come first, and one that
// may quote another format comes before it.
var parsers = [...]parser{
	{"", whole(parseBundle), ""},
	{"heap and goroutine profiles", whole(parseProfile), ""},
	{"", (*document).decode, ""},
	{"", whole(parseNamedCgroup), ""},
	{"", whole(parseMistake), ""},
	{"", whole(parseNamedManifest), ""},
	{"Prometheus metrics", whole(parseMetrics), ""},
	{"Go's out-of-memory crash", (*document).findCrashes, "fatal error: "},
	{"gctrace", (*document).findCycles, " MB goal"},
	{"goroutine dumps", (*document).findDumps, "goroutine | +0x"},
	{"pprof's reports", (*document).findPprof, "0% |1% |2% |3% |4% |5% |6% |7% |8% |9% |pprof|profile: | @ 0x|ROUTINE"},
	{"OOM-kill messages", (*document).findKills, "oom-kill|Kill process|Killed process|: usage |cgroup stats"},
	{"a process's status or smaps", (*document).findProcessFiles, " kB"},
	{"kubectl describe", (*document).findDescriptions, "Restart Count|Limits:"},
	{"Kubernetes manifests", (*document).findManifests, "apiVersion|containers"},
	{"", (*document).findFragments, "OOMKilled|memory:|GOMEMLIMIT"},
	{"kubectl top", (*document).findTop, "Mi\n|Gi\n|Mi |Gi |Mi\\n|Mi\""},
	{"", (*document).findBareNumbers, "memory."},
	{"a cgroup's memory files", (*document).findCounters, `anon |rss |active_|slab|shmem |"} |_total |_bytes|_count |go_go|process_|# TYPE`},
	{"ps, top, pmap, docker stats, tables with a header", (*document).findTables, "---|RSS|RES|MiB|GiB|<defunct>| zombie|Memory: "},
	{"labelled figures such as MemStats", (*document).findLabelled, "Alloc|alloc|Heap|heap|nuse|rss|Rss|esident|oroutines|orking_set|orkingSet|orking set"},
}

// whole makes a parser of a function that reads a whole file, or returns errUnknown.
func whole(parse func(*document) (*part, error)) func(*document) {
	return func(d *document) {
		if p, err := parse(d); !errors.Is(err, errUnknown) {
			d.finish(p, err)
		}
	}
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
func (r reader) parse(file string, data []byte) outcome {
	var lent loan
	defer lent.end()
	data, err := unpack(data, saved.MaxFileSize, &lent)
	if err != nil {
		return outcome{err: err}
	}
	d := &document{reader: r, file: file, data: data}
	for i, p := range parsers {
		if p.marks != "" && d.Page == nil && !d.finished() {
			if d.refuseEarly(parsers[i:]); !d.finished() {
				d.split(parsers[i:])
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
		return outcome{err: d.err}
	}
	content := digestOf(data)
	for _, p := range d.parts {
		p.digest = content
	}
	return d.outcome
}
