package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// inMiB makes a ledger, with its total, of figures in MiB.
func inMiB(parts result.Ledger) result.Ledger {
	l := result.Ledger{}
	for part, mib := range parts {
		l[part] = mib * units.MiB
		l[ledger.Total] += mib * units.MiB
	}
	return l
}

func outsideHeap() *result.Diagnosis {
	return &result.Diagnosis{
		Verdict: result.OutsideHeap, Summary: "Native memory grows 150 MiB an hour.",
		Window:   result.Window{Snapshots: 24, Seconds: 7200},
		LedgerOf: ledger.Container, WorkingSetBytes: 700 * units.MiB, LimitBytes: 1024 * units.MiB,
		Ledger: inMiB(result.Ledger{
			ledger.LiveHeap: 28, ledger.Garbage: 25, ledger.Stacks: 2, ledger.Metadata: 5, ledger.Native: 600,
			ledger.InactiveCache: 90, ledger.Tmpfs: 0, ledger.ReclaimableKernel: 38, ledger.Unexplained: 2,
		}),
		LedgerGrowth: inMiB(result.Ledger{
			ledger.LiveHeap: 1, ledger.Garbage: 0, ledger.Stacks: 0, ledger.Metadata: 1, ledger.Native: 300,
			ledger.InactiveCache: -40, ledger.Unexplained: 0,
		}),
		Findings: []result.Finding{{
			Kind: "native", Role: result.Cause, Title: "Memory is held outside the Go runtime",
			Evidence: []string{"+300 MiB while Go's own total is flat"}, Fix: "Free every C allocation.",
		}},
	}
}

func compared() *result.Diagnosis {
	d := leak()
	d.Next, d.Caveats = nil, nil
	d.LedgerOf = ledger.Process
	d.Ledger = inMiB(result.Ledger{ledger.LiveHeap: 224, ledger.Garbage: 120, ledger.IdleHeap: 9, ledger.Stacks: 30, ledger.Metadata: 12})
	d.Comparison = &result.Comparison{
		Parts: []result.Difference{{Name: string(ledger.LiveHeap), Unit: result.UnitBytes, Sick: 224 * units.MiB, Healthy: 40 * units.MiB}},
		Sites: []result.Difference{
			{Name: "example.com/op/remote.(*Connector).ClientFor", Unit: result.UnitBytes, Sick: 190 * units.MiB},
			{Name: "main.watch", Unit: result.UnitCount, Sick: 4000, Healthy: 12},
			{Name: "main.load", Unit: result.UnitBytes, Sick: 2 * units.MiB, Healthy: 9 * units.MiB},
			{Name: "main.parse", Unit: result.UnitBytes, Sick: 6 * units.MiB},
		},
	}
	return d
}

func TestLedgersAndComparisonsReadAsTheirGoldenFiles(t *testing.T) {
	golden(t, "outside-heap.txt", text(outsideHeap(), Style{}))
	golden(t, "outside-heap-narrow.txt", text(outsideHeap(), Style{Width: 60}))
	golden(t, "compared.txt", text(compared(), Style{}))
	golden(t, "no-window.txt", text(&result.Diagnosis{
		Verdict: result.Inconclusive, Summary: "One figure cannot show growth.",
		LedgerOf: ledger.WorkingSet, Ledger: result.Ledger{ledger.Total: 400 * units.MiB},
		WorkingSetBytes: 400 * units.MiB, LimitBytes: 512 * units.MiB,
	}, Style{}))
	golden(t, "healthy.txt", text(&result.Diagnosis{
		Verdict: result.NoLeak, Summary: "The live heap has levelled off.", Window: result.Window{Snapshots: 30},
		LedgerOf: ledger.WorkingSet, Ledger: inMiB(result.Ledger{ledger.LiveHeap: 60, ledger.Unexplained: 70}),
		Comparison: &result.Comparison{},
		Findings: []result.Finding{{
			Kind: "bounded-cache", Role: result.Note, Title: "A cache filled up", Fix: "Give it a smaller bound.",
			Evidence: []string{"+40 MiB, and has slowed or stopped"},
			Culprit:  &result.Culprit{Frame: evidence.Frame{Function: "main.remember", File: "main.go", Line: 7}},
		}},
	}, Style{}))
}

func TestASmallPartThatGrowsKeepsItsRow(t *testing.T) {
	d := outsideHeap()
	d.LedgerGrowth = inMiB(result.Ledger{ledger.Stacks: 2})
	if out := render(t, text(d, Style{})); !strings.Contains(out, ledger.Stacks.Label()) {
		t.Error(out)
	}
}

func TestAnyLedgerFoldsToASmallTableAndLosesNoByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SampledFrom(ledger.Parts())
		d := &result.Diagnosis{
			LedgerOf:     ledger.Container,
			Ledger:       rapid.MapOf(parts, rapid.Int64Range(0, 1<<36)).Draw(t, "now"),
			LedgerGrowth: rapid.MapOf(parts, rapid.Int64Range(-1<<36, 1<<36)).Draw(t, "growth"),
		}
		rows := knownRows(d)
		folded := fold(slices.Clone(rows))
		want, _ := sums(rows)
		if got, _ := sums(folded); got != want || len(folded) > ledgerRows {
			t.Fatalf("%v became %v", rows, folded)
		}
		width := rapid.IntRange(60, 140).Draw(t, "width")
		var out strings.Builder
		if err := Text(&out, d, Style{Width: width}); err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(out.String()) {
			if ansi.StringWidth(line) > width {
				t.Fatalf("wider than %d: %q", width, line)
			}
		}
	})
}
