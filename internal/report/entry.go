package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/units"
)

// Entries lists catalogue entries by class, a line each.
func Entries(w io.Writer, entries []*catalog.Entry, style Style) error {
	p := newPage(style)
	widest := 0
	for _, e := range entries {
		widest = max(widest, len(e.Kind))
	}
	for _, class := range catalog.Classes() {
		headed := false
		for _, e := range entries {
			if e.Class != class {
				continue
			}
			if !headed {
				p.column("", plain, 0).prose(bold, classHeading(class))
				headed = true
			}
			p.column("  "+string(e.Kind), cyan, widest+4).prose(plain, e.Title)
		}
		if headed {
			p.blankLine()
		}
	}
	p.column("", plain, 0).prose(plain, `Run "caulk explain KIND" for the signs and the fix.`)
	return p.writeTo(w)
}

func classHeading(class catalog.Class) string {
	switch class {
	case catalog.Leak:
		return "Leaks in Go code"
	case catalog.Large:
		return "Large, but not a leak"
	case catalog.OutsideHeap:
		return "Outside the Go heap"
	default:
		return string(class)
	}
}

// Entry writes one catalogue entry: what goes wrong, the fix, and how it is recognised.
func Entry(w io.Writer, e *catalog.Entry, style Style) error {
	p := newPage(style)
	p.column(string(e.Kind), cyan, len(e.Kind)+2).prose(bold, e.Title)
	for paragraph := range strings.SplitSeq(e.Explanation, "\n\n") {
		p.blankLine()
		p.column("", plain, 0).prose(plain, paragraph)
	}
	p.heading("Fix")
	c := p.column("", plain, 2)
	c.prose(plain, e.Fix)
	if e.Example != "" {
		p.blankLine()
		for line := range strings.Lines(e.Example) {
			c.line("  " + p.paint(cyan, strings.TrimRight(line, "\n")))
		}
	}
	if e.Next.Command != "" {
		p.heading("Next, inside the container")
		c.prose(plain, e.Next.Why+":")
		c.line("  " + p.paint(cyan, e.Next.Command))
	}
	p.versions(e.Versions)
	p.signs(e)
	return p.writeTo(w)
}

func (p *page) heading(text string) {
	p.blankLine()
	p.column("", plain, 0).prose(bold, text)
}

func (p *page) versions(versions []catalog.Advice) {
	if len(versions) > 0 {
		p.heading("Versions")
	}
	for _, advice := range versions {
		applies := advice.Module
		if advice.From != "" {
			applies += " from " + advice.From
		}
		if advice.Before != "" {
			applies += " before " + advice.Before
		}
		p.column("", plain, 2).prose(plain, applies)
		c := p.column("", plain, 4)
		c.prose(plain, sentence(forAnyVersion(advice.Note)))
		c.prose(plain, forAnyVersion(advice.Fix))
	}
}

// forAnyVersion takes the place for the version seen out of a line of advice.
func forAnyVersion(text string) string {
	text = strings.ReplaceAll(text, " "+catalog.VersionMark, "")
	return strings.ReplaceAll(text, catalog.VersionMark, "this version")
}

func (p *page) signs(e *catalog.Entry) {
	sections := []struct {
		label string
		lines []string
	}{
		{"Heap", symbolNames(e.Signs.Heap)},
		{"Goroutines", symbolNames(e.Signs.Goroutine)},
		{"Busy under", symbolNames(e.Signs.Consumer)},
		{"Rows of top", symbolNames(e.Signs.Row)},
		{"Metrics", e.Signs.Metric},
		{"Logs", e.Signs.Log},
		{"Counts from", threshold(e.CountsFrom)},
	}
	headed := false
	for _, section := range sections {
		c := p.column("  "+section.label, plain, len("  Counts from  "))
		for _, line := range section.lines {
			if !headed {
				p.heading("Signs")
				headed = true
			}
			c.line(line)
		}
	}
}

func symbolNames(symbols catalog.Symbols) []string {
	var names []string
	for _, symbol := range symbols {
		names = append(names, string(symbol))
	}
	return names
}

// threshold gives the line that states a size, or none if there is no size.
func threshold(size catalog.Size) []string {
	var amounts []string
	if size.MiB > 0 {
		amounts = append(amounts, units.Bytes(float64(size.MiB)*units.MiB))
	}
	if size.Goroutines > 0 {
		amounts = append(amounts, units.Count(float64(size.Goroutines), "goroutine"))
	}
	if len(amounts) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s, where there is no history", strings.Join(amounts, " or "))}
}
