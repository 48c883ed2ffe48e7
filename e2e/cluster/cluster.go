// Package cluster runs a real etcd and kube-apiserver on loopback, for one test
// and its subtests. RBAC is on, and users log in with client certificates or
// service-account tokens. No kubeconfig of the machine's is read.
//
// There is no controller manager, scheduler or kubelet: namespaces get no default
// service account, nothing is garbage collected, and the aggregated roles (view,
// edit and admin) are empty.
package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/caulk-dev/caulk/e2e/conda"
	"github.com/caulk-dev/caulk/e2e/harness"
)

// The releases that a cluster runs.
const (
	KubernetesVersion = "1.34.3"
	EtcdVersion       = "3.4.16"
)

const (
	loopback = "127.0.0.1"
	// probeTimeout keeps one stuck request from using up the time to start.
	probeTimeout = 10 * time.Second
)

// A Cluster is a control plane that runs until the test that made it ends.
type Cluster struct {
	// URL is the API server's address. It stays the same across Stop and Start.
	URL string
	// CA issues the certificates that the API server accepts, and signed its own.
	CA Authority
	// Admin may do anything.
	Admin *kubernetes.Clientset

	owner     testing.TB // whose clean-up ends the servers, whichever subtest restarts them
	adminCert KeyPair
	program   string
	flags     []string
	apiserver *harness.Process // nil while stopped
}

// New installs the servers if need be, starts them and waits until they are
// ready. The flags go to kube-apiserver after its usual ones.
func New(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{owner: t, CA: newAuthority(t), program: ServerProgram(t, "kube-apiserver")}
	port := harness.ReservePort(t)
	c.URL = fmt.Sprintf("https://%s:%d", loopback, port)
	c.adminCert = c.CA.IssueClient(t, "admin", "system:masters")
	c.flags = append(c.apiserverFlags(t, port, startEtcd(t)), flags...)

	var err error
	if c.Admin, err = kubernetes.NewForConfig(c.AdminConfig()); err != nil {
		t.Fatal(err)
	}
	c.Start(t)
	return c
}

// ServerProgram returns the path of one of Kubernetes's servers, such as
// kube-controller-manager.
func ServerProgram(t testing.TB, name string) string {
	t.Helper()
	return conda.Program(t, "kubernetes-server", KubernetesVersion, name)
}

// APIServer returns the API server's process, or nil while it is stopped.
func (c *Cluster) APIServer() *harness.Process { return c.apiserver }

// Stop kills the API server, as a crash would. Its port then refuses
// connections, and etcd keeps its data.
func (c *Cluster) Stop() {
	if c.apiserver != nil {
		c.apiserver.Kill()
		c.apiserver = nil
	}
}

// Start brings back a stopped API server, and waits until it is ready.
func (c *Cluster) Start(t testing.TB) {
	t.Helper()
	if c.apiserver != nil {
		return
	}
	c.apiserver = harness.Start(c.owner, c.program, c.flags...)
	c.owner.Cleanup(c.apiserver.Kill) // asked politely, it waits a minute for open watches
	c.apiserver.Await(t, c.ready)
}

func (c *Cluster) ready() error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	if err := c.Admin.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
		return err
	}
	// The server makes its first namespaces in the background.
	_, err := c.Admin.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	return err
}

func (c *Cluster) apiserverFlags(t testing.TB, port int, etcd string) []string {
	t.Helper()
	serving := c.CA.IssueServer(t)
	toKubelets := c.CA.IssueClient(t, "kube-apiserver")
	_, signingKey := newKey(t)
	signingKeyFile := writeFile(t, "tokens.key", signingKey)
	return []string{
		"--etcd-servers=" + etcd,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		fmt.Sprintf("--secure-port=%d", port),
		"--tls-cert-file=" + writeFile(t, "serving.crt", serving.Cert),
		"--tls-private-key-file=" + writeFile(t, "serving.key", serving.Key),
		"--client-ca-file=" + writeFile(t, "ca.crt", c.CA.PEM()),
		"--kubelet-client-certificate=" + writeFile(t, "kubelet-client.crt", toKubelets.Cert),
		"--kubelet-client-key=" + writeFile(t, "kubelet-client.key", toKubelets.Key),
		"--authorization-mode=RBAC",
		"--service-account-issuer=" + c.URL,
		"--service-account-key-file=" + signingKeyFile,
		"--service-account-signing-key-file=" + signingKeyFile,
		"--service-cluster-ip-range=10.0.0.0/24",
		"--endpoint-reconciler-type=none",            // an endpoint may not be on loopback
		"--disable-admission-plugins=ServiceAccount", // it wants a default account for every pod
		// These two cost time and memory at start-up, and serve only large clusters.
		"--watch-cache=false",
		"--enable-priority-and-fairness=false",
	}
}

// writeFile returns the path of a private file that lasts as long as the test.
func writeFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
