package read

import (
	"maps"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/metricnames"
)

// figures returns what a program's metrics say of its memory. standIn says that the heap's spans in use
// stand in for its objects, and several that a metric which a process has once has several series, as in
// Prometheus's /federate.
func figures(series seriesByName) (found evidence.Figures, standIn, several bool) {
	reading := metricnames.NewReading()
	for _, name := range slices.Sorted(maps.Keys(series)) {
		var seen []metricnames.Term
		for _, m := range series[name] {
			term, ok := metricnames.TermOf(name, func(key string) string { return label(m, key) })
			if !ok || slices.Contains(seen, term) {
				several = several || ok
				break
			}
			seen = append(seen, term)
			reading.Fill(term, m.value)
		}
	}
	found, standIn = reading.Figures()
	if reconciles := series["controller_runtime_reconcile_total"]; reconciles != nil {
		found.Set(evidence.Reconciles, sum(reconciles))
	}
	return found, standIn, several
}

func goVersion(series seriesByName) string {
	if info := series["go_info"]; len(info) == 1 {
		return label(info[0], "version")
	}
	return ""
}
