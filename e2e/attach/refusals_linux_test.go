package attach

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/e2e/cluster"
	"github.com/caulk-dev/caulk/e2e/harness"
)

// These need only an API server. With no agent beside it, caulk builds one, as after go install.
func TestARefusalHasItsOwnCauseAndLeavesThePodAlone(t *testing.T) {
	r := &rig{Cluster: cluster.New(t), binary: harness.CaulkBinary(t)}
	r.kubeconfig = cluster.Kubeconfig(t, r.AdminConfig())
	as := func(t *testing.T, namespace string, subresources ...string) []string {
		role, user := metav1.ObjectMeta{Name: "user"}, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: "user"}}
		_, err := r.Admin.RbacV1().Roles(namespace).Create(t.Context(), &rbacv1.Role{ObjectMeta: role, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: append(subresources, "pods"), Verbs: []string{"get", "create", "patch"}},
		}}, metav1.CreateOptions{})
		must(t, err)
		_, err = r.Admin.RbacV1().RoleBindings(namespace).Create(t.Context(),
			&rbacv1.RoleBinding{ObjectMeta: role, Subjects: user, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "user"}}, metav1.CreateOptions{})
		must(t, err)
		config := cluster.Kubeconfig(t, r.TokenConfig(r.Token(t, namespace, "user")))
		eventually(t, "the role applies", func() bool {
			_, ok := r.caulk(t, "diagnose", "pod/operator", "-n", namespace, "--for", "0s", "--kubeconfig", config)
			return ok
		})
		return []string{"--kubeconfig", config}
	}

	for namespace, test := range map[string]struct {
		change func(*corev1.Pod)
		flags  func(t *testing.T, namespace string) []string
		want   []string
	}{
		"no-patch": {
			flags: func(t *testing.T, namespace string) []string { return as(t, namespace, "pods/exec") },
			want:  []string{`forbids "patch" on pods/ephemeralcontainers`},
		},
		"no-exec": {
			flags: func(t *testing.T, namespace string) []string { return as(t, namespace, "pods/ephemeralcontainers") },
			want:  []string{`forbids "create" on pods/exec`},
		},
		"static": {
			change: func(pod *corev1.Pod) { pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"} },
			want:   []string{"is a static pod", "--pid on node vm"},
		},
		"no-figure": {want: []string{"no figure of how much", "--attach-usage"}},
		"no-room": {
			flags: func(*testing.T, string) []string { return []string{"--attach-usage", "112Mi"} },
			want:  []string{"could be killed", `--subresource resize`, `"192Mi"`},
		},
		"pod-security": {
			change: func(pod *corev1.Pod) { pod.Spec.Containers[0].SecurityContext = nil },
			flags: func(t *testing.T, namespace string) []string {
				_, err := r.Admin.CoreV1().Namespaces().Update(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
					Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": restricted},
				}}, metav1.UpdateOptions{})
				must(t, err)
				eventually(t, "the level applies", func() bool {
					_, err := r.Admin.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{
						ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}},
					}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
					return err != nil
				})
				return []string{"--attach-usage", "20Mi"}
			},
			want: []string{"Pod Security judges the whole pod", `container "manager"`},
		},
	} {
		t.Run(namespace, func(t *testing.T) {
			_, err := r.Admin.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
			must(t, err)
			pod := kubebuilderPod(namespace, "operator", distroless)
			if test.change != nil {
				test.change(pod)
			}
			pod, err = r.Admin.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{})
			must(t, err)
			pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{{
				Name: "manager", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
			}}
			_, err = r.Admin.CoreV1().Pods(namespace).UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
			must(t, err)
			args := r.attach("holders", pod)
			if test.flags != nil {
				args = append(args, test.flags(t, namespace)...)
			}
			r.expect(t, args, false, test.want...)
			r.expectAdded(t, pod, 0)
		})
	}
}
