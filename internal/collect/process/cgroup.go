package process

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/caulk-dev/caulk/internal/collect"
)

const (
	statFile  = "memory.stat"
	procsFile = "cgroup.procs"
)

// A cgroup is the folder of a memory cgroup.
type cgroup struct {
	dir string
	// top is the highest folder that the mount shows.
	top string
	v1  bool
}

// cgroupFiles names a cgroup's files, and apart from them that of its limit.
func cgroupFiles(v1 bool) (names []string, limit string) {
	if v1 {
		return []string{statFile, "memory.usage_in_bytes", "memory.kmem.usage_in_bytes", "memory.oom_control"}, "memory.limit_in_bytes"
	}
	return []string{statFile, "memory.current", "memory.events"}, "memory.max"
}

// FileNames lists every file that a sample can have.
func FileNames() []string {
	v1, v1Limit := cgroupFiles(true)
	v2, v2Limit := cgroupFiles(false)
	return slices.Concat(v1, v2[1:], []string{v1Limit, v2Limit, procsFile, FiguresFile, "status", "smaps_rollup"})
}

func (p *Process) readCgroup(r *reading) {
	c, err := p.locate()
	if errors.Is(err, errNoController) || errors.Is(err, errNotMounted) {
		r.failures = append(r.failures, collect.Failure{
			What: "no cgroup files", Cause: err.Error(),
			Next: "The process's own figures are used. Give any limit with --limit.",
		})
		return
	}
	if err != nil {
		r.miss("cgroup files", err)
		return
	}
	names, limit := cgroupFiles(c.v1)
	for _, name := range names {
		r.file(filepath.Join(c.dir, name))
	}
	r.file(c.tightest(limit))
	if procs, err := c.procs(); err == nil {
		r.files = append(r.files, collect.File{Name: procsFile, Data: procs})
	} else {
		r.miss(procsFile, err)
	}
}

// tightest returns the path of the lowest limit among the cgroup's and its parents'.
func (c cgroup) tightest(name string) string {
	path, lowest := filepath.Join(c.dir, name), uint64(math.MaxUint64)
	for dir := c.dir; ; dir = filepath.Dir(dir) {
		// Before Linux 5.11, a v1 parent may leave its children out of its accounts.
		if counts, ok := number(filepath.Join(dir, "memory.use_hierarchy")); ok && counts == 0 && dir != c.dir {
			return path
		}
		if limit, ok := number(filepath.Join(dir, name)); ok && limit < lowest {
			path, lowest = filepath.Join(dir, name), limit
		}
		if dir == c.top {
			return path
		}
	}
}

// number reads a file that holds one number. "max" is none.
func number(path string) (uint64, bool) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, false
	}
	n, err := strconv.ParseUint(string(bytes.TrimSpace(data)), 10, 64)
	return n, err == nil
}

// procs returns cgroup.procs. The cgroup's memory includes that of the cgroups below it, so if the
// process seems to be alone, the first of those that has any processes adds its own.
func (c cgroup) procs() ([]byte, error) {
	procs, err := os.ReadFile(filepath.Join(c.dir, procsFile))
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(c.dir, func(dir string, entry fs.DirEntry, err error) error {
		if len(bytes.Fields(procs)) > 1 {
			return fs.SkipAll
		}
		if err == nil && entry.IsDir() && dir != c.dir {
			more, _ := os.ReadFile(filepath.Join(dir, procsFile)) // Cgroups come and go.
			procs = append(procs, more...)
		}
		return nil
	})
	return procs, err
}
