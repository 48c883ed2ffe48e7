package process

import (
	"math"
	"testing"
)

func TestRoomIsUnderTheLimitsThatBothShare(t *testing.T) {
	const here, theirs = "/sys/fs/cgroup", "proc/42/root/sys/fs/cgroup"
	group := func(dir, pid, limit, usage, stat string) tree {
		return tree{"cgroup.procs": pid, "memory.max": limit, "memory.current": usage, "memory.stat": stat}.in(dir)
	}
	caulk := func(own, target, targetRoot string) tree {
		return tree{
			"proc/7/stat": stat("S", 300), "proc/7/status": "Tgid:\t7\n", "proc/7/cgroup": "0::" + own + "\n", "proc/7/mountinfo": "",
			"proc/42/cgroup": "0::" + target + "\n", "proc/self/mountinfo": mount("/", here, v2Mount), "proc/42/mountinfo": mount(targetRoot, here, v2Mount),
		}
	}
	const cache = "active_file 100\ninactive_file 200\nfile_mapped 40\nfile_dirty 10\n"
	for name, test := range map[string]struct {
		files []tree
		want  Headroom
	}{
		"one container, with cache that can go": {[]tree{caulk("/", "/", "/"), group(here, "7 42", "1000", "900", cache)}, Headroom{1000, 350}},
		"a debug container": {[]tree{
			caulk("/", "/../app", "/../app"), group(here, "7", "max", "50", ""), group(theirs, "42", "1000", "900", ""),
		}, Headroom{1000, 50}},
		"a sidecar with a limit of its own": {[]tree{
			caulk("/", "/../app", "/../app"), group(here, "7", "500", "50", ""), group(theirs, "42", "1000", "999", ""),
		}, Headroom{math.MaxInt64, math.MaxInt64}},
		"the node, outside the target's limit": {[]tree{
			caulk("/login", "/pod/app", "/pod/app"), group(here+"/login", "7", "max", "50", ""), group(here+"/pod/app", "42", "1000", "999", ""),
		}, Headroom{math.MaxInt64, math.MaxInt64}},
		"a parent's limit": {[]tree{
			caulk("/pod/a", "/pod/ab", "/"), group(here+"/pod", "", "2000", "1500", ""),
			group(here+"/pod/a", "7", "max", "50", ""), group(here+"/pod/ab", "42", "1000", "999", ""),
		}, Headroom{2000, 500}},
		"cgroup v1 with no limit": {[]tree{
			caulk("/", "/", "/"),
			{"proc/7/cgroup": "4:memory:/\n", "proc/42/cgroup": "4:memory:/\n", "proc/self/mountinfo": mount("/", here, v1Mount)},
			tree{"cgroup.procs": "7 42", "memory.stat": "", "memory.limit_in_bytes": "9223372036854771712", "memory.usage_in_bytes": "5"}.in(here),
		}, Headroom{math.MaxInt64, math.MaxInt64}},
	} {
		if got := roomBetween(machine(t, test.files...).root, 7, 42).Measure(); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
