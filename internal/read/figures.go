package read

import (
	"maps"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/metricnames"
)

// processFigures are what a program's metrics say of its memory.
type processFigures struct {
	evidence.Figures
	// standIn is set if the heap's spans in use stand in for its objects.
	standIn bool
	// several is set if a metric that a process has once has several series, as in Prometheus's /federate.
	several bool
}

func figures(series seriesByName) (found processFigures) {
	reading := metricnames.NewReading()
	for _, name := range slices.Sorted(maps.Keys(series)) {
		var seen []metricnames.Term
		for _, m := range series[name] {
			term, ok := metricnames.TermOf(name, func(key string) string { return label(m, key) })
			if !ok {
				break
			}
			if slices.Contains(seen, term) {
				found.several = true
				break
			}
			seen = append(seen, term)
			reading.Fill(term, m.value)
		}
	}
	found.Figures, found.standIn = reading.Figures()
	if reconciles := series["controller_runtime_reconcile_total"]; reconciles != nil {
		found.Set(evidence.Reconciles, sum(reconciles))
	}
	return found
}

func goVersion(series seriesByName) string {
	if info := series["go_info"]; len(info) == 1 {
		return label(info[0], "version")
	}
	return ""
}
