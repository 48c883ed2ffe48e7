package attach

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/e2e/cluster"
	"github.com/caulk-dev/caulk/e2e/harness"
	"github.com/caulk-dev/caulk/e2e/vm"
)

const (
	privileged = "privileged"
	// wrapped starts the controller from a shell.
	wrapped = "example.test/wrapped:1"
)

// newRig starts the node, with a namespace named after each Pod Security level. It returns nil
// in the run of the test that only prepares the other.
func newRig(t *testing.T) *rig {
	dir, inside := vm.Isolate(t, func(dir string) {
		for name, path := range map[string]string{
			"caulk": harness.CaulkBinary(t), "controller": vm.Static(t, "testdata/controller"),
			"caulk-agent-linux-amd64": vm.Static(t, filepath.Join(harness.Root(t), "cmd/caulk-agent")),
		} {
			must(t, exec.Command("cp", path, filepath.Join(dir, name)).Run())
		}
	})
	if !inside {
		return nil
	}
	programs, entry := map[string]string{"controller": filepath.Join(dir, "controller")}, []string{"controller"}
	r := &rig{binary: filepath.Join(dir, "caulk"), Cluster: vm.StartNode(t, dir,
		vm.Image{Name: "busybox:1.37", Entrypoint: []string{"sh"}, Shell: true},
		vm.Image{Name: distroless, User: "65532:65532", Entrypoint: entry, Programs: programs},
		vm.Image{Name: wrapped, Entrypoint: []string{"sh", "-c", "controller $*; exit", "sh"}, Programs: programs, Shell: true},
	)}
	r.kubeconfig = cluster.Kubeconfig(t, r.AdminConfig())
	for _, level := range []string{restricted, privileged} {
		_, err := r.Admin.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: level, Labels: map[string]string{"pod-security.kubernetes.io/enforce": level},
		}}, metav1.CreateOptions{})
		must(t, err)
	}
	return r
}

// start runs a pod until the test ends, and returns when its controller is ready.
func (r *rig) start(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pods := r.Admin.CoreV1().Pods(pod.Namespace)
	pod, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() { must(t, pods.Delete(context.Background(), pod.Name, metav1.DeleteOptions{})) })
	eventually(t, pod.Name+" is ready", func() bool {
		if pod = r.latest(t, pod); pod.Status.Phase != corev1.PodRunning {
			return false
		}
		log, _ := pods.GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(t.Context())
		return strings.Contains(string(log), "ready")
	})
	return pod
}

// cgroupFile reads a file of the pod's cgroup on the node, or of a container's below it.
func cgroupFile(t *testing.T, pod *corev1.Pod, path string) string {
	t.Helper()
	return vm.Shell(t, fmt.Sprintf("cat /sys/fs/cgroup/kubepods/burstable/pod%s/%s", pod.UID, path))
}

// expectUnharmed asks the kernel, since the pod's status lags.
func expectUnharmed(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	if events := cgroupFile(t, pod, "memory.events"); !strings.Contains(events, "\noom_kill 0\n") {
		t.Errorf("the pod's memory.events is:\n%s", events)
	}
}

func idOf(status corev1.ContainerStatus) string {
	return strings.TrimPrefix(status.ContainerID, "containerd://")
}
