package attribute

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
)

// A Driver is a metric of the program's own that moves with its memory.
type Driver struct {
	Metric
	// Labels pick one series, as the query of a URL, or are "" for the sum of all.
	Labels       string
	BytesPerUnit float64
	cumulative   bool
	score        float64
}

const (
	maxDrivers = 3
	// driverPoints is the fewest scrapes in which two rises can be compared.
	driverPoints = 5
	// leastCorrelation is how closely a metric must follow the memory.
	leastCorrelation = 0.95
	// wiggleErrors is how many standard errors a counter's departures from a straight line must agree
	// with the memory's by. Under steady load every counter rises with time.
	wiggleErrors = 3
	// leastUnits is the fewest by which a metric must rise, and leastBytesPerUnit is less than a byte
	// that is kept compressed.
	leastUnits, leastBytesPerUnit = 10, 0.1
	// accountSlack is how many times the memory there is a gauge may account for. A revision or a
	// timestamp rises too, but would account for far more.
	accountSlack = 2
)

// Drivers returns the metrics that best follow a figure, which stands for a gain of so many bytes.
func (r *Run) Drivers(figure trend.Series, gain float64) []Driver {
	scrapes := r.scrapes()
	if len(scrapes) < driverPoints || figure.Len() < driverPoints || gain <= 0 {
		return nil
	}
	var found []Driver
	for _, family := range scrapes[len(scrapes)-1].Families {
		// The values of a metric that gains series add up to no quantity.
		if first, _ := measure.Family(scrapes[0], family.Name); r.known.IsRuntimeMetric(family.Name) || family.Series-first.Series >= seriesFloor {
			continue
		}
		var best Driver
		for _, d := range r.candidates(family) {
			if d.rate(figure, gain, max(r.Heap().Last()+r.Stacks.Last(), gain)) && (best.Name == "" || d.Values.Growth() >= growingShare*best.Values.Growth()) {
				best = d // one series that has the family's rise says more than their sum
			}
		}
		if best.Name != "" {
			found = append(found, best)
		}
	}
	slices.SortStableFunc(found, func(a, b Driver) int { return cmp.Compare(b.score, a.score) })
	if len(found) > 0 && !found[0].cumulative {
		found = slices.DeleteFunc(found, func(d Driver) bool { return d.cumulative })
	}
	// A histogram counts the same events as its counter, under the name of what it measures of them.
	counters := slices.DeleteFunc(slices.Clone(found), func(d Driver) bool { return !d.isTotal() })
	found = slices.DeleteFunc(found, func(d Driver) bool {
		return d.cumulative && !d.isTotal() && slices.ContainsFunc(counters, func(c Driver) bool { return slices.Equal(c.Values.Y, d.Values.Y) })
	})
	return found[:min(len(found), maxDrivers)]
}

func (d *Driver) isTotal() bool { return strings.HasSuffix(d.Name, "_total") }

// candidates returns a family's sum, and then each of its series that is kept.
func (r *Run) candidates(family evidence.Family) []Driver {
	follow := func(labels string) Driver {
		return Driver{Labels: labels, cumulative: family.Cumulative, Metric: Metric{family.Name, r.Series(func(s *evidence.Snapshot) (float64, bool) {
			f, _ := measure.Family(s, family.Name)
			if labels == "" {
				return f.Sum, len(s.Families) > 0
			}
			if i := slices.IndexFunc(f.Gauges, func(g evidence.Gauge) bool { return g.Labels == labels }); i >= 0 {
				return f.Gauges[i].Value, true
			}
			return 0, len(s.Families) > 0
		})}}
	}
	all := []Driver{follow("")}
	for _, gauge := range family.Gauges {
		if gauge.Value >= leastUnits {
			all = append(all, follow(gauge.Labels))
		}
	}
	return all
}

// rate scores a metric against a figure, and reports whether it follows it.
func (d *Driver) rate(figure trend.Series, gain, memory float64) bool {
	values := d.Values
	if values.Growth() < leastUnits {
		return false
	}
	if d.BytesPerUnit = gain / figure.Span() * values.Span() / values.Growth(); d.BytesPerUnit < leastBytesPerUnit {
		return false
	}
	// The first scrape comes before the buffers that serve one.
	x, metric := values.X[1:], values.Y[1:]
	bytes := make([]float64, len(x))
	for i := range x {
		bytes[i] = figure.At(x[i])
	}
	level, wiggle := trend.Correlation(metric, bytes), trend.Correlation(wiggles(x, metric), wiggles(x, bytes))
	if math.IsNaN(wiggle) {
		wiggle = 0
	}
	agreement := math.Atanh(min(wiggle, 0.999)) * math.Sqrt(float64(len(x)-3))
	if d.score = -math.Log(1 - min(level, 0.9999)); d.cumulative {
		d.score -= math.MaxInt8 // after every gauge
		return level >= leastCorrelation && agreement >= wiggleErrors
	}
	return level >= leastCorrelation && d.BytesPerUnit*values.Last() <= accountSlack*memory
}

// wiggles returns how each step of a series departs from its average pace.
func wiggles(x, y []float64) []float64 {
	pace := (y[len(y)-1] - y[0]) / (x[len(x)-1] - x[0])
	steps := make([]float64, len(x)-1)
	for i := range steps {
		steps[i] = y[i+1] - y[i] - pace*(x[i+1]-x[i])
	}
	return steps
}

// followsGauge reports whether a gauge accounts for the growth of the heap.
func (r *Run) followsGauge() bool {
	drivers := r.Drivers(r.Heap().Series, r.Heap().Growth())
	return len(drivers) > 0 && !drivers[0].cumulative
}
