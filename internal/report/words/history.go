package words

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const noHistory = "The history holds no figures of this container's memory, so it shows neither growth nor health."

func (t teller) historyIsEmpty() bool {
	return t.Evidence.History != nil && len(t.Evidence.History.Lifetimes) == 0
}

// ended says that a history stops short of the present.
func (t teller) ended() string {
	h := t.Evidence.History
	if h == nil || t.historyIsEmpty() || slices.ContainsFunc(t.Run.Peers, func(r *verdict.Run) bool { return r.Running }) {
		return ""
	}
	return fmt.Sprintf("The series end %s ago: the workload is gone, or is no longer scraped.", units.Duration(h.End.Sub(t.Run.Peers[0].To)))
}

// past sums up the history, or is nil without one.
func (t teller) past() *result.Past {
	h := t.Evidence.History
	if h == nil {
		return nil
	}
	past := &result.Past{}
	if len(h.Containers) > 0 {
		c := h.Containers[0]
		past.Namespace, past.Workload, past.Container = c.Namespace, c.Workload, c.Name
	}
	runs := t.Run.Peers.Where(func(r *verdict.Run) bool { return r.Source != t.Evidence })
	if len(runs) == 0 {
		return past
	}
	largest := map[int64]float64{}
	for _, life := range h.Lifetimes {
		for _, s := range life.Snapshots {
			if bytes := shownMemory(s); bytes > 0 {
				largest[s.Time.Unix()] = max(largest[s.Time.Unix()], bytes)
			}
		}
		if life.Killed {
			past.OOMKills++
		}
	}
	past.Pod, past.Running = cmp.Or(t.Run.Pod, runs[0].Pod), len(runs.Where(func(r *verdict.Run) bool { return r.Running }))
	if times := slices.Sorted(maps.Keys(largest)); len(times) > 0 {
		past.From, past.To = time.Unix(times[0], 0).UTC(), time.Unix(times[len(times)-1], 0).UTC()
		past.Series = &result.Series{Name: quantities[measure.TotalMemory].label, Unit: result.UnitBytes}
		for _, at := range times {
			past.Series.Values, past.Series.Seconds = append(past.Series.Values, largest[at]), append(past.Series.Seconds, float64(at-times[0]))
		}
	}
	return past
}

// shownMemory returns what a dashboard would show of a snapshot, or 0.
func shownMemory(s *evidence.Snapshot) float64 {
	for _, figure := range []evidence.Figure{evidence.WorkingSet, evidence.Usage, evidence.Anon, evidence.Resident, evidence.LiveHeap, evidence.HeapObjects} {
		if bytes, ok := s.Figures.Get(figure); ok {
			return bytes
		}
	}
	return 0
}
