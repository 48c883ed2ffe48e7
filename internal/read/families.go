package read

import (
	"hash/maphash"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
	"unique"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// summarise returns the families of a scrape, sorted by name. Where there is no TYPE line, labels give
// histograms and summaries away, and names counters.
func summarise(series seriesByName, types map[string]string) []evidence.Family {
	compound := map[string]bool{}
	for name, kind := range types {
		compound[name] = kind == "summary" || strings.HasSuffix(kind, "histogram")
	}
	for name, metrics := range series {
		if base, ok := strings.CutSuffix(name, "_bucket"); ok && label(metrics[0], "le") != "" {
			compound[base] = true
		} else if label(metrics[0], "quantile") != "" && series[name+"_count"] != nil {
			compound[name] = true
		}
	}
	members := seriesByName{}
	for name, metrics := range series {
		// OpenMetrics adds a series for the time at which each counter was created.
		if base, ok := strings.CutSuffix(name, "_created"); ok && series[base+"_total"] != nil {
			continue
		}
		family := familyName(name, compound)
		members[family] = append(members[family], metrics...)
	}
	families := make([]evidence.Family, 0, len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		families = append(families, summariseFamily(name, members[name], compound[name]))
		addValues(&families[len(families)-1], series, compound[name], types[name] == "counter" || types[name] != "gauge" && strings.HasSuffix(name, "_total"))
	}
	return families
}

func familyName(name string, compound map[string]bool) string {
	for _, suffix := range [...]string{"_bucket", "_sum", "_count", "_gsum", "_gcount", "_created"} {
		if base, ok := strings.CutSuffix(name, suffix); ok && compound[base] {
			return base
		}
	}
	return name
}

func summariseFamily(name string, metrics []metric, compound bool) evidence.Family {
	// Label sets and values are counted by their hashes, which take a tenth of the memory. Two of a
	// million collide once in thirty million scrapes.
	var set maphash.Hash
	sets := make([]uint64, len(metrics))
	values := map[string][]uint64{}
	for i, m := range metrics {
		set.Reset()
		for key, value := range m.labels() {
			if compound && (key == "le" || key == "quantile") {
				continue
			}
			values[key] = append(values[key], maphash.String(set.Seed(), value))
			maphash.WriteComparable(&set, [2]string{key, value})
		}
		sets[i] = set.Sum64()
	}
	family := evidence.Family{Name: name, Series: countDistinct(sets)}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		family.Labels = append(family.Labels, evidence.Label{Name: strings.Clone(key), Values: countDistinct(values[key])})
	}
	return family
}

// maxGauges is how many series a gauge may have for each to be kept: one for each kind of object in a
// cluster, but not one for each object.
const maxGauges = 400

// addValues gives a family its sum and, if it is a gauge, its series.
func addValues(f *evidence.Family, series seriesByName, compound, counter bool) {
	metrics := series[f.Name]
	if compound {
		metrics = series[f.Name+"_count"]
	}
	f.Sum, f.Cumulative = sum(metrics), compound || counter
	if f.Cumulative || len(f.Labels) == 0 || f.Series > maxGauges {
		return
	}
	for _, m := range metrics {
		if m.value > 1 && finite(m.value) {
			labels := url.Values{}
			for name, value := range m.labels() {
				labels.Set(name, value)
			}
			f.Gauges = append(f.Gauges, evidence.Gauge{Labels: unique.Make(labels.Encode()).Value(), Value: m.value})
		}
	}
}

func countDistinct(hashes []uint64) int {
	slices.Sort(hashes)
	return len(slices.Compact(hashes))
}

// sum adds up the values that are finite.
func sum(metrics []metric) float64 {
	var total float64
	for _, m := range metrics {
		if v := m.value; finite(v) {
			total += v
		}
	}
	return total
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
