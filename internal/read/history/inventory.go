package history

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/read/metricnames"
)

const (
	// Of a workload with more pods than these two together, the latest and largest are read, and
	// some spread evenly over the rest. That bounds the memory that one workload takes.
	latestPods, otherPods = 40, 24
	// MaxPods is the most pods that a [Workload] has.
	MaxPods = latestPods + otherPods
)

// A Workload is the pods of one deployment or the like, over time.
type Workload struct {
	Namespace string
	// Name is as kubectl takes it, such as "deploy/web".
	Name string
	Pods []*Pod
	// Omitted counts the pods beyond MaxPods.
	Omitted int
}

// A Pod is a name that has series.
type Pod struct {
	Name string
	// Scheme is that of the program's own metrics, or zero if it has none.
	Scheme Scheme

	owner    object
	lastSeen int64
	size     float64
	selected bool
	// dialects has a bit for each of [metricnames.Dialects] that the program speaks.
	dialects uint
}

// An object is a Kubernetes object. Its kind is as [ShortKind] gives it, since Azure's store
// does not keep the case of labels.
type object struct{ namespace, kind, name string }

// An Inventory finds the workloads. Its zero value is empty.
type Inventory struct {
	pods      map[object]*Pod
	parents   map[object]object
	clusters  []string
	selecting bool
}

func (inv *Inventory) pod(s Series, scheme Scheme) *Pod {
	key := object{s.Labels[scheme.Namespace], "pod", s.Labels[scheme.Pod]}
	if inv.pods == nil {
		inv.pods = map[object]*Pod{}
	}
	if inv.pods[key] == nil {
		inv.pods[key] = &Pod{Name: key.name}
	}
	if cluster := s.Labels["cluster"]; cluster != "" && !slices.Contains(inv.clusters, cluster) {
		inv.clusters = append(inv.clusters, cluster)
	}
	return inv.pods[key]
}

// see notes the last point of one of the pod's series. Of those at the latest time, the largest counts.
func (p *Pod) see(s Series) {
	if last := s.Points[len(s.Points)-1]; last.Time > p.lastSeen || last.Time == p.lastSeen && last.Value > p.size {
		p.lastSeen, p.size = last.Time, last.Value
	}
}

// AddContainers takes the answer to [ContainerCensus].
func (inv *Inventory) AddContainers(answer Answer) {
	for _, s := range answer.Series {
		inv.pod(s, Standard()).see(s)
	}
}

// AddProcesses takes the answer to [ProcessCensus].
func (inv *Inventory) AddProcesses(answer Answer, scheme Scheme) {
	for _, s := range answer.Series {
		p := inv.pod(s, scheme)
		p.see(s)
		p.Scheme = cmp.Or(p.Scheme, scheme)
		for i, d := range metricnames.Dialects {
			if slices.Contains(d.Telling, s.metric()) {
				p.dialects |= 1 << i
			}
		}
	}
}

// AddOwners takes the answers to [PodOwners] and [ParentOwners].
func (inv *Inventory) AddOwners(answer Answer) {
	if inv.parents == nil {
		inv.parents = map[object]object{}
	}
	for _, s := range answer.Series {
		namespace := s.Labels["namespace"]
		owner := object{namespace, ShortKind(s.Labels["owner_kind"]), s.Labels["owner_name"]}
		if owner.kind == "" || owner.kind == "<none>" {
			owner = object{}
		}
		switch s.metric() {
		case podOwner:
			p := inv.pod(s, Standard())
			p.owner = cmp.Or(owner, p.owner, object{namespace, "pod", p.Name})
		case replicaSetOwner:
			child := object{namespace, "rs", s.Labels["replicaset"]}
			inv.parents[child] = cmp.Or(owner, child)
		case jobOwner:
			child := object{namespace, "job", s.Labels["job_name"]}
			inv.parents[child] = cmp.Or(owner, child)
		}
	}
}

// Select takes an answer to [PodLabels], and leaves only the pods of such answers.
func (inv *Inventory) Select(answer Answer) {
	inv.selecting = true
	for _, s := range answer.Series {
		inv.pod(s, Standard()).selected = true
	}
}

// Clusters lists the values of the label "cluster".
func (inv *Inventory) Clusters() []string { return slices.Sorted(slices.Values(inv.clusters)) }

// Workloads returns the workloads by namespace and name. If only is not empty it returns those of
// that name, which may also be a single pod's, such as "pod/web-0".
func (inv *Inventory) Workloads(only string) []Workload {
	type name struct{ namespace, workload string }
	groups := map[name][]*Pod{}
	for key, p := range inv.pods {
		workload := inv.workloadOf(key, p)
		if strings.HasPrefix(only, "pod/") {
			workload = "pod/" + p.Name
		} else if strings.HasPrefix(only, "rs/") || strings.HasPrefix(only, "job/") {
			workload = kubectlName(p.owner)
		}
		if (only == "" || only == workload) && (p.selected || !inv.selecting) {
			groups[name{key.namespace, workload}] = append(groups[name{key.namespace, workload}], p)
		}
	}
	var workloads []Workload
	for _, n := range slices.SortedFunc(maps.Keys(groups), func(a, b name) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.workload, b.workload))
	}) {
		pods := thin(groups[n])
		workloads = append(workloads, Workload{n.namespace, n.workload, pods, len(groups[n]) - len(pods)})
	}
	return workloads
}

func thin(pods []*Pod) []*Pod {
	slices.SortFunc(pods, func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(b.lastSeen, a.lastSeen), cmp.Compare(b.size, a.size), cmp.Compare(a.Name, b.Name))
	})
	if len(pods) <= MaxPods {
		return pods
	}
	kept, rest := slices.Clone(pods[:latestPods]), pods[latestPods:]
	for i := range otherPods {
		kept = append(kept, rest[i*len(rest)/otherPods])
	}
	return kept
}

// Kubernetes makes up names from these characters, which spell no words.
const generated = `[bcdfghjklmnpqrstvwxz2456789]`

var (
	ofCronJob     = regexp.MustCompile(`^(.+)-[0-3]\d{7}$`)
	ofDeployment  = regexp.MustCompile(`^(.+)-(` + generated + `{5,10}|[0-9a-f]{8,10})$`)
	ofStatefulSet = regexp.MustCompile(`^(.+)-\d{1,4}$`)
	withSuffix    = regexp.MustCompile(`^(.+)-([a-z0-9]{5})$`)
	madeUp        = regexp.MustCompile(`^` + generated + `+$`)
)

// workloadOf follows a pod's owners, and goes by the names where those are not known.
func (inv *Inventory) workloadOf(pod object, p *Pod) string {
	if p.owner == (object{}) {
		p.owner = guessOwner(pod)
	}
	if parent, ok := inv.parents[p.owner]; ok {
		return kubectlName(parent)
	}
	switch name := p.owner.name; {
	case p.owner.kind == "rs" && strings.Contains(name, "-"):
		return "deploy/" + name[:strings.LastIndexByte(name, '-')]
	case p.owner.kind == "job" && ofCronJob.MatchString(name):
		return "cronjob/" + ofCronJob.FindStringSubmatch(name)[1]
	case p.owner.kind == "node":
		return kubectlName(pod)
	}
	return kubectlName(p.owner)
}

func guessOwner(pod object) object {
	if parts := ofStatefulSet.FindStringSubmatch(pod.name); parts != nil {
		return object{pod.namespace, "sts", parts[1]}
	}
	switch parts := withSuffix.FindStringSubmatch(pod.name); {
	case parts == nil:
	case ofCronJob.MatchString(parts[1]):
		return object{pod.namespace, "job", parts[1]}
	case ofDeployment.MatchString(parts[1]):
		return object{pod.namespace, "rs", parts[1]}
	case madeUp.MatchString(parts[2]):
		return object{pod.namespace, "ds", parts[1]}
	}
	return pod
}

func kubectlName(o object) string { return o.kind + "/" + o.name }

// ShortKind returns the one spelling of a kind that workloads' names use, given any of kubectl's.
func ShortKind(kind string) string {
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	switch strings.TrimSuffix(kind, "s") {
	case "deployment", "deploy":
		return "deploy"
	case "statefulset":
		return "sts"
	case "daemonset":
		return "ds"
	case "replicaset":
		return "rs"
	case "cronjob", "cj":
		return "cronjob"
	case "job":
		return "job"
	case "pod", "po":
		return "pod"
	}
	return kind
}
