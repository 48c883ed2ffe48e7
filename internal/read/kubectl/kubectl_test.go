package kubectl_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/kubectl"
)

func TestTopsColumnsAreToldWithOrWithoutAHeader(t *testing.T) {
	for text, want := range map[string]string{
		"NAME CPU(cores) MEMORY(bytes)\nweb 1m 2Mi\n...\ndb 0m 1Gi":          "/web/ 2;/db/ 1024;",
		"NAMESPACE NAME CPU(cores) MEMORY(bytes)\nshop-1 web 1m 2Mi":         "shop-1/web/ 2;",
		"POD NAME CPU(cores) MEMORY(bytes)\nweb proxy 1m 2Mi":                "/web/proxy 2;",
		"NAMESPACE POD NAME CPU(cores) MEMORY(bytes)\nshop web proxy 1m 2Mi": "shop/web/proxy 2;",
		"$ kubectl top pod --containers | grep web\nweb proxy 1m 2Mi":        "/web/proxy 2;",
		"web-6d57f5fd7-gfnxw proxy 1m 2Mi":                                   "/web-6d57f5fd7-gfnxw/proxy 2;",
		"shop web-6d57f5fd7-gfnxw 1m 2Mi 0Mi":                                "shop/web-6d57f5fd7-gfnxw/ 2;",
		"NAME CPU(cores) CPU% MEMORY(bytes) MEMORY%\nnode-1 5m 1% 900Mi 40%": "",
		"NAME CPU_LIMIT MEM_LIMIT\nweb 500m 512Mi":                           "",
		"We set 500m 512Mi\nlimits 500m 512Mi":                               "",
	} {
		var got string
		for _, table := range kubectl.FindTop(strings.Split(text, "\n"), 9) {
			for _, row := range table.Rows {
				got += fmt.Sprintf("%s/%s/%s %v;", row.Namespace, row.Pod, row.Container, row.WorkingSet/(1<<20))
			}
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

const pod = `Name:             web-0
Namespace:        shop
Annotations:      kubectl.kubernetes.io/default-container: web
Init Containers:
  migrate:
    Image:          migrate:1
    State:          Terminated
      Reason:       OOMKilled
    Restart Count:  9
  proxy:
    Image:          proxy:1
    State:          Running
    Restart Count:  0
    Environment Variables from:
      settings  ConfigMap  Optional: false
    Environment:  <none>
Containers:
  web:
    Container ID:  containerd://ab
    Image:         web:1
    Args:
      --leader-elect
    State:          Running
      Started:      Sun, 01 Mar 2026 13:00:05 +0100
    Last State:     Terminated
      Reason:       OOMKilled
      Exit Code:    137
      Finished:     Sun, 01 Mar 2026 13:00:00 +0100
    Restart Count:  15
    Limits:
      cpu:     500m
      memory:  1Gi
    Requests:
      memory:  64Mi
    Environment:
      GOMEMLIMIT:  1073741824 (limits.memory)
    Mounts:
      /tmp from scratch (rw)
      /data from data (rw)
Volumes:
  data:
    Type:       EmptyDir (a temporary directory that shares a pod's lifetime)
    Medium:
  scratch:
    Type:       EmptyDir (a temporary directory that shares a pod's lifetime)
    Medium:     Memory
    SizeLimit:  1Mi
Any idea what is wrong?`

func TestADescribedPodGivesItsContainersWithOrWithoutIndentation(t *testing.T) {
	want := []kubectl.Description{{To: 46, Containers: []evidence.Container{
		{Workload: "pod/web-0", Namespace: "shop", Name: "proxy", Image: "proxy:1", Sidecar: true, HiddenEnv: true},
		{
			Workload: "pod/web-0", Namespace: "shop", Name: "web", Image: "web:1", Default: true, Limit: 1 << 30, GoMemoryLimit: 1 << 30,
			MemoryVolumes: []evidence.MemoryVolume{{Name: "scratch", MountPath: "/tmp", SizeLimit: 1 << 20}},
			Restarts:      15, OOMKilled: true, KilledAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		},
	}}}
	for _, text := range []string{pod, regexp.MustCompile(`(?m)^ +`).ReplaceAllString(pod, "")} {
		if diff := cmp.Diff(want, kubectl.FindDescriptions(strings.Split(text, "\n"), 9)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnExcerptSaysOnlyWhatItShows(t *testing.T) {
	for text, want := range map[string][]evidence.Container{
		"  Last State: Terminated\n    Reason: OOMKilled\n  Requests:\n    memory: 5Mi": {{OOMKilled: true, HiddenEnv: true}},
		"web:\n  Image: web:1\n  Limits:\n    memory: 1Ki\n  Environment: <none>":       {{Name: "web", Image: "web:1", Limit: 1024}},
		"Last State: Terminated\n  Reason: OOMKilled\n  Started: Sun, 01 Mar 2026 12:59:46 +0100\n  Finished: Sun, 01 Mar 2026 13:00:00 +0100": {
			{OOMKilled: true, HiddenEnv: true, KilledAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), KilledAfter: 14 * time.Second},
		},
		"Name: node-1\nCapacity:\n  memory: 8Gi": nil,
		"Image: web:1\nReason: it grows":         nil,
	} {
		var got []evidence.Container
		for _, d := range kubectl.FindDescriptions(strings.Split(text, "\n"), 9) {
			got = append(got, d.Containers...)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add(pod)
	f.Add("POD NAME CPU(cores) MEMORY(bytes)\nweb proxy 1m 2Mi")
	f.Add("shop pod/web-0 0/1 OOMKilled 4 (9s ago) 2h")
	f.Fuzz(func(t *testing.T, text string) {
		lines, next := strings.Split(text, "\n"), 0
		for _, line := range lines {
			if c, ok := kubectl.KilledPod(line); ok && (c.Restarts < 0 || c.Workload == "pod/") {
				t.Errorf("killed pod is %+v", c)
			}
		}
		follows := func(from, to int) {
			if from < next || to < from || to >= len(lines) {
				t.Errorf("lines %d to %d, after %d", from, to, next)
			}
			next = to + 1
		}
		for _, d := range kubectl.FindDescriptions(lines, 9) {
			follows(d.From, d.To)
		}
		next = 0
		for _, table := range kubectl.FindTop(lines, 9) {
			follows(table.From, table.To)
		}
	})
}
