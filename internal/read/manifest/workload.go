package manifest

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// resources are the kinds that are read, with the names that kubectl takes for them.
var resources = map[string]string{
	"Pod": "pod", "Deployment": "deploy", "StatefulSet": "statefulset", "DaemonSet": "daemonset",
	"ReplicaSet": "replicaset", "Job": "job", "CronJob": "cronjob",
}

func (m *Manifest) readWorkload(kind string, o *object, line int) {
	pod := o.Spec.Template
	switch kind {
	case "Pod":
		pod = template{Metadata: o.Metadata, Spec: o.Spec.Pod}
	case "CronJob":
		pod = o.Spec.JobTemplate.Spec.Template
	}
	workload := resources[kind] + "/" + o.Metadata.Name
	if len(pod.Spec.Containers) == 0 {
		m.warn(line, workload+" lists no containers; give the whole manifest, as kubectl get -o yaml prints it")
		return
	}
	for i, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		sidecar := i >= len(pod.Spec.Containers)
		if sidecar && c.RestartPolicy != "Always" {
			continue
		}
		r := containerReader{pod: &pod.Spec, container: &c}
		found := evidence.Container{
			Origin: evidence.Origin{Line: line}, Workload: workload, Namespace: o.Metadata.Namespace,
			Name: c.Name, Image: c.Image, Sidecar: sidecar,
			Default:       c.Name != "" && c.Name == pod.Metadata.Annotations.DefaultContainer,
			Limit:         r.size("the memory limit", pod.Spec.limit(&c)),
			MemoryVolumes: r.memoryVolumes(),
		}
		found.GoMemoryLimit, found.HiddenEnv = r.goMemoryLimit()
		addStatus(&found, o.Status.Containers)
		addStatus(&found, o.Status.InitContainers)
		m.Containers = append(m.Containers, found)
		for _, problem := range r.problems {
			m.warn(line, fmt.Sprintf("%s, container %s: %s", workload, c.Name, problem))
		}
	}
}

// limit returns a container's memory limit, or else that of the pod as a whole.
func (p *podSpec) limit(c *container) string {
	return cmp.Or(c.Resources.Limits.Memory, p.Resources.Limits.Memory)
}

// A containerReader works out one container's settings, and notes those that are wrong.
type containerReader struct {
	pod       *podSpec
	container *container
	problems  []string
}

// size returns a quantity in bytes, or 0 if it is absent or invalid.
func (r *containerReader) size(what, text string) float64 {
	size, ok := Quantity(text)
	if !ok && text != "" {
		r.problems = append(r.problems, fmt.Sprintf(
			"%s is %.40q, which Kubernetes does not accept, so it was left out; write it as in 512Mi", what, text))
	}
	return size
}

// plausible keeps out the exponents for which ParseQuantity computes a number of millions of digits.
var plausible = regexp.MustCompile(`^\+?[\d.]{1,32}([a-zA-Z]{0,2}|[eE][-+]?\d\d?)$`)

// Quantity reads a size, rounded up to a byte as Kubernetes does.
func Quantity(text string) (float64, bool) {
	if !plausible.MatchString(text) {
		return 0, false
	}
	q, err := resource.ParseQuantity(text)
	if err != nil || q.AsApproximateFloat64() > math.MaxInt64 {
		return 0, false
	}
	return float64(max(q.Value(), 0)), true
}

func (r *containerReader) memoryVolumes() []evidence.MemoryVolume {
	var found []evidence.MemoryVolume
	for _, v := range r.pod.Volumes {
		if v.EmptyDir.Medium != "Memory" {
			continue
		}
		for _, mount := range r.container.VolumeMounts {
			if mount.Name == v.Name {
				found = append(found, evidence.MemoryVolume{
					Name: v.Name, MountPath: mount.MountPath, SizeLimit: r.size("the sizeLimit of "+v.Name, v.EmptyDir.SizeLimit),
				})
				break
			}
		}
	}
	return found
}

func addStatus(c *evidence.Container, statuses []containerStatus) {
	for _, status := range statuses {
		if status.Name != c.Name {
			continue
		}
		c.Restarts = status.RestartCount
		// Until a resize in place is done, the spec has only the limit that was asked for.
		if inForce, ok := Quantity(status.Resources.Limits.Memory); ok {
			c.Limit = inForce
		}
		for _, s := range [...]state{status.LastState, status.State} {
			if s.Terminated.Reason == "OOMKilled" {
				c.OOMKilled = true
				c.KilledAt, _ = time.Parse(time.RFC3339, s.Terminated.FinishedAt) // zero if unknown
				started, _ := time.Parse(time.RFC3339, s.Terminated.StartedAt)
				c.KilledAfter = Lasted(started, c.KilledAt)
			}
		}
	}
}

// Lasted returns how long a run took, or 0 if that is unknown. Kubernetes gives whole seconds, and 1970
// as the start of a container that never ran.
func Lasted(started, finished time.Time) time.Duration {
	if started.Unix() <= 0 || finished.Before(started) {
		return 0
	}
	return max(finished.Sub(started), time.Second)
}
