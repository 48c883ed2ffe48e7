package report

import (
	"cmp"
	"fmt"

	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// shownDifferences, of parts and of sites each, keeps the table small. The largest come first.
const shownDifferences = 3

// comparison sets the program beside its healthy sibling. Names come last, so that a long one does
// not push the figures out of line.
func (p *page) comparison(compared *result.Comparison) {
	if compared == nil {
		return
	}
	p.blankLine()
	c := p.column("Versus", bold, labelIndent)
	if len(compared.Parts)+len(compared.Sites) == 0 {
		c.prose(plain, "Nothing differs from the healthy sibling beyond noise.")
		return
	}
	c.line(p.paint(faint, figures("sick", "healthy", "difference")))
	parts := compared.Parts[:min(len(compared.Parts), shownDifferences)]
	for _, part := range parts {
		c.difference(part, cmp.Or(ledger.Part(part.Name).Label(), Clean(part.Name)))
	}
	sites := compared.Sites[:min(len(compared.Sites), shownDifferences)]
	for _, site := range sites {
		what := "in "
		if site.Unit == result.UnitCount {
			what = "goroutines in "
		}
		c.difference(site, what+shortName(site.Name))
	}
	if more := len(compared.Parts) - len(parts) + len(compared.Sites) - len(sites); more > 0 {
		c.prose(faint, fmt.Sprintf("%d more with --format json.", more))
	}
}

func (c *column) difference(d result.Difference, name string) {
	write := units.Bytes
	if d.Unit == result.UnitCount {
		write = units.Number
	}
	sick, healthy := float64(d.Sick), float64(d.Healthy)
	c.fields(figures(write(sick), write(healthy), signed(sick-healthy, write)), name)
}

func figures(sick, healthy, difference string) string {
	return fmt.Sprintf("%*s %*s  %*s", figureCells, sick, figureCells, healthy, figureCells, difference)
}
