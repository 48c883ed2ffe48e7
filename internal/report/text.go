package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// fullCauses and shownNotes keep a diagnosis to one screen. The JSON form has everything.
	fullCauses = 3
	shownNotes = 3
	// labelIndent is where the text beside "Cause", "Risk" and the like starts.
	labelIndent = len("Caveat ")
)

// Text writes a diagnosis for people. Its warnings are left for the caller to put on standard error.
func Text(w io.Writer, d *result.Diagnosis, style Style) error {
	p := newPage(style)
	p.verdict(d)
	byRole := map[result.Role][]result.Finding{}
	for _, f := range d.Findings {
		byRole[f.Role] = append(byRole[f.Role], f)
	}
	p.causes(byRole[result.Cause], d.Drivers)
	p.tonight(d.Tonight)
	p.memory(d)
	p.comparison(d.Comparison)
	p.remarks(d, byRole[result.Risk], byRole[result.Note])
	p.recognised(d.Recognised)
	p.steps(d.Next)
	return p.writeTo(w)
}

func (p *page) verdict(d *result.Diagnosis) {
	label := strings.ToUpper(strings.ReplaceAll(Clean(string(d.Verdict)), "-", " "))
	c := p.column(label, verdictInk(d.Verdict), len(label)+2)
	if d.Summary == "" {
		c.line("")
	}
	c.prose(plain, d.Summary)
	if d.Series == nil {
		c.fields(window(d.Window))
		return
	}
	c.fields(window(d.Window), p.paint(cyan, sparkline(d.Series.Values)), change(d.Series))
}

func verdictInk(verdict result.Verdict) ink {
	switch verdict {
	case result.Leak, result.OutsideHeap:
		return red
	case result.Suspect:
		return yellow
	case result.NoLeak:
		return green
	default:
		return bold
	}
}

// window writes the stretch that the verdict rests on, such as "24 snapshots over 2 h".
func window(w result.Window) string {
	if w.Snapshots == 0 {
		return ""
	}
	text := units.Count(float64(w.Snapshots), "snapshot")
	if w.Seconds > 0 {
		text += " over " + units.Duration(units.Seconds(w.Seconds))
	}
	if w.Lifetimes > 1 {
		text += fmt.Sprintf(", in one of %d runs", w.Lifetimes)
	}
	return text
}

func (p *page) causes(causes []result.Finding, drivers []result.Driver) {
	if len(causes) == 0 && len(drivers) > 0 {
		p.blankLine()
		p.follows("Follows", len("Follows "), drivers)
	}
	for i, cause := range causes {
		if i <= fullCauses {
			p.blankLine()
		}
		if i < fullCauses {
			p.cause(cause, drivers)
			drivers = nil
		} else {
			p.lesserCause(cause)
		}
	}
}

func (p *page) tonight(s *result.Stopgap) {
	if s != nil {
		p.blankLine()
		p.column("Tonight", bold, len("Tonight ")).prose(plain, s.Advice)
	}
}

// remarks writes risks, notes and caveats as one block.
func (p *page) remarks(d *result.Diagnosis, risks, notes []result.Finding) {
	if len(risks)+len(notes)+len(d.Caveats) > 0 {
		p.blankLine()
	}
	for _, risk := range risks {
		p.remark("Risk", yellow, risk)
	}
	for _, note := range notes[:min(len(notes), shownNotes)] {
		if d.Verdict == result.NoLeak {
			// There is nothing to fix, and "caulk explain" has it for those who want to.
			note.Fix = ""
		}
		p.remark("Note", bold, note)
	}
	if more := len(notes) - shownNotes; more > 0 {
		p.column("Note", bold, labelIndent).prose(faint, fmt.Sprintf("%d more with --format json.", more))
	}
	for _, caveat := range d.Caveats {
		p.column("Caveat", bold, labelIndent).prose(plain, caveat)
	}
}

func (p *page) steps(steps []result.Step) {
	if len(steps) == 0 {
		return
	}
	p.blankLine()
	c := p.column("Next", bold, labelIndent)
	for _, step := range steps {
		c.prose(plain, step.Why)
		if step.Command != "" {
			// A command stays on one line, so that it can be pasted.
			c.line("  " + p.paint(cyan, Clean(step.Command)))
		}
	}
}
