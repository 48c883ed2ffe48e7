package html

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/report/chart"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// A diagnosisPage is what diagnosis.html shows.
type diagnosisPage struct {
	*report.Outline
	// Headline is the first sentence of the summary, and Lead the rest.
	Headline, Lead string
	// Findings are the causes, then the risks and notes.
	Findings []finding
	// Key lists the ledger from the top of the stack down, with the parts that only the chart has.
	Key       []report.LedgerLine
	HasGrowth bool
	Timeline  *result.Timeline
	// Trend is the figure that the verdict rests on, where there is no timeline to show it.
	Trend  *plot
	Flames []flame
	// HeapIsCalm says that the stacks explain nothing, so that their graphs are folded away.
	HeapIsCalm bool
	Charts     charts
}

type finding struct {
	report.Section
	Plot *plot
}

// A plot refers to one of the page's curves.
type plot struct {
	Index int
	Name  string
}

type flame struct{ Title, Caption string }

// Diagnosis writes a diagnosis as a page. The ledger's chart and the flame graphs need its Detail.
func Diagnosis(w io.Writer, d *result.Diagnosis) error {
	detail := cmp.Or(d.Detail, &result.Detail{})
	p := &diagnosisPage{Outline: report.NewOutline(d), Timeline: detail.Timeline, HasGrowth: len(d.LedgerGrowth) > 0}
	if p.Headline, p.Lead, _ = strings.Cut(p.Summary, ". "); p.Lead != "" {
		p.Headline += "."
	}
	for _, s := range slices.Concat(p.Causes, p.Remarks) {
		if s.Series == nil && s.Culprit != nil {
			s.Series = detail.Sites[s.Culprit.Function]
		}
		p.Findings = append(p.Findings, finding{s, p.plot(s.Series)})
	}
	p.Key = key(p.Ledger, p.Timeline)
	if p.Timeline != nil {
		p.Charts.Timeline = newTimeline(p.Timeline, d)
	} else {
		p.Trend = p.plot(d.Series)
	}
	for _, tree := range detail.Trees {
		p.Flames, p.Charts.Flames = append(p.Flames, describe(tree)), append(p.Charts.Flames, newFlameTree(tree))
	}
	p.HeapIsCalm = d.Verdict == result.NoLeak || d.Verdict == result.OutsideHeap && d.Where != result.GoStacks

	page := document{template: "diagnosis.html", title: report.VerdictLabel(d.Verdict), body: p, scripts: []string{"common.js"}}
	if p.Timeline != nil || len(p.Charts.Curves) > 0 {
		page.libraries, page.scripts = plotLibraries(), append(page.scripts, "plot.js")
	}
	if len(p.Flames) > 0 {
		page.libraries, page.scripts = append(page.libraries, flameLibraries()...), append(page.scripts, "flame.js")
	}
	return page.write(w)
}

// plot adds a series to the charts, if it has enough values for a line.
func (p *diagnosisPage) plot(s *result.Series) *plot {
	if s == nil || len(s.Values) < 2 {
		return nil
	}
	c, name := chart.NewCurve(s), report.Clean(s.Name)
	p.Charts.Curves = append(p.Charts.Curves, curve{name, s.Unit, c.Axis, c.X, c.Y})
	return &plot{len(p.Charts.Curves) - 1, name}
}

func key(lines []report.LedgerLine, t *result.Timeline) []report.LedgerLine {
	var all []report.LedgerLine
	for _, part := range slices.Backward(ledger.Parts()) {
		if i := slices.IndexFunc(lines, func(l report.LedgerLine) bool { return l.Part == part }); i >= 0 {
			all = append(all, lines[i])
		} else if t != nil && slices.Contains(t.Parts, part) {
			all = append(all, report.LedgerLine{Part: part, Label: part.Label()})
		}
	}
	return all
}

func describe(tree result.Tree) flame {
	amount := func(n float64) string { return units.Count(n, "goroutine") }
	f := flame{Title: "Goroutines"}
	if tree.Unit == result.UnitBytes {
		amount, f.Title = units.Bytes, "Heap"
	}
	if tree.Growth {
		f.Title += " gained, by stack"
		f.Caption = fmt.Sprintf("From the first profile to the last, these stacks gained %s.", amount(tree.Root.Value))
	} else {
		f.Title += " in one profile, by stack"
		f.Caption = fmt.Sprintf("These stacks have %s. One profile shows what stands, and not what grows.", amount(tree.Root.Value))
	}
	if tree.Lost > 0 {
		f.Caption += fmt.Sprintf(" Others, which are not drawn, lost %s.", amount(tree.Lost))
	}
	if tree.Unit == result.UnitBytes {
		f.Caption += " Heap profiles are sampled, so small frames come and go by chance."
	}
	return f
}
