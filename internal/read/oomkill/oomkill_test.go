package oomkill_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/oomkill"
	"github.com/caulk-dev/caulk/internal/read/page"
)

const (
	v2 = `runc:[2:INIT] invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=998
CPU: 1 PID: 40 Comm: web Not tainted 6.1.0 #1
memory: usage 1000kB, limit 1024kB, failcnt 7
swap: usage 0kB, limit 9007199254740988kB, failcnt 0
Memory cgroup stats for /kubepods/pod1:
anon 819200
file 102400
kernel 10240
Tasks state (memory values in pages):
[  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name
[     41]     0    41     3000      200   4096        0           998 web
oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=c,mems_allowed=0,oom_memcg=/kubepods/pod1,task_memcg=/kubepods/pod1/c,task=web,pid=41,uid=0
` + victim
	victim = "Memory cgroup out of memory: Killed process 41 (web) total-vm:9000kB, anon-rss:790kB, file-rss:5kB, shmem-rss:0kB, UID:0\n"

	v1 = `web invoked oom-killer: gfp_mask=0xd0, order=0, oom_score_adj=998
Task in /kubepods/pod1/c killed as a result of limit of /kubepods/pod1
memory: usage 1000kB, limit 1024kB, failcnt 7
memory+swap: usage 2000kB, limit 9007199254740988kB, failcnt 0
kmem: usage 10kB, limit 9007199254740988kB, failcnt 0
Memory cgroup stats for /kubepods/pod1: cache:0KB rss:0KB
Memory cgroup stats for /kubepods/pod1/pause: cache:0KB rss:4KB
Memory cgroup stats for /kubepods/pod1/c: cache:100KB rss:800KB
Memory cgroup out of memory: Kill process 41 (web) score 1990 or sacrifice child
Killed process 41 (web), UID 0, total-vm:9000kB, anon-rss:790kB, file-rss:5kB, shmem-rss:0kB
`
)

type inKiB map[evidence.Figure]float64

func kill(line int, process string, sets ...inKiB) evidence.Kill {
	k := evidence.Kill{Origin: evidence.Origin{Line: line}, Process: process}
	for _, set := range sets {
		for figure, value := range set {
			k.Figures.Set(figure, value*1024)
		}
	}
	return k
}

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n"+prefix)
}

func TestKillsAreReadInEveryForm(t *testing.T) {
	totals := inKiB{evidence.Usage: 1000, evidence.Limit: 1024, evidence.Kernel: 10}
	stats := inKiB{evidence.Anon: 800, evidence.File: 100}
	process := inKiB{evidence.ProcessAnon: 790, evidence.ProcessFile: 5, evidence.ProcessShmem: 0}
	whole := func(line int) evidence.Kill { return kill(line, "web", totals, stats, process) }
	node := kill(1, "web", process)
	node.NodeWide = true
	lines := strings.SplitAfter(v1, "\n")
	packed := strings.NewReplacer(":\nanon", ":#012anon", "\nfile", "#012file", "\nkernel", "#012kernel").Replace(v2)
	children := "Memory cgroup stats for /kubepods/pod1/pause:\nanon 4096\nfile 0\n" +
		"Memory cgroup stats for /kubepods/pod1/c:\nanon 819200\nfile 102400\nkernel 10240\nTasks state"

	for name, c := range map[string]struct {
		text string
		want []evidence.Kill
	}{
		"v2":       {v2, []evidence.Kill{whole(1)}},
		"v1":       {v1, []evidence.Kill{whole(1)}},
		"dmesg":    {prefixed("[  45.938544] ", v2), []evidence.Kill{whole(1)}},
		"dmesg -T": {prefixed("[Tue Mar  3 10:00:01 2026] ", v1), []evidence.Kill{whole(1)}},
		"syslog":   {prefixed("Mar  3 10:00:01 node-1 kernel: ", packed), []evidence.Kill{whole(1)}},
		"several":  {"booted\n" + v1 + v2, []evidence.Kill{whole(2), whole(12)}},
		"a group kill": {
			v2 + "Tasks in /kubepods/pod1/c are going to be killed due to memory.oom.group set\n" + victim +
				strings.Replace(victim, "41 (web)", "50 (sh)", 1) + v2,
			[]evidence.Kill{whole(1), whole(17)},
		},
		"v2 with the pod's children": {
			strings.NewReplacer("anon 819200", "anon 823296", "Tasks state", children).Replace(v2), []evidence.Kill{whole(1)},
		},
		"no start":          {strings.Join(lines[2:], ""), []evidence.Kill{whole(1)}},
		"no end":            {strings.Join(lines[:8], ""), []evidence.Kill{kill(1, "web", totals, stats)}},
		"only a start":      {v2[:60], []evidence.Kill{kill(1, "runc:[2:INIT]")}},
		"through grep":      {victim + strings.Replace(victim, "41", "77", 1), []evidence.Kill{kill(1, "web", process), kill(2, "web", process)}},
		"the node ran out":  {strings.Replace(victim, "Memory cgroup out", "Out", 1), []evidence.Kill{node}},
		"a large neighbour": {strings.Replace(v1, "rss:4KB", "rss:900KB", 1), []evidence.Kill{kill(1, "web", stats, process)}},
		"no limit and no kmem accounting": {
			"memory: usage 5kB, limit 9007199254740988kB\nkmem: usage 0kB, limit 1kB\n",
			[]evidence.Kill{kill(1, "", inKiB{evidence.Usage: 5, evidence.Limit: math.Inf(1)})},
		},
		"no kill": {"anon 5\nthe pod was OOMKilled\n", nil},
	} {
		if got := parse(c.text); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, c.want)
		}
	}
}

// parse finds the kills on a page, and gives them the numbers of their lines.
func parse(text string) (kills []evidence.Kill) {
	p, _ := page.New(text, func(string) bool { return false }, nil)
	for _, piece := range oomkill.Find(p.Lines, 100) {
		piece.Kill.Origin.Line = p.Number(piece.Lines[0])
		kills = append(kills, piece.Kill)
	}
	return kills
}

func FuzzParse(f *testing.F) {
	f.Add(v1)
	f.Add(v2)
	f.Fuzz(func(t *testing.T, text string) {
		for _, k := range parse(text) {
			if k.Origin.Line < 1 || k.Origin.Line > strings.Count(text, "\n")+1 || (k.Process == "" && k.Figures.Empty()) {
				t.Errorf("kill is %+v", k)
			}
		}
	})
}
