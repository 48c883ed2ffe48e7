package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/e2e/cluster"
	"github.com/caulk-dev/caulk/e2e/harness"
	"github.com/caulk-dev/caulk/e2e/kubelet"
)

// settling is how long kube-controller-manager gets to start its controllers and fill their caches.
const settling = 30 * time.Second

func aSettledControllerManagerIsNoLeak(t *testing.T, s site) {
	file := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, data, 0o600))
		return path
	}
	port, serving, admin := harness.ReservePort(t), s.CA.IssueServer(t), cluster.Kubeconfig(t, s.AdminConfig())
	s.node.Run(t, kubelet.Spec{
		Namespace: s.namespace, Name: "kube-controller-manager", Ports: []int{port}, Distroless: true,
		Program: cluster.ServerProgram(t, "kube-controller-manager"),
		Args: []string{
			"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
			"--tls-cert-file=" + file("serving.crt", serving.Cert), "--tls-private-key-file=" + file("serving.key", serving.Key),
			"--kubeconfig=" + admin, "--authentication-kubeconfig=" + admin, "--authorization-kubeconfig=" + admin,
			"--authentication-skip-lookup", "--leader-elect=false", "--flex-volume-plugin-dir=" + t.TempDir(),
			// These two would replace or evict the pods of the other tests.
			"--controllers=*,-deployment-controller,-node-lifecycle-controller",
		},
	})
	settled := time.After(settling)

	const reader = "profile-reader"
	name := metav1.ObjectMeta{Name: reader}
	_, err := s.Admin.RbacV1().ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: name, Rules: []rbacv1.PolicyRule{{Verbs: []string{"get"}, NonResourceURLs: []string{"/metrics", "/debug/pprof/*"}}},
	}, metav1.CreateOptions{})
	must(t, err)
	_, err = s.Admin.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: reader},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.namespace, Name: reader}},
	}, metav1.CreateOptions{})
	must(t, err)
	token := file("token", []byte(s.Token(t, s.namespace, reader)))

	// The kubeconfig's own token would be let in, but was not given for the pod.
	flags := []string{"-n", s.namespace, "--target-ca", file("ca.crt", s.CA.PEM())}
	_, err = s.Admin.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "owner"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.namespace, Name: "owner"}},
	}, metav1.CreateOptions{})
	must(t, err)
	flags = append(flags, "--kubeconfig", cluster.Kubeconfig(t, s.TokenConfig(s.Token(t, s.namespace, "owner"))))
	<-settled
	refused := harness.Run(t, append([]string{"diagnose", "pod/kube-controller-manager", "--for", "0"}, flags...)...)
	if !strings.Contains(refused.Stderr, "--target-token-file") {
		t.Errorf("with no token for the pod, caulk ended with %+v", refused)
	}

	got := diagnoseLive(t, "pod/kube-controller-manager", append(flags, "--target-token-file", token)...)
	if !got.FitsNoLeak() || strings.Contains(got.Stderr, "--target-") {
		t.Errorf("want no-leak from all three pages, got:\n%s", got.JSON)
	}
}
