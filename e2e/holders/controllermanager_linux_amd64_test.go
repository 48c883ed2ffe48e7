package holders

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/caulk-dev/caulk/e2e/cluster"
	"github.com/caulk-dev/caulk/e2e/harness"
)

var liveBytes = regexp.MustCompile(`(?m)^go_gc_heap_live_bytes (\S+)$`)

const configMaps = 700

func addConfigMaps(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	config := c.AdminConfig()
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	for i := 0; i < configMaps && err == nil; i++ {
		large := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("large-", i)}, Data: map[string]string{"text": strings.Repeat("x", 50_000)}}
		_, err = client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(t.Context(), large, metav1.CreateOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
}

// checkPaths wants a field's name in most steps.
func checkPaths(t *testing.T, got answer) {
	t.Helper()
	var steps, named, guessed int
	for _, h := range got.Holders {
		for _, step := range h.Path[1:] {
			if steps++; !fieldName.MatchString(step) {
				continue
			}
			named++
			if field, _, _ := strings.Cut(step, " "); strings.Contains(field, "?") {
				guessed++
			}
		}
		if strings.Contains(h.route(), "sync.Pool →") && h.Retained > got.Reached/20 {
			t.Errorf("a large holder is reached through a pool: %s", h.route())
		}
	}
	t.Logf("%d of %d steps have a field's name, of which %d are guesses:\n%s", named, steps, guessed, got)
	if float64(named) < 0.8*float64(steps) {
		t.Error("that is under 80%")
	}
}

var fieldName = regexp.MustCompile(`^(\(.*\)|\[…\]|\[key\])?\.\w`)

func TestTheHoldersOfARealControlPlane(t *testing.T) {
	t.Parallel()
	c, port := cluster.New(t), harness.ReservePort(t)
	addConfigMaps(t, c)
	file := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	serving, admin := c.CA.IssueServer(t), cluster.Kubeconfig(t, c.AdminConfig())
	p := harness.Start(t, cluster.ServerProgram(t, "kube-controller-manager"),
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--client-ca-file="+file("ca.crt", c.CA.PEM()),
		"--tls-cert-file="+file("serving.crt", serving.Cert), "--tls-private-key-file="+file("serving.key", serving.Key),
		"--kubeconfig="+admin, "--authentication-kubeconfig="+admin, "--authorization-kubeconfig="+admin,
		"--authentication-skip-lookup", "--leader-elect=false", "--flex-volume-plugin-dir="+t.TempDir())
	client, err := rest.HTTPClientFor(c.AdminConfig())
	if err != nil {
		t.Fatal(err)
	}
	get := func(page string) ([]byte, error) {
		resp, err := client.Get(fmt.Sprintf("https://127.0.0.1:%d%s", port, page))
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("%s: %s", page, resp.Status)
		}
		return io.ReadAll(resp.Body)
	}
	// The second collection empties the pools.
	collect := func() error {
		_, first := get("/debug/pprof/heap?gc=1")
		_, second := get("/debug/pprof/heap?gc=1")
		return errors.Join(first, second)
	}
	p.Await(t, func() error {
		if !regexp.MustCompile(`(?i)all resource monitors have synced|Caches are synced.*garbage collector`).MatchString(p.Output(t)) {
			return errors.New("the controllers have not filled their caches")
		}
		return collect()
	})

	base := filepath.Join(t.TempDir(), "base")
	harness.Caulk(t, append([]string{"holders"}, attachTo(p, "--save", base)...)...)
	p.Await(t, collect)

	got := holdersOf(t, attachTo(p, "--base", base)...)
	for _, h := range got.Holders {
		// Most of this heap is shared, and reached by paths that come and go.
		if h.Growth != nil && *h.Growth > got.Reached/20 {
			t.Errorf("the program is idle, but %s grew by %d bytes", h.route(), *h.Growth)
		}
	}
	top := slices.MaxFunc(got.Holders, func(a, b holder) int { return cmp.Compare(a.Retained, b.Retained) })
	if top.Pile.ValueType != "*v1.ConfigMap" || top.Pile.Entries < configMaps || len(top.Path) > 12 ||
		len(got.Caches) == 0 || got.Caches[0].Type != top.Pile.ValueType || got.Caches[0].Entries != top.Pile.Entries {
		t.Errorf("want the ConfigMaps first, by a short path, and first among the caches %v", got.Caches)
	}
	metrics, err := get("/metrics")
	found := liveBytes.FindSubmatch(metrics)
	if found == nil {
		t.Fatalf("no live heap in the metrics: %v", err)
	}
	live, err := strconv.ParseFloat(string(found[1]), 64)
	t.Logf("reached %d bytes, and the live heap is %.0f:\n%s", got.Reached, live, got)
	if err != nil || !isWithin(got.Reached, int64(live), 0.05) {
		t.Errorf("the two differ by more than 5%% (%v)", err)
	}
	checkPaths(t, holdersOf(t, attachTo(c.APIServer())...))
}
