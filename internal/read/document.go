package read

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/gctrace"
	"github.com/caulk-dev/caulk/internal/read/kubectl"
	"github.com/caulk-dev/caulk/internal/read/manifest"
	"github.com/caulk-dev/caulk/internal/read/named"
	"github.com/caulk-dev/caulk/internal/read/oomkill"
	"github.com/caulk-dev/caulk/internal/read/page"
	"github.com/caulk-dev/caulk/internal/read/saved"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// maxPieces bounds the pieces of one text. A loop that appends five files a minute takes four days to reach it.
	maxPieces = 30_000
	// maxRows bounds the rows of a text's tables, its containers and its stacks. A large cluster has
	// 150,000 pods, and a large program's profile 20,000 functions.
	maxRows = 300_000
	// maxCells bounds the readings in tables with a header. A dashboard exports a few thousand for each pod.
	maxCells = 100_000
)

const (
	errTooManyPieces = saved.Limit("holds more than the limit of 30,000 tables, dumps and readings for one text; give only a part of it")
	errTooManyCells  = saved.Limit("holds more than the limit of 100,000 readings in tables for one text; give only the program in question")
	errTooManyRows   = saved.Limit("holds more than the limit of 300,000 rows, stacks and containers for one text; give only a part of it")
)

// pasted is what a text holds that belongs to no snapshot.
type pasted struct {
	tables                           []*evidence.Table
	pods                             []evidence.PodUsage
	cycles                           []*gctrace.Cycle
	crashes                          []evidence.Crash
	logs, mentions, figures, defunct []evidence.Sighting
	pieces                           []evidence.Piece
	// measured says that the text holds some piece, and not only prose.
	measured bool
}

func (p *pasted) hasLeads() bool { return len(p.logs)+len(p.mentions) > 0 }

// A document is a file that is being read. Each parser takes the lines that it reads off the page, so
// what is left at the end is prose.
type document struct {
	reader
	file string
	data []byte
	// text and Page are set once the parsers that need less have had their turn.
	text string
	*page.Page

	pasted
	readings   []*reading
	containers []evidence.Container
	kills      []evidence.Kill
	warnings   []evidence.Warning
	// rows, series and cells count towards their limits.
	rows, series, cells int

	// Either of its parts and its error finishes the document.
	outcome
}

// finish makes the document one part, unless there is an error.
func (d *document) finish(p *part, err error) { d.outcome = outcome{[]*part{p}, err} }

func (d *document) finished() bool { return d.full() || d.parts != nil }

// split makes the page that some parsers will search.
func (d *document) split(search []parser) {
	var marks []string
	for _, p := range search {
		marks = append(marks, strings.Split(p.marks, "|")...)
	}
	d.Page, d.err = page.New(d.text, named.MayLabel, marks)
}

// conclude finishes a text that was searched for pieces.
func (d *document) conclude() {
	d.measured = len(d.pieces) > 0
	if !d.measured && d.Skimmed {
		d.err = errUnknown
	} else if !d.measured {
		p, err := parseDoubtful(cgroupFile(d.file), d.text)
		if d.finish(p, err); err == nil && p.Format != FormatUnused {
			return
		}
	}
	d.findPhrases()
	onlyPieces := d.readProse()
	switch {
	case !d.measured && !d.hasLeads() && len(d.warnings) > 0:
		d.err = errors.New(d.warnings[0].Message)
	case d.measured || d.hasLeads() || len(d.figures) > 0:
		d.outcome = outcome{parts: d.collect(onlyPieces)}
	}
}

// collect returns the parts of a text. One that is a single piece and nothing else needs no list of pieces.
func (d *document) collect(onlyPieces bool) []*part {
	slices.SortStableFunc(d.pieces, func(a, b evidence.Piece) int { return cmp.Compare(a.Origin.Line, b.Origin.Line) })
	parts := d.chooseReadings()
	if onlyPieces && len(d.pieces) == 1 {
		d.pieces = nil
		for _, p := range parts {
			p.origin.Line = 0
		}
	}
	if len(d.containers) > 0 {
		parts = append(parts, &part{Summary: Summary{Format: FormatManifest}, containers: distinct(d.containers)})
	}
	if len(d.kills) > 0 {
		parts = append(parts, &part{Summary: Summary{Format: FormatKill}, kills: d.kills})
	}
	found := d.pasted // a copy, which does not keep the page alive
	return append(parts, &part{Summary: Summary{Format: FormatPasted}, pasted: &found, warnings: d.warnings})
}

// full reports whether the text is past a limit, or has failed in another way.
func (d *document) full() bool {
	switch {
	case d.err != nil:
	case len(d.pieces)+len(d.warnings) > maxPieces:
		d.err = errTooManyPieces
	case d.rows > maxRows:
		d.err = errTooManyRows
	case d.series > maxSeries:
		d.err = errTooManySeries
	case d.cells > maxCells:
		d.err = errTooManyCells
	}
	return d.err != nil
}

func (d *document) origin(i int) evidence.Origin {
	return evidence.Origin{Source: d.file, Line: d.Number(i)}
}

// list records a piece by the indexes of its first and last line.
func (d *document) list(from, to int, what string) {
	if !d.full() {
		d.pieces = append(d.pieces, evidence.Piece{Origin: d.origin(from), EndLine: d.Number(to), What: what})
	}
}

// take lists a piece and takes it off the page.
func (d *document) take(from, to int, what string) {
	d.list(from, to, what)
	d.Take(from, to)
}

func (d *document) warn(i int, message string) {
	if !d.full() {
		d.warnings = append(d.warnings, evidence.Warning{Origin: d.origin(i), Message: message})
	}
}

// findCycles leaves a blank for each line of gctrace, since they turn up in the middle of other output.
func (d *document) findCycles() {
	cycles, repeats := gctrace.Find(d.Lines)
	if len(cycles) == 0 {
		return
	}
	d.list(cycles[0].Line, cycles[len(cycles)-1].Line, "gctrace ("+units.Count(float64(len(cycles)), "cycle")+")")
	for _, i := range repeats {
		d.Lines[i] = ""
	}
	for _, c := range cycles {
		d.Lines[c.Line], c.Origin = "", d.origin(c.Line)
	}
	d.cycles = cycles
}

func (d *document) findKills() {
	seen := map[evidence.Kill]bool{}
	for _, piece := range oomkill.Find(d.Lines, maxPieces) {
		kill, from := piece.Kill, piece.Lines[0]
		if d.list(from, piece.Lines[len(piece.Lines)-1], FormatKill.String()); d.full() {
			return
		}
		for _, i := range piece.Lines {
			d.Take(i, i)
		}
		// Two kills may have the same figures, but one that is quoted is a reply's.
		if !seen[kill] || !d.Quoted(from) {
			seen[kill], kill.Origin = true, d.origin(from)
			d.kills = append(d.kills, kill)
		}
	}
}

func (d *document) findDescriptions() {
	for _, piece := range kubectl.FindDescriptions(d.Lines, maxRows) {
		d.take(piece.From, piece.To, "kubectl describe ("+units.Count(float64(len(piece.Containers)), "container")+")")
		d.addContainers(piece.Containers)
	}
}

func (d *document) findManifests() {
	for piece := range manifest.Find(d.Lines) {
		if d.full() {
			return
		}
		// YAML counts more kinds of line break than a page does.
		within := func(line int) int { return min(max(line, piece.From), piece.To) }
		for _, w := range piece.Warnings {
			d.warn(within(w.Origin.Line), w.Message)
		}
		for i, c := range piece.Containers {
			piece.Containers[i].Origin.Line = within(c.Origin.Line)
		}
		if len(piece.Containers) > 0 {
			d.list(piece.From, piece.To, "manifest of "+strings.TrimSuffix(piece.Containers[0].Workload, "/"))
			d.addContainers(piece.Containers)
		}
		// One that is damaged is still no prose.
		d.Take(piece.From, piece.To)
	}
}

func (d *document) addContainers(containers []evidence.Container) {
	if d.rows += len(containers); d.full() {
		return
	}
	for _, c := range containers {
		c.Origin = d.origin(c.Origin.Line)
		d.containers = append(d.containers, c)
	}
}

// distinct keeps one account of each container: the first that shows a kill, or else the first. What
// comes later in a thread is often a proposal, or the state after a fix.
func distinct(containers []evidence.Container) []evidence.Container {
	places := map[containerID]int{}
	var kept []evidence.Container
	for _, c := range containers {
		id := idOf(c)
		switch i, seen := places[id]; {
		case !seen:
			places[id], kept = len(kept), append(kept, c)
		case c.OOMKilled && !kept[i].OOMKilled:
			kept[i] = c
		}
	}
	return kept
}
