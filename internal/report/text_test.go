package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const longCommand = "caulk diagnose http://localhost:6060 --for 30m --every 30s --target-token-file /var/run/secrets/token --format json"

func leak() *result.Diagnosis {
	return &result.Diagnosis{
		Schema: result.Schema, Verdict: result.Leak, Where: result.GoHeap,
		Summary: "The Go heap grows 41 MiB an hour.",
		Window:  result.Window{Snapshots: 5, Seconds: 7200, Lifetimes: 1},
		Series: &result.Series{Name: "live heap", Unit: result.UnitBytes, Values: []float64{
			142 * units.MiB, 160 * units.MiB, 185 * units.MiB, 201 * units.MiB, 224 * units.MiB,
		}},
		Findings: []result.Finding{{
			Kind: "transport-cache", Role: result.Cause, Title: "Many Kubernetes clients were built",
			Culprit: &result.Culprit{
				Frame:   evidence.Frame{Function: "example.com/op/remote.(*Connector).ClientFor", File: "remote/connector.go", Line: 32},
				Callers: []evidence.Frame{{Function: "example.com/op/controller.(*Reconciler[go.shape.*a/b.C]).Reconcile"}},
			},
			BytesPerReconcile: 8600,
			Evidence: []string{
				"+79 MiB (±13) under transport.(*tlsTransportCache).get, rising in 4 of 4 intervals",
				"8.4 KiB a reconcile & <client-go v0.34.2> never evicts from its transport cache, however long a transport has gone unused",
			},
			Fix: "Keep one client for each cluster, or upgrade to client-go v0.36.",
		}, {
			Kind: "memory-limit", Role: result.Risk, Title: "GOMEMLIMIT is 850 MiB, above the 512 MiB limit", Fix: "Set it to 460 MiB.",
		}},
		Caveats:  []string{"Connections close after 90 s."},
		Next:     []result.Step{{Why: "After the fix, watch it again:", Command: longCommand}},
		Warnings: []string{"cpu.pb.gz is a CPU profile"},
	}
}

// crowded has more causes, callers and notes than fit on a screen.
func crowded() *result.Diagnosis {
	d := &result.Diagnosis{
		Verdict: result.Suspect, Summary: "Goroutines rose between two snapshots.",
		Window: result.Window{Snapshots: 2, Lifetimes: 3},
		Series: &result.Series{Name: "goroutines", Unit: result.UnitCount, Values: []float64{40, 12000}},
	}
	var callers []evidence.Frame
	for i := range 7 {
		callers = append(callers, evidence.Frame{Function: fmt.Sprintf("example.com/op/api/v1.step%d", i)})
	}
	for i := range 5 {
		culprit := &result.Culprit{Frame: evidence.Frame{Function: fmt.Sprintf("main.work%d", i), File: "main.go", Line: i}, Likely: i%2 == 0}
		if i == 0 {
			culprit.Callers = callers
		}
		d.Findings = append(d.Findings,
			result.Finding{Kind: "stuck-goroutine", Role: result.Cause, Title: "Many goroutines wait", Culprit: culprit, Goroutines: int64(4000 - 900*i)},
			result.Finding{Kind: "unbounded-growth", Role: result.Note, Title: "This site only ever grew", Evidence: []string{"+2 MiB"}, Culprit: culprit})
	}
	return d
}

func text(d *result.Diagnosis, style Style) func(io.Writer) error {
	return func(w io.Writer) error { return Text(w, d, style) }
}

func TestDiagnosesReadAsTheirGoldenFiles(t *testing.T) {
	quiet := &result.Diagnosis{Verdict: result.NoLeak, Summary: "The live heap is flat.", Window: result.Window{Snapshots: 1000, Seconds: 86400}}
	quiet.Series = &result.Series{Name: "live heap", Unit: result.UnitBytes}
	for i := range 1000 {
		quiet.Series.Values = append(quiet.Series.Values, float64(1010+i%20)*units.MiB)
	}
	golden(t, "leak.txt", text(leak(), Style{}))
	golden(t, "leak-narrow.txt", text(leak(), Style{Width: 60}))
	golden(t, "crowded.txt", text(crowded(), Style{}))
	golden(t, "no-leak.txt", text(quiet, Style{}))
	golden(t, "bare.txt", text(&result.Diagnosis{Verdict: result.Inconclusive}, Style{}))
}

func TestColourChangesNothingButColour(t *testing.T) {
	for _, d := range []*result.Diagnosis{leak(), crowded(), outsideHeap(), compared()} {
		plainText, coloured := render(t, text(d, Style{})), render(t, text(d, Style{Color: true}))
		if strings.Contains(plainText, "\x1b") || coloured == plainText || ansi.Strip(coloured) != plainText {
			t.Errorf("plain:\n%q\ncoloured:\n%q", plainText, coloured)
		}
	}
}

func TestProseFitsTheWidthAndCommandsStayWhole(t *testing.T) {
	for width := 60; width <= 140; width++ {
		out := render(t, text(leak(), Style{Width: width}))
		if !strings.Contains(out, longCommand+"\n") {
			t.Fatalf("the command is broken at width %d:\n%s", width, out)
		}
		for line := range strings.Lines(strings.Replace(out, longCommand, "", 1)) {
			if ansi.StringWidth(line) > width {
				t.Fatalf("wider than %d: %q", width, line)
			}
		}
	}
}

func steersTerminal(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }

func TestNothingFromTheEvidenceCanSteerTheTerminal(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\x1b[2J", "\x1b]0;title\a", "\x1b", "\x9b", "\u009b31m", "\u202e", "\r", "\x7f", "%1b[2J",
	}))
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOfN(piece, 1, 4).Draw(t, "pieces"), "")
		frame := evidence.Frame{Function: s, File: s, Line: 1}
		d := leak()
		d.Summary, d.Series.Name, d.Caveats, d.Next = s, s, []string{s}, []result.Step{{Why: s, Command: s}}
		d.Comparison = &result.Comparison{Parts: []result.Difference{{Name: s}}, Sites: []result.Difference{{Name: s}}}
		for _, role := range []result.Role{result.Cause, result.Cause, result.Cause, result.Risk, result.Note} {
			culprit := &result.Culprit{Frame: frame, Callers: []evidence.Frame{frame}}
			d.Findings = append(d.Findings, result.Finding{Role: role, Title: s, Culprit: culprit, Evidence: []string{s}, Fix: s})
		}
		var asText, asJSON strings.Builder
		if err := errors.Join(Text(&asText, d, Style{}), JSON(&asJSON, d)); err != nil {
			t.Fatal(err)
		}
		if out := asText.String() + asJSON.String(); strings.ContainsFunc(out, steersTerminal) {
			t.Fatalf("a control character got through: %q", out)
		}
		var back result.Diagnosis
		if err := json.Unmarshal([]byte(asJSON.String()), &back); err != nil || back.Summary != string([]rune(s)) {
			t.Fatalf("JSON gave back %q, %v", back.Summary, err)
		}
	})
}

func TestCleanKeepsTheWords(t *testing.T) {
	for dirty, want := range map[string]string{
		"main.(*T).größe → 日本":         "main.(*T).größe → 日本",
		"\x1b[31mred\x1b[0m":           "red",
		"a\x1b]0;window title\ab":      "ab",
		"one\nLEAK\ttwo\x00":           "one LEAK two",
		"cut \xe2 short":               "cut \uFFFD short",
		"left\u202eright\u009b or not": "leftright or not",
	} {
		if got := Clean(dirty); got != want {
			t.Errorf("Clean(%q) = %q, want %q", dirty, got, want)
		}
	}
}

func TestJSONKeepsItsNames(t *testing.T) {
	golden(t, "leak.json", func(w io.Writer) error { return JSON(w, leak()) })
}

func TestJSONHasEmptyListsNotNulls(t *testing.T) {
	out := render(t, func(w io.Writer) error { return JSON(w, &result.Diagnosis{}) })
	if !strings.Contains(out, `"findings": []`) || !strings.Contains(out, `"next": []`) {
		t.Error(out)
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	for _, err := range []error{Text(writer, leak(), Style{}), JSON(writer, leak())} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
}
