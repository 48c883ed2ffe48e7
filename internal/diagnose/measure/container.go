package measure

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// findContainer picks the program's container from the manifests, and its row from kubectl top.
func (r *Run) findContainer(name string) Setup {
	var s Setup
	binary := r.Build.Binary
	s.Container, s.Choices = pickContainer(r.Source.Containers, name, binary)
	if r.Tables.Heap != nil {
		binary = cmp.Or(binary, r.Tables.Heap.Binary)
	}
	var sure bool
	switch s.Top, sure = pickPod(r.Source.Pods, name, binary); {
	case r.Source.Observed != nil:
		s.workingSet = r.Source.Observed.To
	case sure:
		s.workingSet = s.Top.WorkingSet
	}
	return s
}

// pickContainer finds the program's container by the first test that leaves one, or else lists them.
func pickContainer(containers []evidence.Container, name, binary string) (*evidence.Container, []evidence.Container) {
	left := slices.Clone(containers)
	if name != "" {
		if left = slices.DeleteFunc(left, func(c evidence.Container) bool { return c.Name != name }); len(left) == 0 {
			return nil, containers
		}
	}
	for _, test := range []func(evidence.Container) bool{
		func(c evidence.Container) bool {
			image, _, _ := strings.Cut(path.Base(c.Image), ":")
			return binary != "" && (c.Name == binary || image == binary)
		},
		func(c evidence.Container) bool { return c.OOMKilled },
		func(c evidence.Container) bool { return c.Default },
		func(c evidence.Container) bool { return !c.Sidecar },
		func(c evidence.Container) bool { return c.GoMemoryLimit > 0 },
	} {
		left = narrow(left, test)
	}
	if len(left) == 0 {
		return nil, nil
	}
	// A workload and its pods give the same container several times, and so do the pods of a
	// recording, of which the last has the limit that holds now.
	last := &left[len(left)-1]
	differs := func(c evidence.Container) bool {
		replaced := strings.HasPrefix(c.Workload, "pod/") && c.Origin.Source != last.Origin.Source
		return c.Name != last.Name || c.Limit != last.Limit && !replaced
	}
	if slices.ContainsFunc(left, differs) {
		return nil, left
	}
	return last, nil
}

// dominantPod is how many times the next largest a pod must be for it to be taken as the program's.
const dominantPod = 2

// pickPod finds the program's row in kubectl top: the largest of those that the container's name
// or the binary's leaves. It is sure if no other pod comes near.
func pickPod(pods []evidence.PodUsage, container, binary string) (pod *evidence.PodUsage, sure bool) {
	left := slices.Clone(pods)
	for _, test := range []func(evidence.PodUsage) bool{
		func(p evidence.PodUsage) bool { return container != "" && p.Container == container },
		func(p evidence.PodUsage) bool {
			return binary != "" && (p.Container == binary || strings.HasPrefix(p.Pod, binary))
		},
	} {
		left = narrow(left, test)
	}
	if len(left) == 0 {
		return nil, false
	}
	top := slices.MaxFunc(left, func(x, y evidence.PodUsage) int { return cmp.Compare(x.WorkingSet, y.WorkingSet) })
	return &top, !slices.ContainsFunc(left, func(p evidence.PodUsage) bool {
		return (p.Pod != top.Pod || p.Container != top.Container) && dominantPod*p.WorkingSet > top.WorkingSet
	})
}

// narrow keeps the items that pass a test, unless none does.
func narrow[T evidence.PodUsage | evidence.Container](items []T, test func(T) bool) []T {
	if !slices.ContainsFunc(items, test) {
		return items
	}
	return slices.DeleteFunc(items, func(item T) bool { return !test(item) })
}
