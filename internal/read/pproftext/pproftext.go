// Package pproftext finds profiles in text: the reports of "go tool pprof" (top, peek, tree and
// traces) and the debug=1 pages of net/http/pprof. They may stand among other lines, and may have
// lost their headers, their indentation or their end.
package pproftext

import (
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/page"
)

// A Piece is one report or profile. Exactly one of Table and Profile is set.
type Piece struct {
	// From and To are the indexes of its first and last line.
	From, To int
	// What names it for a reader, such as "pprof top table (10 rows)".
	What string
	// Table has no Origin yet.
	Table   *evidence.Table
	Profile *Profile
}

// A Kind says what a Profile counts.
type Kind uint8

// The kinds of profile. Leaked is the goroutineleak profile.
const (
	Heap Kind = iota
	Goroutines
	Leaked
)

// A Profile is a text that has whole stacks.
type Profile struct {
	Kind Kind
	// Time and Binary are from pprof's header, if there is one.
	Time   time.Time
	Binary string
	// Samples are those with something in use. Each has a Stack of its own, and two stacks may be
	// equal.
	Samples []evidence.Sample
	// Period, Allocated and Total are as in [evidence.Profile].
	Period, Allocated, Total int64
	// Excerpt says that the text is only some of a profile, whether or not Total says of how much.
	Excerpt bool
	// Unnamed says that the text has records, but only their addresses, so there are no samples.
	Unnamed bool
	// Figures are those of the MemStats footer.
	Figures evidence.Figures
}

// Find returns the pieces in lines, in order. They do not overlap. Durations are in seconds, or in
// samples where the table counts those.
func Find(lines []string) []Piece {
	f := finder{lines: lines}
	for f.at < len(lines) {
		if line := f.line(f.at); isSpacing(line) || !f.readPiece(line) {
			f.note(line)
			f.at++
		}
	}
	f.shareTotals()
	return f.pieces
}

// A finder walks once through a text.
type finder struct {
	lines []string
	// at indexes the first line that has not been read.
	at      int
	session session
	heading heading
	pieces  []Piece
	tables  []foundTable
}

// readPiece reads the piece that starts with line, the current one, and moves past it. It reports
// false, and stays, if none starts there.
func (f *finder) readPiece(line string) bool {
	return f.readTable(line) || f.readListing(line) || f.readTraces(line) || f.readHeap(line) || f.readCounts(line)
}

// line returns a line without its indentation and the marks of inline code and bold type.
func (f *finder) line(i int) string {
	line := strings.TrimSpace(f.lines[i])
	if line == "" || (line[0] != '`' && line[0] != '*' && line[len(line)-1] != '`') {
		return line
	}
	if inner := strings.Trim(line, "`* "); strings.Contains(inner, ".") || strings.Contains(inner, " ") {
		return inner
	}
	return line
}

// next returns the first line from i on that is not blank, and its index, or "" at the end.
func (f *finder) next(i int) (string, int) {
	for ; i < len(f.lines); i++ {
		if line := f.line(i); line != "" {
			return line, i
		}
	}
	return "", len(f.lines)
}

// isSpacing reports whether a line is blank or a code fence.
func isSpacing(line string) bool { return line == "" || line == page.Break }
