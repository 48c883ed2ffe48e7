package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
)

const (
	// listedItems and listedRows keep a usual report within the 65,536 characters of a GitHub comment.
	listedItems = 20
	listedRows  = 100
)

// Markdown writes a diagnosis to paste into a GitHub issue: the verdict and the fixes, and then
// the detail, folded away.
func Markdown(w io.Writer, d *result.Diagnosis) error {
	o, m := NewOutline(d), &markdown{}
	m.block("## caulk: " + inline(VerdictLabel(o.Verdict)))
	m.block(inline(o.Summary))
	trend := ""
	if d.Series != nil {
		trend = joinKnown(" ", codeSpan(sparkline(d.Series.Values)), inline(change(d.Series)))
	}
	m.block(joinKnown(" · ", inline(o.Subject), trend, inline(o.Window)))

	shown := o.Causes[:min(len(o.Causes), fullCauses)]
	for _, cause := range shown {
		m.block("### " + sectionTitle(cause))
		m.remedy(cause)
		m.fold("Evidence", func() { m.grounds(cause) })
	}
	if len(o.Drivers) > 0 {
		m.block("### What it follows")
		m.list(o.Drivers)
	}
	if o.Tonight != "" {
		m.block("**Tonight** " + inline(o.Tonight))
	}
	if len(o.Caveats) > 0 {
		m.block("### Caveats")
		m.list(o.Caveats)
	}
	m.steps(o.Next)
	m.fold("Smaller causes", func() { m.sections(o.Causes[len(shown):]) })
	m.fold("Risks and notes", func() { m.sections(o.Remarks) })
	m.fold("Where the memory is", func() { m.ledger(o) })
	m.fold("Against the healthy sibling", func() { m.differences(o) })
	m.fold("What was read", func() { m.list(o.Read) })
	m.fold("Warnings", func() { m.list(o.Warnings) })
	return m.writeTo(w)
}

// ScanMarkdown writes a scan as a table of the flagged containers, with the others folded away.
// Next turns a row into the command that diagnoses it.
func ScanMarkdown(w io.Writer, scanned *scan.Result, next func(scan.Row) string) error {
	o, m := NewScanOutline(scanned, next), &markdown{}
	m.block("## caulk: " + o.Headline)
	m.block(o.Window + ".")
	flagged := slices.DeleteFunc(slices.Clone(o.Lines), func(l ScanLine) bool { return !l.Row.Flagged() })
	m.scanTable(flagged)
	if len(flagged) > 0 {
		m.steps([]result.Step{{Why: "Diagnose the most urgent", Command: flagged[0].Command}})
	}
	m.fold("Not flagged", func() { m.scanTable(slices.DeleteFunc(o.Lines, func(l ScanLine) bool { return l.Row.Flagged() })) })
	m.fold("Warnings", func() { m.list(o.Warnings) })
	return m.writeTo(w)
}

// markdown gathers the blocks of a document.
type markdown struct{ blocks []string }

// block adds text that is already escaped. Empty text adds nothing.
func (m *markdown) block(text string) {
	if text != "" {
		m.blocks = append(m.blocks, text)
	}
}

func (m *markdown) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

// fold folds away what write adds, if it adds anything. The summary must be fixed text.
func (m *markdown) fold(summary string, write func()) {
	start := len(m.blocks)
	if write(); len(m.blocks) > start {
		m.blocks = append(slices.Insert(m.blocks, start, "<details><summary>"+summary+"</summary>"), "</details>")
	}
}

func (m *markdown) more(left int) {
	if left > 0 {
		m.block(fmt.Sprintf("%d more with `--format json`.", left))
	}
}

func (m *markdown) list(items []string) {
	var lines []string
	for _, item := range items[:min(len(items), listedItems)] {
		lines = append(lines, "- "+inline(item))
	}
	m.block(strings.Join(lines, "\n"))
	m.more(len(items) - listedItems)
}

// table adds escaped cells under a head, which is given as its two lines.
func (m *markdown) table(head string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := []string{head}
	for _, cells := range rows[:min(len(rows), listedRows)] {
		line := "|"
		for _, cell := range cells {
			line += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		lines = append(lines, line)
	}
	m.block(strings.Join(lines, "\n"))
	m.more(len(rows) - listedRows)
}

func sectionTitle(s Section) string {
	title := capital(string(s.Role)) + ": " + inline(s.Title)
	if about := joinKnown(", ", codeSpan(s.Kind), s.Size); about != "" {
		title += " (" + about + ")"
	}
	return title
}

func placeSpans(p Place) string { return joinKnown(" at ", codeSpan(p.Name), codeSpan(p.Location)) }

func (m *markdown) remedy(s Section) {
	if s.Culprit != nil {
		line := "**In** "
		if s.Role == result.Cause {
			line = "**" + s.Verb + "** "
		}
		if line += placeSpans(*s.Culprit); s.Likely {
			line += " (likely)"
		}
		m.block(line)
	}
	if s.Fix != "" {
		m.block("**Fix:** " + inline(s.Fix))
	}
}

func (m *markdown) grounds(s Section) {
	m.list(s.Evidence)
	if s.Series != nil && len(s.Series.Values) > 1 {
		m.block(joinKnown(" ", codeSpan(sparkline(s.Series.Values)), inline(change(s.Series))))
	}
	if len(s.Callers) > 0 {
		var lines []string
		for _, caller := range s.Callers {
			lines = append(lines, joinKnown("  ", caller.Name, caller.Location))
		}
		m.block("Called from:")
		m.block(codeBlock("text", lines...))
	}
	if s.Holder != "" {
		m.block("Held by " + inline(s.Holder) + ":")
		m.block(codeBlock("text", strings.Join(s.Path, "\n→ ")))
	}
}

func (m *markdown) sections(all []Section) {
	for _, s := range all[:min(len(all), listedItems)] {
		m.block("#### " + sectionTitle(s))
		m.grounds(s)
		m.remedy(s)
	}
	m.more(len(all) - listedItems)
}

func (m *markdown) steps(steps []result.Step) {
	if len(steps) > 0 {
		m.block("### Next")
	}
	for _, step := range steps {
		m.block(inline(step.Why))
		if step.Command != "" {
			m.block(codeBlock("sh", step.Command))
		}
	}
}

func (m *markdown) ledger(o *Outline) {
	m.block(sentence(capital(o.Memory)))
	var rows [][]string
	for _, l := range o.Ledger {
		rows = append(rows, []string{l.Label, l.Now, l.Growth})
	}
	m.table("| Part | Now | Growth |\n|---|--:|--:|", rows)
}

func (m *markdown) differences(o *Outline) {
	if o.Compared && len(o.Differences) == 0 {
		m.block("Nothing differs beyond noise.")
	}
	var rows [][]string
	for _, d := range o.Differences {
		rows = append(rows, []string{inline(d.Name), d.Sick, d.Healthy, d.Difference})
	}
	m.table("| Where | Sick | Healthy | Difference |\n|---|--:|--:|--:|", rows)
}

func (m *markdown) scanTable(lines []ScanLine) {
	var rows [][]string
	for _, l := range lines {
		rows = append(rows, []string{
			codeSpan(l.Namespace), codeSpan(l.Workload), codeSpan(l.Container), inline(string(l.Row.Verdict)), inline(l.Where),
			l.Growth, l.LimitIn, joinKnown(" ", codeSpan(sparkline(l.Row.Memory)), inline(l.Remark)),
		})
	}
	m.table("| Namespace | Workload | Container | Verdict | Where | Growth | Limit in | Memory |\n|---|---|---|---|---|--:|--:|---|", rows)
}
