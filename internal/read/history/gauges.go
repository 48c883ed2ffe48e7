package history

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// AddMetrics gives the snapshots of a pod's runs the program's own metrics, from an answer that has one
// series for each name. A history keeps no types, so only its name tells a counter.
func AddMetrics(lifetimes []*evidence.Lifetime, pod string, answer Answer) {
	snapshots := map[int64]*evidence.Snapshot{}
	for _, life := range lifetimes {
		for _, s := range life.Snapshots {
			if life.Pod == pod {
				snapshots[s.Time.Unix()] = s
			}
		}
	}
	for _, series := range slices.SortedFunc(slices.Values(answer.Series), func(a, b Series) int { return cmp.Compare(a.metric(), b.metric()) }) {
		name := series.metric()
		for _, p := range series.Points {
			if s := snapshots[p.Time]; s != nil && !math.IsNaN(p.Value) && !math.IsInf(p.Value, 0) {
				s.Families = append(s.Families, evidence.Family{Name: name, Series: 1, Sum: p.Value, Cumulative: strings.HasSuffix(name, "_total")})
			}
		}
	}
}
