package report

import (
	"io"
	"strings"

	"github.com/caulk-dev/caulk/internal/result"
)

// A VerificationOutline is a verification in words. Its text is clean, but not escaped for any format.
type VerificationOutline struct {
	Result         result.Outcome
	Label, Summary string
	Sides          []SideLine
	Checks         []CheckLine

	Caveats, Warnings []string
	Next              []result.Step
}

// A SideLine is one of the two runs.
type SideLine struct{ Name, Window, Sparkline, Change string }

// A CheckLine is one leak.
type CheckLine struct {
	Status      result.Status
	Label       string
	Kind, Title string
	// Culprit is nil where no function is to blame.
	Culprit  *Place
	Evidence []string
}

// NewVerificationOutline puts a verification into words.
func NewVerificationOutline(v *result.Verification) *VerificationOutline {
	o := &VerificationOutline{
		Result: v.Result, Label: VerdictLabel(result.Verdict(v.Result)), Summary: Clean(v.Summary), Caveats: cleanAll(v.Caveats), Warnings: cleanAll(v.Warnings),
	}
	for i, side := range []result.Side{v.Before, v.After} {
		line := SideLine{Name: [...]string{"Before", "After"}[i], Window: joinKnown(", ", Clean(side.Image), window(side.Window))}
		if side.Series != nil {
			line.Sparkline, line.Change = sparkline(side.Series.Values), change(side.Series)
		}
		o.Sides = append(o.Sides, line)
	}
	for _, c := range v.Findings {
		line := CheckLine{Status: c.Status, Label: VerdictLabel(result.Verdict(c.Status)), Kind: Clean(string(c.Kind)), Title: Clean(c.Title), Evidence: cleanAll(c.Evidence)}
		if c.Culprit != nil {
			line.Culprit = &Place{shortName(c.Culprit.Function), Clean(c.Culprit.Function), location(c.Culprit.Frame)}
		}
		o.Checks = append(o.Checks, line)
	}
	for _, step := range v.Next {
		o.Next = append(o.Next, result.Step{Why: Clean(step.Why), Command: Clean(step.Command)})
	}
	return o
}

// VerificationJSON writes a verification for scripts.
func VerificationJSON(w io.Writer, v *result.Verification) error { return writeJSON(w, *v) }

// VerificationText writes a verification for people. Its warnings are left for the caller to put on standard error.
func VerificationText(w io.Writer, v *result.Verification, style Style) error {
	const indent = len("Still there ")
	o, p := NewVerificationOutline(v), newPage(style)
	inkOf := func(good, open bool) ink {
		switch {
		case good:
			return green
		case open:
			return yellow
		}
		return red
	}
	p.column(strings.ToUpper(o.Label), inkOf(o.Result == result.Fixed, o.Result == result.Unproven), len(o.Label)+2).prose(plain, o.Summary)
	p.blankLine()
	for _, side := range o.Sides {
		p.column(side.Name, bold, indent).fields(side.Window, p.paint(cyan, side.Sparkline), side.Change)
	}
	for _, check := range o.Checks {
		p.blankLine()
		c := p.column(check.Label, inkOf(check.Status == result.Gone, check.Status == result.NotShown), indent)
		c.prose(plain, check.Title+" ("+check.Kind+")")
		if check.Culprit != nil {
			c.fields(p.paint(bold, check.Culprit.Name), check.Culprit.Location)
		}
		for _, line := range check.Evidence {
			c.item(line)
		}
	}
	p.remarks(&result.Diagnosis{Caveats: o.Caveats}, nil, nil)
	p.steps(o.Next)
	return p.writeTo(w)
}

// VerificationMarkdown writes a verification to paste into a pull request.
func VerificationMarkdown(w io.Writer, v *result.Verification) error {
	o, m := NewVerificationOutline(v), &markdown{}
	m.block("## caulk: " + inline(o.Label))
	m.block(inline(o.Summary))
	var checks, sides [][]string
	for _, c := range o.Checks {
		leak := inline(c.Title) + " (" + codeSpan(c.Kind) + ")"
		if c.Culprit != nil {
			leak += " in " + placeSpans(*c.Culprit)
		}
		checks = append(checks, []string{"**" + inline(c.Label) + "**", leak, inline(strings.Join(c.Evidence, "; "))})
	}
	for _, side := range o.Sides {
		sides = append(sides, []string{side.Name, inline(side.Window), joinKnown(" ", codeSpan(side.Sparkline), inline(side.Change))})
	}
	m.table("| Status | Leak | Before → after |\n|---|---|---|", checks)
	m.table("| Run | Window | Trend |\n|---|---|---|", sides)
	if len(o.Caveats) > 0 {
		m.block("### Caveats")
		m.list(o.Caveats)
	}
	m.steps(o.Next)
	m.fold("Warnings", func() { m.list(o.Warnings) })
	return m.writeTo(w)
}
