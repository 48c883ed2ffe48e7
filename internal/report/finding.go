package report

import (
	"fmt"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// detailIndent is where the text beside "Change", "Evidence" and "Fix" starts.
	detailIndent = len("  Evidence ")
	// shownCallers is how many callers fit in about two lines. A longer chain loses its middle.
	shownCallers = 4
)

// cause writes a finding in full, with the metrics that it follows.
func (p *page) cause(f result.Finding, drivers []result.Driver) {
	p.column("Cause", red, labelIndent).prose(plain, titled(f))
	if f.Culprit != nil {
		label, name := "  Change", p.culprit(f.Culprit)
		if f.Culprit.Allocator {
			label, name = "  Where", "Allocated in "+name
		}
		c := p.column(label, bold, detailIndent)
		c.fields(name, location(f.Culprit.Frame))
		for _, line := range pack(calledFrom(f.Culprit.Callers), " ", c.room()) {
			c.line(line)
		}
	}
	p.heldBy(f.HeldBy)
	c := p.column("  Evidence", bold, detailIndent)
	for _, line := range f.Evidence {
		c.item(line)
	}
	p.follows("  Follows", detailIndent, drivers)
	p.column("  Fix", bold, detailIndent).prose(plain, f.Fix)
}

// lesserCause writes a finding as its kind, size and culprit.
func (p *page) lesserCause(f result.Finding) {
	pieces := []string{Clean(string(f.Kind)), size(f)}
	if f.Culprit != nil {
		pieces = append(pieces, p.culprit(f.Culprit), location(f.Culprit.Frame))
	}
	p.column("Cause", red, labelIndent).fields(pieces...)
	p.heldBy(f.HeldBy)
}

// remark writes a risk or a note: its title and kind, then its first line of evidence and its
// culprit, then its fix.
func (p *page) remark(label string, with ink, f result.Finding) {
	p.column(label, with, labelIndent).prose(plain, titled(f))
	c := p.column("", plain, labelIndent+len("  "))
	var details []string
	if f.Kind == catalog.LargeSites { // whose evidence is all that it has to say
		for _, line := range f.Evidence {
			c.prose(plain, line)
		}
	} else if len(f.Evidence) > 0 {
		details = wrap(Clean(f.Evidence[0]), c.room())
	}
	if f.Culprit != nil {
		details = append(details, "in "+p.culprit(f.Culprit), location(f.Culprit.Frame))
	}
	c.fields(details...)
	p.heldBy(f.HeldBy)
	if f.Fix != "" {
		c.prose(plain, "Fix: "+f.Fix)
	}
}

// titled gives a finding's title with its kind, which is what "caulk explain" takes.
func titled(f result.Finding) string {
	if f.Kind == "" {
		return f.Title
	}
	return fmt.Sprintf("%s (%s)", strings.TrimSuffix(f.Title, "."), f.Kind)
}

func sentence(text string) string {
	if text == "" || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}

func size(f result.Finding) string {
	switch {
	case f.GrowthBytes != nil && f.GrowthBytes.Value > 0:
		return "+" + units.Bytes(f.GrowthBytes.Value)
	case f.Bytes > 0:
		return units.Bytes(float64(f.Bytes))
	case f.Goroutines > 0:
		return units.Count(float64(f.Goroutines), "goroutine")
	default:
		return ""
	}
}

func (p *page) culprit(c *result.Culprit) string {
	name := p.paint(bold, shortName(c.Function))
	if c.Likely {
		return name + " (likely)"
	}
	return name
}

func location(frame evidence.Frame) string {
	if frame.File == "" || frame.Line == 0 {
		return Clean(frame.File)
	}
	return fmt.Sprintf("%s:%d", Clean(frame.File), frame.Line)
}

// calledFrom gives the links of a chain of callers, each of which may start a line.
func calledFrom(callers []evidence.Frame) []string {
	var links []string
	for i, caller := range callers {
		switch {
		case i == 0:
			links = append(links, "called from "+shortName(caller.Function))
		case i < shownCallers-1 || i == len(callers)-1:
			links = append(links, "← "+shortName(caller.Function))
		case i == shownCallers-1:
			links = append(links, "← …")
		}
	}
	return links
}

// shortName cleans last, since shortening undoes escapes.
func shortName(function string) string { return Clean(catalog.ShortName(function)) }
