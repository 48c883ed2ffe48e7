package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

func (p *page) follows(label string, indent int, drivers []result.Driver) {
	c := p.column(label, bold, indent)
	for _, line := range driverLines(drivers) {
		c.item(line)
	}
}

// driverLines words each metric that the growth follows.
func driverLines(drivers []result.Driver) []string {
	var lines []string
	for _, d := range drivers {
		var labels []string
		for _, name := range slices.Sorted(maps.Keys(d.Labels)) {
			if value := d.Labels[name]; value != "" {
				labels = append(labels, fmt.Sprintf("%s=%q", name, value))
			}
		}
		series := d.Metric
		if len(labels) > 0 {
			series += "{" + strings.Join(labels, ", ") + "}"
		}
		lines = append(lines, Clean(fmt.Sprintf("%s for each %s, %s → %s", units.Bytes(d.BytesPerUnit), series, units.Number(d.From), units.Number(d.To))))
	}
	return lines
}
