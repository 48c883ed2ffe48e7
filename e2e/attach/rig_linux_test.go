package attach

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/e2e/cluster"
)

const (
	// patience is many times what an emulated node needs for anything.
	patience = 10 * time.Minute

	restricted = "restricted"
	// distroless has the controller and nothing else.
	distroless = "example.test/controller:1"
)

// A rig is a cluster, and the caulk to run against it.
type rig struct {
	*cluster.Cluster
	binary, kubeconfig string
}

// kubebuilderPod has the security context and the limit that Kubebuilder scaffolds.
func kubebuilderPod(namespace, name, image string, args ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			NodeName: "vm", DNSPolicy: corev1.DNSDefault, TerminationGracePeriodSeconds: new(int64(0)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: "manager", Image: image, Args: args,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
				Resources: corev1.ResourceRequirements{
					Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")},
					Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")},
				},
			}},
		},
	}
}

func (r *rig) latest(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod, err := r.Admin.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
	must(t, err)
	return pod
}

// attach is caulk's arguments for a pod. The pause is generous, since the disk is emulated too.
func (r *rig) attach(command string, pod *corev1.Pod, more ...string) []string {
	args := []string{command, "pod/" + pod.Name, "-n", pod.Namespace, "--attach", "--kubeconfig", r.kubeconfig, "--request-timeout", "2m"}
	if command == "holders" {
		args = append(args, "--max-pause", "3m")
	}
	return append(args, more...)
}

// caulk returns both of its streams, and whether it succeeded.
func (r *rig) caulk(t *testing.T, args ...string) (output string, ok bool) {
	t.Helper()
	start := time.Now()
	out, err := exec.CommandContext(t.Context(), r.binary, args...).CombinedOutput()
	t.Logf("caulk %s (%v, %.0f s):\n%s", strings.Join(args[:2], " "), err, time.Since(start).Seconds(), out)
	return string(out), err == nil
}

// expect runs caulk, which must succeed or fail as wanted, and say each of the phrases.
func (r *rig) expect(t *testing.T, args []string, success bool, phrases ...string) {
	t.Helper()
	output, ok := r.caulk(t, args...)
	if ok != success {
		t.Errorf("success is %t", ok)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			t.Errorf("caulk did not say %q", phrase)
		}
	}
}

// expectAdded checks the number of ephemeral containers.
func (r *rig) expectAdded(t *testing.T, pod *corev1.Pod, want int) {
	t.Helper()
	if got := len(r.latest(t, pod).Spec.EphemeralContainers); got != want {
		t.Errorf("%d containers were added, want %d", got, want)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s in vain until %s", patience, what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
