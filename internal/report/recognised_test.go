package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/result"
)

func TestRecognisedPiecesAreListedWithTheirLinesAndTheRestCounted(t *testing.T) {
	table := result.Piece{Source: "issue.md", Line: 3, EndLine: 18, What: "pprof top table"}
	log := result.Piece{Source: "pod\x1b[2J.log", Line: 7, EndLine: 7, What: "gctrace\a"}
	const first, later = "Read   lines 3-18 of issue.md: pprof top table\n", "       lines 3-18: pprof top table\n"
	for want, pieces := range map[string][]result.Piece{
		first + "       line 7 of pod.log: gctrace\n":                            {table, log},
		first + strings.Repeat(later, 4):                                         slices.Repeat([]result.Piece{table}, 5),
		first + strings.Repeat(later, 3) + "       5 more with --format json.\n": slices.Repeat([]result.Piece{table}, 9),
	} {
		d := leak()
		d.Recognised = pieces
		if got := render(t, text(d, Style{})); !strings.Contains(got, "\n\n"+want+"\nNext") {
			t.Errorf("want, before the next step:\n%s\ngot:\n%s", want, got)
		}
	}
}
