package pod

import (
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/websocket"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/workload"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	// That goroutine waits a second for someone to take an error. One that is stuck has a child, which shows.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/moby/spdystream.(*Connection).shutdown"))
}

const (
	podsPath     = "/api/v1/namespaces/ops/pods"
	usagePath    = "/apis/metrics.k8s.io/v1beta1/namespaces/ops/pods"
	leasesPath   = "/apis/coordination.k8s.io/v1/namespaces/ops/leases"
	cadvisorPath = "/api/v1/nodes/node/proxy/metrics/cadvisor"
)

// A cluster is a fake API server and kubelet on loopback, with a kubeconfig of its own. A forwarded
// port leads only to a server of the test's, and a command sees a folder in place of /proc and /sys.
type cluster struct {
	t      *testing.T
	server *httptest.Server
	root   string
	clock  time.Time

	mu    sync.Mutex
	token string
	pods  []*corev1.Pod
	// pages are the answers to other paths, and ports the addresses behind the pods' ports.
	pages, ports map[string]string
	// refusals are statuses, and asked counts the requests, by the last element of the path.
	refusals, asked map[string]int
	commands        []string
	// crio makes a missing command print a complaint and exit with 255.
	crio bool
	// envoyPasses, if it is set, is the only upgrade that gets past a proxy.
	envoyPasses string
}

func newCluster(t *testing.T, pods ...*corev1.Pod) *cluster {
	c := &cluster{
		t: t, root: t.TempDir(), clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), pods: pods, commands: []string{"sh", "cat"},
		ports: map[string]string{}, refusals: map[string]int{}, asked: map[string]int{},
		pages: map[string]string{"/apis/apps/v1/namespaces/ops/deployments/operator": `{"spec": {"selector": {"matchLabels": {"app": "operator"}}}}`},
	}
	c.server = httptest.NewTLSServer(c)
	t.Cleanup(c.server.Close)
	c.token = "kubeconfig-secret"
	c.logIn()
	c.write(map[string]string{
		"proc/sys/kernel/ostype": "Linux\n", "proc/self/cgroup": "0::/\n", "proc/1/cgroup": "0::/\n", "proc/1/status": status("manager", 1, 9),
		"sys/fs/cgroup/memory.stat": "anon 4096\nfile 0\nshmem 0\nactive_file 0\ninactive_file 0\n", "sys/fs/cgroup/memory.current": "8192\n",
		"sys/fs/cgroup/memory.max": "max\n", "sys/fs/cgroup/memory.events": "low 0\nhigh 0\nmax 0\noom 0\noom_kill 0\n",
	})
	return c
}

func status(name string, pid, threads int) string {
	return fmt.Sprintf("Name:\t%s\nPid:\t%d\nVmRSS:\t    100 kB\nRssAnon:\t     80 kB\nThreads:\t%d\n", name, pid, threads)
}

func (c *cluster) write(files map[string]string) {
	for name, text := range files {
		path := filepath.Join(c.root, name)
		must(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(c.t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// logIn writes a kubeconfig with the token that the server takes now.
func (c *cluster) logIn() {
	c.write(map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})),
		"kubeconfig": fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "t", "users": [{"name": "t", "user": {"token": %q}}],
			"clusters": [{"name": "t", "cluster": {"server": %q, "certificate-authority": %q}}],
			"contexts": [{"name": "t", "context": {"cluster": "t", "user": "t"}}]}`, c.token, c.server.URL, filepath.Join(c.root, "ca.pem")),
	})
}

func (c *cluster) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
}

func (c *cluster) count(what string) (n int) {
	c.change(func() { n = c.asked[what] })
	return n
}

// listen serves a handler on a port of every pod.
func (c *cluster) listen(port string, secure bool, handler http.Handler) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	c.t.Cleanup(server.Close)
	c.change(func() { c.ports[port] = server.Listener.Addr().String() })
}

func pages(profiles, metrics bool) http.Handler {
	mux := http.NewServeMux()
	if profiles {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
	}
	if metrics {
		mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "go_goroutines 7") })
	}
	return mux
}

func (c *cluster) tryOpen(arg string, opts Options) (*Source, error) {
	if runtime.GOOS == "windows" {
		c.t.Skip("the fake kubelet runs sh and cat")
	}
	ref, err := workload.Parse(arg)
	must(c.t, err)
	opts.Ref, opts.Ref.Namespace = ref, "ops"
	opts.Config = func() (*rest.Config, error) {
		config, err := clientcmd.LoadFromFile(filepath.Join(c.root, "kubeconfig"))
		if err != nil {
			return nil, err
		}
		return clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	}
	s, err := Open(c.t.Context(), opts)
	if err == nil {
		s.now, s.follower.leaderChecked = func() time.Time { return c.clock }, c.clock
		c.t.Cleanup(s.Close)
	}
	return s, err
}

func (c *cluster) open(arg string, opts Options) *Source {
	c.t.Helper()
	s, err := c.tryOpen(arg, opts)
	must(c.t, err)
	return s
}

// sample collects ten seconds after the last time.
func (c *cluster) sample(s *Source) collect.Sample {
	c.clock = c.clock.Add(10 * time.Second)
	return s.Collect(c.t.Context())
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	what, upgrade := filepath.Base(r.URL.Path), r.Header.Get("Upgrade")
	if c.envoyPasses != "" && upgrade != "" && upgrade != c.envoyPasses {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	code, body := c.answer(r, what)
	switch {
	case code == http.StatusNotFound && what == "portforward" && upgrade == "websocket":
		websocket.Server{Handler: c.tunnel}.ServeHTTP(w, r)
	case code == http.StatusNotFound && what == "portforward":
		c.upgrade(w, r, "portforward.k8s.io", 2, c.forward)
	case code == http.StatusNotFound && what == "exec":
		c.upgrade(w, r, "v4.channel.k8s.io", 3, func(streams map[string]httpstream.Stream) { c.exec(r.URL.Query()["command"], streams) })
	default:
		w.WriteHeader(code)
		_, _ = w.Write(body)
	}
}

func (c *cluster) answer(r *http.Request, what string) (int, []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked[what]++
	page, isPage := c.pages[r.URL.Path]
	i := slices.IndexFunc(c.pods, func(pod *corev1.Pod) bool { return r.URL.Path == podsPath+"/"+pod.Name })
	var body []byte
	switch {
	case r.Header.Get("Authorization") != "Bearer "+c.token:
		return http.StatusUnauthorized, nil
	case c.refusals[what] != 0:
		return c.refusals[what], fmt.Appendf(nil, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d}`, c.refusals[what])
	case isPage:
		body = []byte(page)
	case r.URL.Path == podsPath:
		body, _ = json.Marshal(map[string][]*corev1.Pod{"items": c.pods})
	case i >= 0:
		body, _ = json.Marshal(c.pods[i])
	default:
		return http.StatusNotFound, nil
	}
	return http.StatusOK, body
}

func (c *cluster) upgrade(w http.ResponseWriter, r *http.Request, protocol string, count int, serve func(map[string]httpstream.Stream)) {
	if _, err := httpstream.Handshake(r, w, []string{protocol}); err != nil {
		return
	}
	serveStreams(count, serve, func(handler httpstream.NewStreamHandler) httpstream.Connection {
		return spdy.NewResponseUpgrader().UpgradeResponse(w, r, handler)
	})
}

// tunnel serves a port-forward whose SPDY is inside a WebSocket.
func (c *cluster) tunnel(socket *websocket.Conn) {
	socket.PayloadType = websocket.BinaryFrame
	serveStreams(2, c.forward, func(handler httpstream.NewStreamHandler) httpstream.Connection {
		conn, _ := spdy.NewServerConnection(socket, handler)
		return conn
	})
}

func serveStreams(count int, serve func(map[string]httpstream.Stream), connect func(httpstream.NewStreamHandler) httpstream.Connection) {
	opened := make(chan httpstream.Stream, count)
	conn := connect(func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() { <-replied; opened <- stream }()
		return nil
	})
	defer conn.Close()
	streams := map[string]httpstream.Stream{}
	for range count {
		select {
		case stream := <-opened:
			streams[stream.Headers().Get(corev1.StreamType)] = stream
		case <-conn.CloseChan():
			return
		}
	}
	serve(streams)
	for _, stream := range streams {
		_ = stream.Close()
	}
	<-conn.CloseChan()
}

func (c *cluster) forward(streams map[string]httpstream.Stream) {
	data, address := streams[corev1.StreamTypeData], ""
	c.change(func() { address = c.ports[data.Headers().Get(corev1.PortHeader)] })
	if address == "" {
		fmt.Fprint(streams[corev1.StreamTypeError], "connection refused")
		go func() { _, _ = io.Copy(io.Discard, data) }()
		return
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(conn, data); _ = conn.Close() }()
	_, _ = io.Copy(data, conn)
}

func (c *cluster) exec(command []string, streams map[string]httpstream.Stream) {
	present := false
	c.change(func() { present = slices.Contains(c.commands, command[0]) })
	outcome := `{"status": "Failure", "message": "OCI runtime exec failed: executable file not found in $PATH: unknown"}`
	if !present && c.crio {
		fmt.Fprintf(streams[corev1.StreamTypeStderr], `level=error msg="exec failed: unable to start container process: exec: %q: executable file not found in $PATH"`, command[0])
		outcome = `{"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [{"reason": "ExitCode", "message": "255"}]}}`
	}
	if present {
		inRoot := strings.NewReplacer("/proc/", c.root+"/proc/", "/sys/fs/", c.root+"/sys/fs/")
		for i := range command {
			command[i] = inRoot.Replace(command[i])
		}
		output, err := exec.Command(command[0], command[1:]...).Output()
		_, _ = streams[corev1.StreamTypeStdout].Write(output)
		if outcome = `{"status": "Success"}`; err != nil {
			outcome = `{"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [{"reason": "ExitCode", "message": "1"}]}}`
		}
	}
	fmt.Fprint(streams[corev1.StreamTypeError], outcome)
}

// replica returns a running pod of deploy/operator.
func replica(name string, args ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: "ops", UID: types.UID("uid-" + name), Labels: map[string]string{"pod-template-hash": "5d8"},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "operator-5d8", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "manager", Args: args}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
			{Name: "manager", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}},
	}
}

func content(s collect.Sample, name string) string {
	if i := slices.IndexFunc(s.Files, func(f collect.File) bool { return f.Name == name }); i >= 0 {
		return string(s.Files[i].Data)
	}
	return ""
}

// check compares a sample's file names, and wants one failure for each text.
func check(t *testing.T, s collect.Sample, files string, failures ...string) {
	t.Helper()
	var names []string
	for _, f := range s.Files {
		names = append(names, f.Name)
	}
	if got := strings.Join(names, " "); got != files {
		t.Errorf("got the files %s\nwant %s", got, files)
	}
	if !slices.EqualFunc(s.Failures, failures, func(f collect.Failure, text string) bool { return strings.Contains(f.String(), text) }) {
		t.Errorf("got the failures %q\nwant %q", s.Failures, failures)
	}
}
