package scan

import (
	"context"
	"slices"

	"github.com/caulk-dev/caulk/internal/collect/prometheus"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/history"
)

// notDrivers are the names that cannot drive memory, or are the bulk of a program's series: those of
// histograms, the runtime, the cluster and recording rules.
const notDrivers = `.*_(bucket|count|sum|created|info)|(go|process|container|kube|scrape|prober)_.*|.*:.*`

// addDrivers gives the history of a pod that grows the largest series of each of its own metrics. A store
// that cannot be asked for them without their names only leaves the drivers out.
func (s *Scanner) addDrivers(ctx context.Context, h *evidence.History, w history.Workload, pod string) {
	i := slices.IndexFunc(w.Pods, func(p *history.Pod) bool { return p.Name == pod && p.Scheme != history.Scheme{} })
	if i < 0 {
		return
	}
	scheme := w.Pods[i].Scheme
	err := s.ask(ctx, prometheus.Query{
		By: []string{"__name__"}, PodLabel: scheme.Pod, Pods: []string{pod}, Window: s.window(),
		Match: []prometheus.Matcher{prometheus.OneOf(scheme.Namespace, w.Namespace), {Label: "__name__", Operator: "!~", Value: notDrivers}},
	}, func(answer history.Answer) { history.AddMetrics(h.Lifetimes, pod, answer) })
	if err != nil {
		h.Warnings = append(h.Warnings, evidence.Warning{Message: "the program's own metrics were not searched for what the memory follows: " + err.Error()})
	}
}
