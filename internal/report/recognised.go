package report

import (
	"fmt"
	"slices"

	"github.com/caulk-dev/caulk/internal/result"
)

// shownPieces is enough for the usual bug report, and keeps a long thread from filling the screen.
const shownPieces = 4

// recognised lists what was found inside longer texts, so that a reader can tell what was missed.
func (p *page) recognised(pieces []result.Piece) {
	if len(pieces) == 0 {
		return
	}
	p.blankLine()
	c := p.column("Read", bold, labelIndent)
	oneSource := !slices.ContainsFunc(pieces, func(piece result.Piece) bool { return piece.Source != pieces[0].Source })
	shown := pieces
	if len(pieces) > shownPieces+1 {
		// Counting a single piece would take the line that shows it.
		shown = pieces[:shownPieces]
	}
	for i, piece := range shown {
		place := lineRange(piece)
		switch {
		case place == "":
			place = piece.Source
		case piece.Source != "" && (i == 0 || !oneSource):
			place += " of " + piece.Source
		}
		c.item(place + ": " + piece.What)
	}
	if more := len(pieces) - len(shown); more > 0 {
		c.prose(faint, fmt.Sprintf("%d more with --format json.", more))
	}
}

func lineRange(piece result.Piece) string {
	switch {
	case piece.Line == 0:
		return ""
	case piece.EndLine <= piece.Line:
		return fmt.Sprintf("line %d", piece.Line)
	}
	return fmt.Sprintf("lines %d-%d", piece.Line, piece.EndLine)
}
