package read

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/metricnames"
)

// A Selector picks one container from cAdvisor's metrics. An empty field matches anything.
type Selector struct {
	Namespace, Pod, Container string
}

func (s Selector) String() string {
	fields := slices.DeleteFunc([]string{s.Namespace, s.Pod, s.Container}, func(f string) bool { return f == "" })
	return strings.Join(fields, "/")
}

func (s Selector) matches(name Selector) bool {
	return !differ(s.Namespace, name.Namespace) && !differ(s.Pod, name.Pod) && !differ(s.Container, name.Container)
}

// A scraped is one run of one container in cAdvisor's metrics.
type scraped struct {
	name Selector
	// id is the path of its cgroup, which is new after a restart.
	id      string
	started float64
	time    time.Time
	figures evidence.Figures
}

func isCAdvisor(series seriesByName) bool {
	return slices.ContainsFunc(metricnames.Container, func(d metricnames.Direct) bool { return series[d.Metric] != nil })
}

// cadvisorPart keeps every container, since the choice among them is made later. The scrape's other
// series are the kubelet's or cAdvisor's own.
func cadvisorPart(series seriesByName) *part {
	type key struct {
		name Selector
		id   string
	}
	runs := map[key]*scraped{}
	for _, d := range metricnames.Container {
		for _, m := range series[d.Metric] {
			name, ok := containerName(m)
			if !ok {
				continue
			}
			k := key{name, label(m, "id")}
			if runs[k] == nil {
				runs[k] = &scraped{name: name, id: k.id}
			}
			runs[k].take(d.Figure, m)
		}
	}
	for _, m := range series[metricnames.ContainerStart] {
		name, _ := containerName(m)
		if run := runs[key{name, label(m, "id")}]; run != nil {
			run.started = m.value
		}
	}
	// A container that has restarted is listed twice for some minutes.
	all := slices.SortedFunc(maps.Values(runs), func(a, b *scraped) int {
		return cmp.Or(strings.Compare(a.name.String(), b.name.String()),
			cmp.Compare(b.started, a.started), b.time.Compare(a.time), strings.Compare(a.id, b.id))
	})
	all = slices.DeleteFunc(all, func(run *scraped) bool { return run.figures.Empty() })
	p := &part{Summary: Summary{Format: FormatCAdvisor}}
	p.scraped = slices.CompactFunc(all, func(a, b *scraped) bool { return a.name == b.name })
	own, _, _ := figures(series)
	return p.doubtIf(!own.Empty() && series["cadvisor_version_info"] == nil,
		"go_* and process_* beside container_memory_* were taken as the kubelet's, and not used; "+
			"save the program's /metrics in a file of its own")
}

func (s *scraped) take(figure evidence.Figure, m metric) {
	if metricnames.Set(&s.figures, figure, m.value) && m.milliseconds > 0 && m.time().After(s.time) {
		s.time = m.time()
	}
}

// containerName names the container of a series, unless that is a pause container, or the total of a
// pod, a slice or the node. The labels are those of kubelets new and old, then of cAdvisor by itself.
func containerName(m metric) (Selector, bool) {
	const docker = "container_label_io_kubernetes_"
	name := Selector{
		Namespace: cmp.Or(label(m, "namespace"), label(m, docker+"pod_namespace")),
		Pod:       cmp.Or(label(m, "pod"), label(m, "pod_name"), label(m, docker+"pod_name")),
		Container: cmp.Or(label(m, "container"), label(m, "container_name"), label(m, docker+"container_name")),
	}
	if name.Container == "" && name.Pod == "" {
		name.Container = label(m, "name")
	}
	if name.Container == "" {
		return name, name == Selector{} && label(m, "id") == "" // copied without its labels
	}
	return name, name.Container != "POD" && !strings.HasPrefix(name.Container, "k8s_POD_")
}

// choose returns cAdvisor's part with the figures of the selected container.
func (s Selector) choose(p *part) (*part, error) {
	matching := slices.DeleteFunc(slices.Clone(p.scraped), func(run *scraped) bool { return !s.matches(run.name) })
	switch {
	case len(p.scraped) == 0:
		return nil, errors.New("cAdvisor's metrics hold only totals of pods or nodes; save the series that have a container label")
	case len(matching) == 0:
		return nil, fmt.Errorf("cAdvisor's metrics have no container %s, only %s; check -c, and that they are from the pod's node",
			s, listScraped(p.scraped))
	case len(matching) > 1:
		next := "name one with -c"
		if !slices.ContainsFunc(matching, func(run *scraped) bool { return run.name.Container != matching[0].name.Container }) {
			next = "keep one pod's lines, with grep 'pod=\"NAME\"'"
		}
		return nil, fmt.Errorf("cAdvisor's metrics were not used, since they are of several containers (%s); %s",
			listScraped(matching), next)
	}
	chosen := *p
	chosen.Figures, chosen.cgroup = matching[0].figures, matching[0].id
	if p.slot.entry.Time.IsZero() && !matching[0].time.IsZero() {
		chosen.time = matching[0].time
	}
	return &chosen, nil
}

func listScraped(runs []*scraped) string {
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = run.name.String()
	}
	return listSome(names, maxNamed)
}
