package read

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/kubectl"
	"github.com/caulk-dev/caulk/internal/read/manifest"
)

// maxFragments bounds the partial accounts of containers that are used. A long thread has a dozen.
const maxFragments = 100

// findFragments reads partial accounts of containers, once the whole ones are known.
func (d *document) findFragments() {
	var fragments []evidence.Container
	for piece := range manifest.FindFragments(d.Lines) {
		d.take(piece.From, piece.To, "part of a manifest")
		if fragments = append(fragments, piece.Containers...); len(fragments) > maxFragments {
			break
		}
	}
	for i := 0; i < len(d.Lines) && len(fragments) <= maxFragments; i++ {
		if pod, ok := kubectl.KilledPod(d.Lines[i]); ok {
			pod.Origin.Line = i
			fragments = append(fragments, pod)
			d.take(i, i, "kubectl get pods (OOMKilled)")
		}
	}
	if len(fragments) > maxFragments {
		d.warn(fragments[maxFragments].Origin.Line, "only the first 100 parts of manifests and killed pods were used; give only the workload in question")
		fragments = fragments[:maxFragments]
	}
	if len(fragments) == 0 {
		return
	}
	d.containers = distinct(d.containers)
	described := slices.ContainsFunc(d.containers, func(c evidence.Container) bool { return c.Limit > 0 })
	for _, fragment := range fragments {
		d.addFragment(fragment, described)
	}
}

// addFragment lets a fragment complete the one container that it fits. Beside a container that is
// described with its limit, other settings are mostly proposals, so only a kill counts.
func (d *document) addFragment(fragment evidence.Container, described bool) {
	var fits []*evidence.Container
	for i := range d.containers {
		if c := &d.containers[i]; mayBeSame(c, &fragment) {
			fits = append(fits, c)
		}
	}
	killed := slices.ContainsFunc(fits, func(c *evidence.Container) bool { return c.OOMKilled })
	switch {
	case len(fits) == 1 && (!described || fragment.OOMKilled):
		complete(fits[0], &fragment)
	case fragment.OOMKilled && !killed, len(fits) == 0 && !described:
		d.addContainers([]evidence.Container{fragment})
	}
}

// mayBeSame reports whether no name tells two containers apart. A pod's name starts with its workload's.
func mayBeSame(c, fragment *evidence.Container) bool {
	_, workload, _ := strings.Cut(c.Workload, "/")
	_, pod, _ := strings.Cut(fragment.Workload, "/")
	return (c.Name == "" || fragment.Name == "" || c.Name == fragment.Name) && (pod == "" || strings.HasPrefix(pod, workload))
}

// complete adds what a fragment says and a container lacks.
func complete(c, fragment *evidence.Container) {
	c.Name, c.Image = cmp.Or(c.Name, fragment.Name), cmp.Or(c.Image, fragment.Image)
	c.Workload, c.Namespace = cmp.Or(c.Workload, fragment.Workload), cmp.Or(c.Namespace, fragment.Namespace)
	c.Limit = cmp.Or(c.Limit, fragment.Limit)
	// A GOMEMLIMIT that comes with another limit is of another time.
	if c.HiddenEnv && !fragment.HiddenEnv && cmp.Or(fragment.Limit, c.Limit) == c.Limit {
		c.GoMemoryLimit, c.HiddenEnv = fragment.GoMemoryLimit, false
	}
	if fragment.OOMKilled && !c.OOMKilled {
		c.OOMKilled, c.KilledAt, c.KilledAfter = true, fragment.KilledAt, fragment.KilledAfter
		c.Restarts = max(c.Restarts, fragment.Restarts)
	}
}
