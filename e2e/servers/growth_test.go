package servers

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/caulk-dev/caulk/e2e/cluster"
	"github.com/caulk-dev/caulk/e2e/harness"
)

const (
	window, every = 48 * time.Second, 4 * time.Second
	// settling is how long kube-controller-manager gets to start its controllers and fill their caches.
	settling  = 30 * time.Second
	namespace = metav1.NamespaceDefault
)

func TestMain(m *testing.M) { harness.Main(m) }

// An answer has the fields that name what grows.
type answer struct {
	Verdict  string
	Findings []struct {
		Kind, Role string
		ObjectType string `json:"object_type"`
	}
	Drivers []struct{ Metric string }

	json string
}

func (a answer) causes() (kinds []string) {
	for _, f := range a.Findings {
		if f.Role == "cause" {
			kinds = append(kinds, f.Kind)
		}
	}
	return kinds
}

func TestGrowthInRealServersGetsItsCause(t *testing.T) {
	harness.CaulkBinary(t)
	c := cluster.New(t, "--watch-cache=true")
	file := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	admin, ca := c.CA.IssueClient(t, "caulk", "system:masters"), file("ca.crt", c.CA.PEM())
	diagnose := func(t *testing.T, url string) answer {
		a := answer{json: harness.Diagnose(t, url, "--for", window.String(), "--every", every.String(),
			"--target-ca", ca, "--target-cert", file("caulk.crt", admin.Cert), "--target-key", file("caulk.key", admin.Key)).JSON}
		if err := json.Unmarshal([]byte(a.json), &a); err != nil {
			t.Fatal(err)
		}
		return a
	}
	config := c.AdminConfig()
	config.QPS = -1
	client := kubernetes.NewForConfigOrDie(config)

	port, serving, kubeconfig := harness.ReservePort(t), c.CA.IssueServer(t), cluster.Kubeconfig(t, c.AdminConfig())
	manager := harness.Start(t, cluster.ServerProgram(t, "kube-controller-manager"),
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--client-ca-file="+ca,
		"--tls-cert-file="+file("serving.crt", serving.Cert), "--tls-private-key-file="+file("serving.key", serving.Key),
		"--kubeconfig="+kubeconfig, "--authentication-kubeconfig="+kubeconfig, "--authorization-kubeconfig="+kubeconfig,
		"--authentication-skip-lookup", "--leader-elect=false", "--flex-volume-plugin-dir="+t.TempDir(),
		"--service-account-private-key-file="+file("tokens.key", serving.Key))
	managerURL := fmt.Sprint("https://127.0.0.1:", port)
	manager.Await(t, func() error {
		_, err := client.CoreV1().ServiceAccounts(namespace).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	time.Sleep(settling)

	t.Run("the controller manager caches ever more Secrets", func(t *testing.T) {
		stop := repeat(t, func(ctx context.Context) error {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "s-"}, Data: map[string][]byte{"key": make([]byte, 100<<10)}}
			_, err := client.CoreV1().Secrets(namespace).Create(ctx, secret, metav1.CreateOptions{})
			return err
		})
		got := diagnose(t, managerURL)
		stop()
		if got.Verdict != "leak" || !slices.Equal(got.causes(), []string{"informer-cache"}) || got.Findings[0].ObjectType != "v1.Secret" {
			t.Errorf("want a leak, of an informer-cache of v1.Secret alone, got:\n%s", got.json)
		}
	})
	t.Run("and stops growing when they stop coming", func(t *testing.T) {
		if got := diagnose(t, managerURL); got.Verdict != "no-leak" && got.Verdict != "inconclusive" {
			t.Errorf("want no growth, got:\n%s", got.json)
		}
	})
	manager.Kill()
	t.Run("a client leaks watches on the API server", func(t *testing.T) {
		stop := repeat(t, func(ctx context.Context) error {
			// From any version: the server ends a watch from the latest if its etcd cannot report progress.
			_, err := client.CoreV1().ConfigMaps(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
			return err
		})
		got := diagnose(t, c.URL)
		stop()
		follows := slices.ContainsFunc(got.Drivers, func(d struct{ Metric string }) bool { return d.Metric == "apiserver_longrunning_requests" })
		if got.Verdict != "leak" || !slices.Equal(got.causes(), []string{"inbound-requests"}) || !follows {
			t.Errorf("want a leak, of inbound-requests alone, that follows the long-running requests, got:\n%s", got.json)
		}
	})
}

// repeat does something ten times a second until it is stopped, which also ends its context.
func repeat(t *testing.T, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				t.Error(err)
				return
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}
