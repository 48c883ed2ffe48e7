package read

import (
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/dump"
	"github.com/caulk-dev/caulk/internal/read/pproftext"
)

// crashLead is how far above its first goroutine a dump may say why the process ended.
const crashLead = 10

// findCrashes leaves the goroutines of a crash on the page, as a dump.
func (d *document) findCrashes() {
	for _, crash := range dump.FindCrashes(d.Lines, maxPieces) {
		d.list(crash.Origin.Line, crash.Origin.Line, "out-of-memory crash")
		crash.Origin = d.origin(crash.Origin.Line)
		d.crashes = append(d.crashes, crash)
	}
}

func (d *document) findDumps() {
	for _, piece := range dump.Find(d.Lines, maxRows) {
		if d.full() {
			return
		}
		// A process ends with its crash, so two crashes are no series.
		crashed := slices.ContainsFunc(d.Lines[max(piece.From-crashLead, 0):min(piece.From+crashLead, piece.To+1)], dump.Announces)
		add := func(format Format, samples []evidence.Sample) {
			p := d.stacksPart(format, samples)
			p.goVersion = piece.GoVersion
			r := d.addReading(p, piece.From)
			r.excerpt, r.single = piece.Excerpt, crashed
		}
		// The one goroutine under a crash is that which asked for the memory, and no census.
		if len(d.crashes) == 0 || len(piece.Samples) > 1 || !piece.Excerpt {
			add(FormatGoroutine, piece.Samples)
		}
		if len(piece.Leaked) > 0 {
			add(FormatLeaked, piece.Leaked)
		}
		d.take(piece.From, piece.To, piece.What)
	}
}

var textFormats = map[pproftext.Kind]Format{
	pproftext.Heap: FormatHeap, pproftext.Goroutines: FormatGoroutine, pproftext.Leaked: FormatLeaked,
}

func (d *document) findPprof() {
	// Rows are counted before they are read, since each takes several times the memory of its line.
	for _, line := range d.Lines {
		if strings.Contains(line, "% ") && !strings.ContainsAny(line, `="`) && (strings.Count(line, "% ") == 3 || strings.Contains(line, "% |")) {
			d.rows++
		}
	}
	if d.full() {
		return
	}
	for _, piece := range pproftext.Find(d.Lines) {
		switch prof := piece.Profile; {
		case d.full():
			return
		case piece.Table != nil:
			piece.Table.Origin = d.origin(piece.From)
			d.tables = append(d.tables, piece.Table)
		default:
			p := d.stacksPart(textFormats[prof.Kind], prof.Samples)
			p.time, p.binary, p.Allocated, p.Figures = prof.Time, prof.Binary, prof.Allocated, prof.Figures
			p.profile.period, p.profile.total = prof.Period, prof.Total
			p.doubtIf(prof.Unnamed, "the stacks have addresses but no function names, so only the total was used; "+
				"give the lines that start with # too, or the binary profile")
			d.addReading(p, piece.From).excerpt = prof.Excerpt
		}
		d.take(piece.From, piece.To, piece.What)
	}
}

// stacksPart makes a profile of samples that were read from text.
func (d *document) stacksPart(format Format, samples []evidence.Sample) *part {
	table := d.table
	if table == nil {
		table = newStackTable()
	}
	if d.rows += len(samples); d.full() {
		samples = nil
	}
	rows := make([]row, len(samples))
	waits := map[stackID]*evidence.Wait{}
	for i, s := range samples {
		rows[i] = row{stack: table.intern(s.Stack.Frames), objectSize: s.Size, count: s.Count, bytes: s.Bytes}
		if s.Freed > 0 {
			rows[i].allocated = s.Bytes + s.Freed
		}
		if s.Wait != nil && waits[rows[i].stack] == nil {
			waits[rows[i].stack] = s.Wait
		}
	}
	p := &part{Summary: Summary{Format: format}, profile: pack(rows)}
	p.profile.waits, p.profile.fromText = waits, true
	return p
}
