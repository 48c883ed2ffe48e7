package report

import (
	"io"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gmtext "github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
)

func TestMarkdownReadsAsItsGoldenFiles(t *testing.T) {
	for name, d := range map[string]*result.Diagnosis{"leak.md": leak(), "outside-heap.md": outsideHeap(), "compared.md": compared()} {
		golden(t, name, func(w io.Writer) error { return Markdown(w, d) })
	}
}

// namedAs writes a diagnosis and a scan in which every name is s.
func namedAs(t *rapid.T, s string) string {
	frame := evidence.Frame{Function: s + "f", File: s + "f"}
	d := leak()
	d.Summary, d.Series.Name, d.Caveats, d.Warnings, d.Next = s, s, []string{s}, []string{s}, []result.Step{{Why: s, Command: s}}
	d.Comparison = &result.Comparison{Parts: []result.Difference{{Name: s}}, Sites: []result.Difference{{Name: s}}}
	d.History, d.Recognised = &result.Past{Workload: s}, []result.Piece{{Source: s, What: s}}
	for _, role := range []result.Role{result.Cause, result.Risk} {
		d.Findings = append(d.Findings, result.Finding{
			Role: role, Title: s, Evidence: []string{s}, Fix: s,
			Culprit: &result.Culprit{Frame: frame, Callers: []evidence.Frame{frame}}, HeldBy: &evidence.Holder{Path: []string{s, s}},
		})
	}
	scanned := &scan.Result{Workloads: []scan.Row{{Namespace: s, Workload: s, Container: s, Verdict: result.Leak}}}
	var out strings.Builder
	if err := Markdown(&out, d); err != nil {
		t.Fatal(err)
	}
	out.WriteString("\n")
	if err := ScanMarkdown(&out, scanned, func(scan.Row) string { return s }); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// parsed returns the elements of a document other than text and code, and its text outside code.
func parsed(document string) (elements, prose string) {
	source := []byte(document)
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(gmtext.NewReader(source))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if text, ok := n.(*ast.Text); ok && entering {
			prose += string(text.Value(source))
		} else if n.Kind() == ast.KindCodeSpan {
			prose += " "
			return ast.WalkSkipChildren, nil
		} else if entering {
			elements, prose = elements+n.Kind().String()+" ", prose+" "
		}
		return ast.WalkContinue, nil
	})
	return elements, prose
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"`", "```", "~~~", "|", `\`, " ", " ", "\n\n", "<b>", "</details>", "<!--", "@team", "#12", "GH-12", "deadbeef1", "[a](b)", "![", "]",
		"https://example.com", "www.example.com", "a@example.com", "*", "_", "~", "$", "&amp;", ":tada:", "(", ")", `"`, ".", "-", "---", "+", "=", "1", "1.", ">", "word",
	})
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOfN(piece, 1, 5).Draw(t, "pieces"), "")
		if strings.TrimSpace(s) == "" {
			return
		}
		document := namedAs(t, s)
		want, _ := parsed(namedAs(t, "word"))
		got, prose := parsed(document)
		if got != want {
			t.Fatalf("the elements are\n%s\nand not\n%s\nin\n%s", got, want, document)
		}
		for _, live := range []string{"@", "#", "GH-12 ", "example.com", ":tada:", "`", "<", "$", "&amp;", " deadbeef1 "} {
			if strings.Contains(prose, live) {
				t.Fatalf("%q is outside code in\n%s", live, document)
			}
		}
	})
}
