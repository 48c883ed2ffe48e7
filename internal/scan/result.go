package scan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/read/history"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// sketchPoints is enough for a sparkline, and keeps a row small.
const sketchPoints = 48

// A Result is a scan. Its JSON form is what scripts rely on; unknown values are left out.
type Result struct {
	Schema int       `json:"schema"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	// Workloads has a row for each container of each workload, the most urgent first.
	Workloads []Row `json:"workloads"`
	// Warnings are the server's, then the commonest of the rows'.
	Warnings []string `json:"warnings,omitempty"`
}

// A Row is the diagnosis of one container of one workload, over all its pods.
type Row struct {
	Namespace       string           `json:"namespace"`
	Workload        string           `json:"workload"`
	Container       string           `json:"container"`
	Verdict         result.Verdict   `json:"verdict"`
	Where           result.Where     `json:"where"`
	Summary         string           `json:"summary"`
	BytesPerHour    *result.Estimate `json:"bytes_per_hour,omitempty"`
	OOMInSeconds    *float64         `json:"oom_in_seconds,omitempty"`
	LimitBytes      int64            `json:"limit_bytes,omitempty"`
	WorkingSetBytes int64            `json:"working_set_bytes,omitempty"`
	OOMKills        int              `json:"oom_kills,omitempty"`
	// Pod is the one that the verdict rests on.
	Pod string `json:"pod,omitempty"`
	// Running counts the replicas that have series at the end.
	Running   int             `json:"running"`
	BeganWith *result.Rollout `json:"began_with,omitempty"`
	// Memory sketches the largest replica's memory in bytes, at even times over its history.
	Memory   []float64 `json:"memory,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
}

func newRow(d *result.Diagnosis) Row {
	h := d.History
	return Row{
		Namespace: h.Namespace, Workload: h.Workload, Container: h.Container,
		Verdict: d.Verdict, Where: d.Where, Summary: d.Summary, BytesPerHour: d.BytesPerHour, OOMInSeconds: d.OOMInSeconds,
		LimitBytes: d.LimitBytes, WorkingSetBytes: d.WorkingSetBytes, OOMKills: h.OOMKills, Running: h.Running,
		Pod: h.Pod, BeganWith: d.BeganWith, Memory: sketch(h.Series), Warnings: d.Warnings,
	}
}

func sketch(s *result.Series) []float64 {
	if s == nil || len(s.Values) < 2 {
		return nil
	}
	values := make([]float64, min(len(s.Values), sketchPoints))
	for i := range values {
		at, _ := slices.BinarySearch(s.Seconds, math.Floor(s.Seconds[len(s.Seconds)-1]*float64(i)/float64(len(values)-1)))
		values[i] = math.Round(s.Values[at])
	}
	return values
}

func unreadRows(page []history.Workload, err error) []Row {
	rows := make([]Row, len(page))
	for i, w := range page {
		rows[i] = Row{
			Namespace: w.Namespace, Workload: w.Name, Verdict: result.Inconclusive, Where: result.Unknown,
			Summary: "Its history could not be read: " + err.Error() + ".",
		}
	}
	return rows
}

// Flagged reports whether the verdict says that something is wrong.
func (r Row) Flagged() bool {
	return r.Verdict != result.NoLeak && r.Verdict != result.Inconclusive
}

// byUrgency puts first what will be killed soonest, then what is wrong, then what is open.
func byUrgency(a, b Row) int {
	left := func(r Row) float64 { return *cmp.Or(r.OOMInSeconds, new(math.Inf(1))) }
	rank := func(r Row) int {
		order := []result.Verdict{result.Leak, result.OutsideHeap, result.Suspect, result.Inconclusive, result.NoLeak}
		if r.Flagged() && r.Running == 0 { // nothing is left to kill
			return slices.Index(order, result.Suspect)
		}
		return slices.Index(order, r.Verdict)
	}
	rate := func(r Row) float64 { return cmp.Or(r.BytesPerHour, &result.Estimate{}).Value }
	return cmp.Or(cmp.Compare(left(a), left(b)), cmp.Compare(rank(a), rank(b)), cmp.Compare(b.OOMKills, a.OOMKills), cmp.Compare(rate(b), rate(a)))
}

// byInterest is byUrgency, but for a container with no figures, which comes last.
func byInterest(a, b Row) int {
	return cmp.Or(cmp.Compare(min(len(b.Memory), 1), min(len(a.Memory), 1)), byUrgency(a, b))
}

// finish sorts the rows, and sums up their warnings.
func (r *Result) finish(warnings []string) {
	slices.SortFunc(r.Workloads, func(a, b Row) int {
		return cmp.Or(byUrgency(a, b), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Container, b.Container))
	})
	counts := map[string]int{}
	for _, row := range r.Workloads {
		for _, warning := range row.Warnings {
			counts[warning]++
		}
		if len(row.Memory) == 0 && row.Verdict == result.Inconclusive {
			counts["no history of their memory, so nothing is known of them"]++
		}
	}
	commonest := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	r.Warnings = warnings
	for _, warning := range commonest[:min(len(commonest), maxListed)] {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s: %s", units.Count(float64(counts[warning]), "container"), warning))
	}
}
