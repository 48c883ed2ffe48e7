package html

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
)

func page(t *testing.T, d *result.Diagnosis) string {
	t.Helper()
	var out strings.Builder
	if err := Diagnosis(&out, d); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func namedAs(s string) *result.Diagnosis {
	frame := evidence.Frame{Function: s, File: s}
	series := &result.Series{Name: s, Values: []float64{1, 2}}
	return &result.Diagnosis{
		Verdict: result.Leak, Summary: s, Series: series, Caveats: []string{s}, Warnings: []string{s},
		History: &result.Past{Workload: s}, Next: []result.Step{{Why: s, Command: s}}, Recognised: []result.Piece{{Source: s, What: s}},
		Comparison: &result.Comparison{Sites: []result.Difference{{Name: s}}},
		Findings: []result.Finding{{
			Role: result.Cause, Title: s, Fix: s, Evidence: []string{s}, Series: series,
			Culprit: &result.Culprit{Frame: frame, Callers: []evidence.Frame{frame}}, HeldBy: &evidence.Holder{Path: []string{"main.root", s}},
		}},
		Detail: &result.Detail{Trees: []result.Tree{{Root: &result.Call{Callees: []*result.Call{{Function: s}}}}}},
	}
}

func TestNamesAddNoMarkup(t *testing.T) {
	plain, hostile := page(t, namedAs("name")), page(t, namedAs(`</script>"><img src=x>`+"\u202e"))
	if strings.Count(hostile, "<") != strings.Count(plain, "<") || strings.Contains(hostile, "\u202e") {
		t.Error("a name got into the markup")
	}
}

func TestAHoldersPathIsShown(t *testing.T) {
	if !strings.Contains(page(t, namedAs(".cache")), "<li><code>main.root</code></li><li><code>.cache</code></li>") {
		t.Error("the path is missing")
	}
}

func TestAPageCarriesTheLibrariesThatItUsesWithTheirLicences(t *testing.T) {
	full, bare := page(t, namedAs("name")), page(t, &result.Diagnosis{Verdict: result.Inconclusive})
	entries, err := fs.ReadDir(files, "third_party")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if heading := "<h3>" + entry.Name() + "</h3>"; entry.IsDir() && (!strings.Contains(full, heading) || strings.Contains(bare, heading)) {
			t.Errorf("%s is missing where it is used, or is there where it is not", entry.Name())
		}
	}
}

func TestEveryPartOfTheLedgerHasAColour(t *testing.T) {
	out := page(t, &result.Diagnosis{})
	for _, part := range ledger.Parts() {
		if !strings.Contains(out, "--"+string(part)+": #") || !strings.Contains(out, ".part-"+string(part)+" {") {
			t.Errorf("page.css has no colour for %s", part)
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	if err := Diagnosis(writer, namedAs("name")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
