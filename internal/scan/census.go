package scan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/caulk-dev/caulk/internal/collect/prometheus"
	"github.com/caulk-dev/caulk/internal/read/history"
)

const (
	// censusSteps is enough to say roughly when each pod was last seen.
	censusSteps = 14
	// keptOfName is how much of a workload's name is sure to be left in its pods' names.
	keptOfName = 45
)

// workloads asks which pods there have been, and groups them.
func (s *Scanner) workloads(ctx context.Context) ([]history.Workload, error) {
	var inventory history.Inventory
	// Each point looks back a step, so the first is a step after the start. It is asked for by itself, since
	// the rest fall on multiples of the step, which would leave up to a step unseen.
	rest := newWindow(s.End, s.Since, censusSteps)
	rest.Steps--
	first := prometheus.Window{End: rest.Start(), Step: rest.Step}
	ask := func(need history.Need, take func(history.Answer), match ...[]prometheus.Matcher) error {
		q := prometheus.Query{Metrics: need.Metrics, By: need.Labels, Match: slices.Concat(match...)}
		for _, q.Window = range []prometheus.Window{first, rest} {
			if err := s.ask(ctx, q, take); err != nil {
				return err
			}
		}
		return nil
	}
	pods := s.Scope.matchers(history.Standard())
	if err := ask(history.ContainerCensus(), inventory.AddContainers, pods, realContainers()); err != nil {
		return nil, err
	}
	if err := ask(history.PodOwners(), inventory.AddOwners, pods); err != nil {
		return nil, err
	}
	if clusters := inventory.Clusters(); len(clusters) > 1 {
		return nil, fmt.Errorf("the series are of several clusters: %s. Choose one with --prometheus-match cluster=NAME", listSome(clusters))
	}
	if err := ask(history.ParentOwners(), inventory.AddOwners, pods[:1]); err != nil {
		return nil, err
	}
	for _, scheme := range history.Schemes() {
		if err := ask(history.ProcessCensus(scheme), func(a history.Answer) { inventory.AddProcesses(a, scheme) }, s.Scope.matchers(scheme)); err != nil {
			return nil, err
		}
	}
	if len(s.Scope.Labels) > 0 {
		if err := ask(history.PodLabels(), inventory.Select, pods, s.Scope.Labels); err != nil {
			return nil, err
		}
	}
	kind, name, named := strings.Cut(s.Scope.Workload, "/")
	if !named {
		return inventory.Workloads(""), nil
	}
	return inventory.Workloads(history.ShortKind(kind) + "/" + name), nil
}

// realContainers leaves out the totals of pods, and pause containers.
func realContainers() []prometheus.Matcher {
	return []prometheus.Matcher{{Label: "container", Operator: "!=", Value: ""}, {Label: "container", Operator: "!=", Value: "POD"}}
}

// matchers returns one for the namespace and one for the pods that may be in scope.
func (s Scope) matchers(scheme history.Scheme) []prometheus.Matcher {
	namespace := prometheus.Matcher{Label: scheme.Namespace, Operator: "!="}
	if s.Namespace != "" {
		namespace.Operator, namespace.Value = "=", s.Namespace
	}
	pod := prometheus.Matcher{Label: scheme.Pod, Operator: "!="}
	if _, name, ok := strings.Cut(s.Workload, "/"); ok {
		pod.Operator, pod.Value = "=~", regexp.QuoteMeta(strings.ToValidUTF8(name[:min(len(name), keptOfName)], ""))+".*"
	}
	return []prometheus.Matcher{namespace, pod}
}

// advice says what to check when nothing is in scope.
func (s Scope) advice() string {
	if len(s.Labels) > 0 {
		return "-l needs the label in kube_pod_labels, which kube-state-metrics exports only with --metric-labels-allowlist"
	}
	return "Check -n and --prometheus-match, and that the kubelet's /metrics/cadvisor is scraped"
}

var (
	notInLabel = regexp.MustCompile(`\W`)
	wordStart  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// ParseSelector turns one of kubectl's label selectors into matchers for kube_pod_labels.
func ParseSelector(text string) ([]prometheus.Matcher, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector, such as app=web: %w", text, err)
	}
	var matchers []prometheus.Matcher
	for _, r := range requirements {
		label := "label_" + strings.ToLower(wordStart.ReplaceAllString(notInLabel.ReplaceAllString(r.Key(), "_"), "${1}_$2"))
		m := prometheus.OneOf(label, r.ValuesUnsorted()...)
		switch r.Operator() {
		case selection.NotEquals, selection.NotIn, selection.Exists:
			m.Operator = "!~"
		case selection.GreaterThan, selection.LessThan:
			return nil, fmt.Errorf("%q compares a label as a number, which Prometheus cannot. List the values with in (...)", text)
		default:
		}
		matchers = append(matchers, m)
	}
	return matchers, nil
}
