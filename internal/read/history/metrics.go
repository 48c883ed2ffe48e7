package history

import (
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/read/metricnames"
)

// A Need is some metrics that the reader uses, and the labels that it needs kept.
type Need struct {
	Metrics, Labels []string
}

// A Scheme is the names that a scrape configuration gives to the labels of a pod.
type Scheme struct {
	Namespace, Pod string
}

// Standard returns the scheme of cAdvisor, kube-state-metrics and the Prometheus operator.
func Standard() Scheme { return Scheme{"namespace", "pod"} }

// Schemes lists those under which a program's own metrics are looked for, the most usual first.
func Schemes() []Scheme {
	return []Scheme{
		Standard(), {"kubernetes_namespace", "kubernetes_pod_name"}, {"namespace", "kubernetes_pod_name"},
		{"namespace", "pod_name"}, {"k8s_namespace_name", "k8s_pod_name"},
	}
}

const (
	podOwner        = "kube_pod_owner"
	replicaSetOwner = "kube_replicaset_owner"
	jobOwner        = "kube_job_owner"
	restartCount    = "kube_pod_container_status_restarts_total"
	lastReason      = "kube_pod_container_status_last_terminated_reason"
	resourceLimit   = "kube_pod_container_resource_limits"
	containerInfo   = "kube_pod_container_info"
)

// initPrefix takes the place of containerPrefix for an init container, which a native sidecar is.
const containerPrefix, initPrefix = "kube_pod_container_", "kube_pod_init_container_"

func names(figures []metricnames.Direct) []string {
	metrics := make([]string, len(figures))
	for i, d := range figures {
		metrics[i] = d.Metric
	}
	return metrics
}

// ContainerCensus is what [Inventory.AddContainers] needs.
func ContainerCensus() Need {
	return Need{names(metricnames.Container[:3]), []string{"cluster", "namespace", "pod"}}
}

// ProcessCensus is what [Inventory.AddProcesses] needs.
func ProcessCensus(s Scheme) Need {
	need := Need{Labels: []string{"__name__", s.Namespace, s.Pod}}
	for _, d := range metricnames.Dialects {
		need.Metrics = append(need.Metrics, d.Telling...)
	}
	return need
}

// PodOwners is what [Inventory.AddOwners] needs of pods.
func PodOwners() Need {
	return Need{[]string{podOwner}, []string{"__name__", "cluster", "namespace", "pod", "owner_kind", "owner_name"}}
}

// ParentOwners is what [Inventory.AddOwners] needs of replica sets and jobs.
func ParentOwners() Need {
	return Need{[]string{replicaSetOwner, jobOwner}, []string{"__name__", "namespace", "replicaset", "job_name", "owner_kind", "owner_name"}}
}

// PodLabels is what [Inventory.Select] needs.
func PodLabels() Need { return Need{[]string{"kube_pod_labels"}, []string{"namespace", "pod"}} }

// ContainerSeries is what a [Page] needs of cAdvisor.
func ContainerSeries() Need {
	return Need{append(names(metricnames.Container), metricnames.ContainerStart), []string{"__name__", "namespace", "pod", "container", "id", "image"}}
}

// ProcessSeries is what a [Page] needs of the own metrics of some pods, in the dialects that they speak.
func ProcessSeries(s Scheme, pods []*Pod) Need {
	need := Need{Labels: []string{"__name__", s.Namespace, s.Pod, "container", "instance", metricnames.TypeLabel, metricnames.DetailedTypeLabel}}
	for i, d := range metricnames.Dialects {
		if slices.ContainsFunc(pods, func(p *Pod) bool { return p.dialects&(1<<i) != 0 }) {
			need.Metrics = append(need.Metrics, d.Metrics()...)
		}
	}
	return need
}

// StateSeries is what a [Page] needs of kube-state-metrics.
func StateSeries() Need {
	need := Need{Labels: []string{"__name__", "namespace", "pod", "container", "resource", "reason", "image"}}
	for _, metric := range []string{restartCount, lastReason, resourceLimit, containerInfo} {
		need.Metrics = append(need.Metrics, metric, strings.Replace(metric, containerPrefix, initPrefix, 1))
	}
	return need
}
