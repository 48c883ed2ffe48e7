package pod

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
)

const (
	pageFiles   = "heap.pb.gz metrics.txt goroutine.pb.gz "
	insideFiles = "memory.stat memory.current memory.max memory.events status "
	allFiles    = pageFiles + insideFiles + "pod.json"
)

// serving returns a cluster whose pods have everything on controller-runtime's usual port.
func serving(t *testing.T, pods ...*corev1.Pod) *cluster {
	c := newCluster(t, pods...)
	c.listen("8080", false, pages(true, true))
	return c
}

func TestEveryFileOfASampleIsOneThatTheReadersAccept(t *testing.T) {
	c := newCluster(t, replica("a", "--pprof-bind-address=127.0.0.1:7001", "--metrics-bind-address", ":7002"))
	c.listen("7001", false, pages(true, false))
	c.listen("7002", false, pages(false, true))
	s := c.open("pod/a", Options{})
	sample := c.sample(s)
	check(t, sample, allFiles)
	for _, f := range sample.Files {
		if _, err := read.Inspect(read.File{Name: f.Name, Data: f.Data}); err != nil {
			t.Errorf("%s: %v", f.Name, err)
		}
	}
	tunnels := c.count("portforward")
	check(t, c.sample(s), allFiles)
	if c.count("portforward") != tunnels || c.count("exec") != 2 {
		t.Errorf("two samples took %d execs, and the second %d new tunnels", c.count("exec"), c.count("portforward")-tunnels)
	}
}

func TestAGuardedPortGetsOnlyTheTokenThatWasGivenForIt(t *testing.T) {
	c := newCluster(t, replica("a", "--diagnostics-address=:7001")) // Nothing says that it is HTTPS.
	var stray atomic.Value
	c.listen("7001", true, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch got := r.Header.Get("Authorization"); got {
		case "Bearer for-the-pod":
			pages(true, true).ServeHTTP(w, r)
		case "":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			stray.Store(got)
		}
	}))
	trusted := endpoint.TLS{CAFile: filepath.Join(c.root, "ca.pem")} // The certificate is not for "localhost".
	with := func(opts endpoint.Options) *Source { return c.open("pod/a", Options{Endpoint: opts}) }
	check(t, c.sample(with(endpoint.Options{Token: "for-the-pod"})), insideFiles+"pod.json", "--target-insecure")
	check(t, c.sample(with(endpoint.Options{TLS: trusted})), insideFiles+"pod.json", "kubectl create token")
	check(t, c.sample(with(endpoint.Options{TLS: trusted, Token: "for-the-pod"})), allFiles)
	if got := stray.Load(); got != nil {
		t.Errorf("the pod was sent %v", got)
	}
}

func TestWithPprofOffTheRestIsKeptAndItIsFoundOnceItListens(t *testing.T) {
	c := newCluster(t, replica("a", "--diagnostics-address=:8080", "--insecure-diagnostics"))
	c.listen("8080", false, pages(false, true))
	s := c.open("pod/a", Options{})
	check(t, c.sample(s), "metrics.txt "+insideFiles+"pod.json", "add --profiler-address=localhost:6060")
	c.listen("6060", false, pages(true, false))
	check(t, c.sample(s), allFiles, "nothing needs to be turned on")
	check(t, c.sample(s), allFiles)
}

func TestPortsThatTheUserGivesWin(t *testing.T) {
	pod := replica("a")
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "side", ContainerPort: 7001}}
	c := serving(t, pod)
	c.listen("7001", true, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "asked{path=%q} 1\n", r.URL.Path) }))
	opts := Options{Endpoint: endpoint.Options{TLS: endpoint.TLS{Insecure: true}}}
	must(t, opts.MetricsPort.Set("https:side/stats"))
	if got := content(c.sample(c.open("pod/a", opts)), "metrics.txt"); got != "asked{path=\"/stats\"} 1\n" {
		t.Errorf("got the metrics %q", got)
	}
}

func TestEachForbiddenSourceCostsOneLineAndIsNotAskedAgainSoon(t *testing.T) {
	c := serving(t, replica("a"))
	c.pages[usagePath+"/a"] = `{"metadata": {"name": "a"}, "containers": [{"name": "other", "usage": {"memory": "1Gi"}}, {"name": "manager", "usage": {"memory": "2Ki"}}]}`
	refused := []string{"portforward", "exec", "cadvisor", "log"}
	for _, what := range refused {
		c.refusals[what] = http.StatusForbidden
	}
	s := c.open("pod/a", Options{Phrases: []string{"oops"}})
	for range 10 {
		sample := c.sample(s)
		check(t, sample, "working-set.txt pod.json",
			`"create" on pods/portforward in namespace ops`, `"create" on pods/exec`, `"get" on nodes/proxy.`, `"get" on pods/log`)
		loader := read.NewLoader()
		loader.AddFile(read.File{Name: WorkingSetFile, Data: []byte(content(sample, WorkingSetFile))})
		found, err := loader.Evidence()
		must(t, err)
		if size, _ := found.Lifetimes[0].Snapshots[0].Figures.Get(evidence.WorkingSet); size != 2048 {
			t.Fatalf("the working set is %v", size)
		}
	}
	for _, what := range refused {
		if n := c.count(what); n != 1 {
			t.Errorf("%s was asked for %d times", what, n)
		}
	}
	c.change(func() { clear(c.refusals) })
	c.clock = c.clock.Add(lastingWait)
	check(t, c.sample(s), allFiles, "no log")
}

func TestADistrolessImageFallsBackOnThisRunsLinesOfCAdvisor(t *testing.T) {
	pod := replica("a")
	pod.Status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ContainerID: "containerd://0ld"}
	c := serving(t, pod)
	c.commands = nil
	ours := `container_memory_rss{container="manager",name="n3w",namespace="ops",pod="a"} 5 1700000000000` + "\n"
	c.pages[cadvisorPath] = "# TYPE container_memory_rss gauge\n" + ours
	for _, change := range [][2]string{{"n3w", "0ld"}, {`"a"`, `"ab"`}, {"ops", "dev"}, {"manager", ""}, {"memory_rss", "threads"}} {
		c.pages[cadvisorPath] += strings.Replace(ours, change[0], change[1], 1)
	}
	s := c.open("pod/a", Options{})
	c.sample(s)
	sample := c.sample(s)
	check(t, sample, pageFiles+"cadvisor.txt pod.json", "no sh or cat")
	if got := content(sample, CAdvisorFile); got != ours || c.count("exec") != 2 {
		t.Errorf("after %d execs, got\n%s", c.count("exec"), got)
	}
}

func TestCatDoesWhereThereIsNoShell(t *testing.T) {
	pod := replica("a")
	c := serving(t, pod)
	withShell := c.sample(c.open("pod/a", Options{}))
	c.change(func() { c.commands = []string{"cat"} })
	s := c.open("pod/a", Options{})
	sample := c.sample(s)
	check(t, sample, allFiles)
	for name := range strings.FieldsSeq(insideFiles) {
		if content(sample, name) != content(withShell, name) {
			t.Errorf("%s: cat gave %q, and sh %q", name, content(sample, name), content(withShell, name))
		}
	}
	c.change(func() { pod.Spec.ShareProcessNamespace = new(true) })
	if got := content(c.sample(s), statusFile); got != "" {
		t.Errorf("process 1 is not the container's, but its status was kept: %s", got)
	}
}

func TestTheStatusIsThatOfTheGoProgramOrOfNone(t *testing.T) {
	for name, tc := range map[string]struct {
		args  []string
		files map[string]string
		want  string
	}{
		"under tini": {nil, map[string]string{"proc/1/status": status("tini", 1, 1)}, "app"},
		"in a shared namespace": {nil, map[string]string{
			"proc/1/cgroup": "0::/../sandbox\n", "proc/5/cgroup": "0::/../sidecar\n", "proc/5/status": status("envoy", 5, 9),
		}, "app"},
		"named in the arguments": {[]string{"--", "/bin/app"}, nil, "app"},
		"with a child":           {nil, nil, "manager"},
		"in doubt": {nil, map[string]string{
			"proc/1/status": status("tini", 1, 1), "proc/5/cgroup": "0::/\n", "proc/5/status": status("helm", 5, 9),
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := serving(t, replica("a", tc.args...))
			c.write(map[string]string{"proc/7/cgroup": "0::/\n", "proc/7/status": status("app", 7, 9)})
			c.write(tc.files)
			got := content(c.sample(c.open("pod/a", Options{})), statusFile)
			if name, _, _ := strings.Cut(strings.TrimPrefix(got, "Name:\t"), "\n"); name != tc.want {
				t.Errorf("got the status of %q, want %q", name, tc.want)
			}
		})
	}
}

func TestTheNodesCgroupIsNeverTakenForTheContainers(t *testing.T) {
	c := serving(t, replica("a"))
	must(t, os.Remove(filepath.Join(c.root, "sys/fs/cgroup/memory.current")))
	check(t, c.sample(c.open("pod/a", Options{})), pageFiles+"pod.json", "does not see its own cgroup", "nodes/proxy", "metrics-server")

	groups := "5:cpu,cpuacct:/\n4:memory:/kubepods/a\n0::/\n"
	c.write(map[string]string{
		"proc/self/cgroup": groups, "proc/1/cgroup": groups, "sys/fs/cgroup/memory/memory.stat": "total_rss 999\n",
		"sys/fs/cgroup/memory/kubepods/a/memory.stat": "total_rss 1\n", "sys/fs/cgroup/memory/kubepods/a/memory.usage_in_bytes": "2\n",
	})
	sample := c.sample(c.open("pod/a", Options{}))
	check(t, sample, pageFiles+"memory.stat memory.usage_in_bytes status pod.json")
	if got := content(sample, "memory.stat"); got != "total_rss 1\n" {
		t.Errorf("memory.stat is %q", got)
	}
}

func TestOnlyKnownPhrasesOfTheLogAreKept(t *testing.T) {
	c := serving(t, replica("a"))
	c.pages[podsPath+"/a/log"] = "password=hunter2 traces export: refused\nall is well\n"
	s := c.open("pod/a", Options{Phrases: []string{"never logged", "traces export:"}})
	if got := content(c.sample(s), LogFile); got != "traces export:\n" {
		t.Errorf("got %q", got)
	}
	check(t, c.sample(s), allFiles)
	if n := c.count("log"); n != 1 {
		t.Errorf("the log was read %d times in 20 s", n)
	}
}

func TestBadInputGetsTheNextStep(t *testing.T) {
	crowded, pending := replica("crowded"), replica("pending")
	crowded.Spec.Containers = append(crowded.Spec.Containers, corev1.Container{Name: "proxy"})
	pending.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
	c := newCluster(t, replica("a"), crowded, pending)
	c.refusals["secret"] = http.StatusForbidden
	expect := func(arg string, opts Options, want string) {
		t.Helper()
		if _, err := c.tryOpen(arg, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", arg, err, want)
		}
	}
	expect("pod/b", Options{}, "there is no pod b in namespace ops. List them with kubectl get pods -n ops")
	expect("sts/b", Options{}, "there is no statefulset b")
	expect("deploy/secret", Options{}, `forbids "get" on deployments.apps in namespace ops`)
	expect("pod/crowded", Options{}, "several containers: manager, proxy. Name the Go program's container with -c")
	expect("pod/a", Options{Container: "app"}, "has no container app, only manager")
	expect("pod/pending", Options{}, "not running (ImagePullBackOff). See why with kubectl describe pod pending -n ops")
	expect("pod/a", Options{PprofPort: Port{port: "debug"}}, "no port named debug")
	expect("pod/a", Options{Endpoint: endpoint.Options{TokenFile: filepath.Join(c.root, "none")}}, "--target-token-file")
	c.change(func() { c.token = "renewed" })
	expect("pod/a", Options{}, "They may have expired")
}
