package agent

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

var (
	errUnseen = errors.New("the container's processes cannot be seen from beside it; its runtime may not share them with an ephemeral container, so use the program's pprof endpoint")
	errNoGo   = errors.New("none of the container's processes is a Go program; name the Go program's container with -c")
)

// findTarget returns the largest of a container's processes that may be a Go program. That need not
// be process 1, which is often an init or a shell, and is the pod's own where containers share one list.
func findTarget(proc, containerID string) (pid int, err error) {
	candidates, err := processesOf(proc, containerID)
	if err != nil {
		return 0, err
	}
	for _, pid := range candidates {
		if goruntime.MayBeGo(pid) {
			return pid, nil
		}
	}
	return 0, errNoGo
}

// processesOf lists the largest first. Every runtime names a container's cgroup after its id.
func processesOf(proc, containerID string) (pids []int, err error) {
	fs, err := procfs.NewFS(proc)
	if err != nil {
		return nil, err
	}
	all, err := fs.AllProcs()
	if err != nil {
		return nil, err
	}
	sizes := map[int]uint64{}
	for _, p := range all {
		groups, _ := p.Cgroups() // Processes come and go.
		if !slices.ContainsFunc(groups, func(c procfs.Cgroup) bool { return strings.Contains(c.Path, containerID) }) {
			continue
		}
		if status, err := p.NewStatus(); err == nil && status.RssAnon > 0 {
			pids, sizes[p.PID] = append(pids, p.PID), status.RssAnon
		}
	}
	if len(pids) == 0 {
		return nil, errUnseen
	}
	slices.SortStableFunc(pids, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	return pids, nil
}
