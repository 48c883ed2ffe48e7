package attribute

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
)

const (
	// seriesFloor is the least growth in one metric's series that counts. Status codes and
	// methods add fewer as they first occur.
	seriesFloor = 100
	// standingSeries is the number of series at which one metric is suspect in one scrape.
	standingSeries = 10_000
	// gaugeFloor is the least growth that counts in a metric that the catalogue names.
	gaugeFloor = 20
	// standingGauge is the value from which such a metric is suspect in one scrape. They count things
	// of which a program needs a few for each cluster that it talks to.
	standingGauge = 1000
)

// A Metric is a metric's value over time.
type Metric struct {
	Name   string
	Values trend.Series
}

// A Family is a metric with too many series, or ever more.
type Family struct {
	Name   string
	Series trend.Series
	// Label is the one whose values multiply.
	Label evidence.Label
}

// scrapes returns the snapshots that have metrics.
func (r *Run) scrapes() []*evidence.Snapshot {
	return slices.DeleteFunc(slices.Clone(r.Snapshots), func(s *evidence.Snapshot) bool { return len(s.Families) == 0 })
}

// seriesOf follows the number of a metric's series.
func (r *Run) seriesOf(name string) trend.Series {
	return r.Series(func(s *evidence.Snapshot) (float64, bool) {
		f, _ := measure.Family(s, name)
		return float64(f.Series), len(s.Families) > 0
	})
}

// families returns the metrics whose series pass a test, the one with the most first.
func (r *Run) families(matters func(trend.Series) bool) []*Family {
	scrapes := r.scrapes()
	if len(scrapes) == 0 {
		return nil
	}
	var found []*Family
	for _, last := range scrapes[len(scrapes)-1].Families {
		if last.Series < seriesFloor || len(last.Labels) == 0 {
			continue
		}
		if series := r.seriesOf(last.Name); matters(series) {
			first, _ := measure.Family(scrapes[0], last.Name)
			found = append(found, &Family{last.Name, series, multiplyingLabel(first, last)})
		}
	}
	slices.SortStableFunc(found, func(a, b *Family) int { return cmp.Compare(b.Series.Last(), a.Series.Last()) })
	return found
}

// multiplyingLabel returns the label that gained the most values, or else has the most.
func multiplyingLabel(first, last evidence.Family) evidence.Label {
	before := map[string]int{}
	for _, label := range first.Labels {
		before[label.Name] = label.Values
	}
	return slices.MaxFunc(last.Labels, func(a, b evidence.Label) int {
		return cmp.Or(cmp.Compare(a.Values-before[a.Name], b.Values-before[b.Name]), cmp.Compare(a.Values, b.Values))
	})
}

// climbingMetrics returns those of an entry's metrics that keep rising.
func (r *Run) climbingMetrics(entry *catalog.Entry) []Metric {
	var metrics []Metric
	for _, name := range entry.Signs.Metric {
		if values := r.Metric(name); r.FitCount(values, gaugeFloor).Rising() {
			metrics = append(metrics, Metric{name, values})
		}
	}
	return metrics
}

// LargeGauges returns the first known cause whose metric is large in the last snapshot, if there is one.
func (r *Run) LargeGauges() []*Site {
	for _, entry := range r.known.Entries() {
		for _, name := range entry.Signs.Metric {
			if values := r.Metric(name); values.Last() >= standingGauge {
				advice, _ := entry.Advise(r.code.Versions())
				return []*Site{{Basis: Gauge, Run: r, Entry: entry, Advice: advice, Metrics: []Metric{{name, values}}}}
			}
		}
	}
	return nil
}
