package process

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Room is the memory that caulk can take before a limit that it shares with a process is reached.
// At that limit the kernel kills the larger of the two, which is seldom caulk.
type Room struct {
	limits []sharedLimit
}

// A sharedLimit is a cgroup's limit, and the cgroups whose memory counts towards it.
type sharedLimit struct {
	cgroup  cgroup
	charged []cgroup
}

// A Headroom is one reading of a Room.
type Headroom struct {
	// Limit is the tightest limit, and Free what is left of it. Both are math.MaxInt64 if there is none.
	Limit, Free int64
}

// RoomBeside finds the limits that caulk shares with a process. It finds none where cgroups cannot be read.
func RoomBeside(pid int) Room { return roomBetween("/", os.Getpid(), pid) }

func roomBetween(root string, ownPID, pid int) (room Room) {
	theirs, ok := cgroupOf(root, pid)
	if !ok {
		return room
	}
	own, ownFound := cgroupOf(root, ownPID)
	// Each limit in sight that is above both.
	for c := theirs; ; c.dir = filepath.Dir(c.dir) {
		if ownFound && own.top == c.top && strings.HasPrefix(own.dir+"/", c.dir+"/") {
			room.limits = append(room.limits, sharedLimit{c, []cgroup{c}})
		}
		if c.dir == c.top {
			break
		}
	}
	// From a neighbouring container the pod's cgroup is out of sight. Its limit is the sum of its
	// containers', to which a debug container adds nothing, so only the target's own is sure to be there.
	// A sidecar brings a limit of its own. One that equals the target's may be the whole pod's.
	if theirs.dir == theirs.top && len(room.limits) == 0 && (!ownFound || own.limit() == math.MaxInt64 || own.limit() == theirs.limit()) {
		shared := sharedLimit{theirs, []cgroup{theirs}}
		if ownFound {
			shared.charged = append(shared.charged, own)
		}
		room.limits = append(room.limits, shared)
	}
	return room
}

func cgroupOf(root string, pid int) (cgroup, bool) {
	p, err := find(root, pid)
	if err != nil || p.absent != nil {
		return cgroup{}, false
	}
	c, err := p.locate()
	return c, err == nil
}

// Measure reads the cgroups afresh, since a limit can be changed too.
func (r Room) Measure() Headroom {
	least := Headroom{math.MaxInt64, math.MaxInt64}
	for _, shared := range r.limits {
		limit := shared.cgroup.limit()
		if limit == math.MaxInt64 {
			continue
		}
		h := Headroom{limit, limit}
		for _, c := range shared.charged {
			h.Free -= c.needed()
		}
		if h.Free < least.Free {
			least = h
		}
	}
	return least
}

// limit is math.MaxInt64 if there is none.
func (c cgroup) limit() int64 {
	// noLimit is below what cgroup v1 shows for none, which is the largest number of whole pages.
	const noLimit = 1 << 62
	_, name := cgroupFiles(c.v1)
	if limit, ok := number(filepath.Join(c.dir, name)); ok && limit < noLimit {
		return int64(limit)
	}
	return math.MaxInt64
}

// needed is a cgroup's usage, less the page cache that the kernel can drop at once and at no cost:
// what is clean, and mapped by nobody.
func (c cgroup) needed() int64 {
	usageFile, cached, kept := "memory.current", []string{"active_file", "inactive_file"}, []string{"file_mapped", "file_dirty", "file_writeback"}
	if c.v1 {
		usageFile = "memory.usage_in_bytes"
		cached, kept = []string{"total_active_file", "total_inactive_file"}, []string{"total_mapped_file", "total_dirty", "total_writeback"}
	}
	usage, _ := number(filepath.Join(c.dir, usageFile))
	stat, _ := os.ReadFile(filepath.Join(c.dir, statFile)) // Without it, all counts.
	sum := func(names []string) (total int64) {
		for _, name := range names {
			_, rest, _ := strings.Cut("\n"+string(stat), "\n"+name+" ")
			value, _, _ := strings.Cut(rest, "\n")
			n, _ := strconv.ParseInt(value, 10, 64)
			total += n
		}
		return total
	}
	return int64(usage) - max(0, sum(cached)-sum(kept))
}
