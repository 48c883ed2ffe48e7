package attach

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/e2e/harness"
	"github.com/caulk-dev/caulk/e2e/vm"
)

const (
	// theMap is how holders describes what the controller keeps.
	theMap = "map[int]*main.object"
	// starting outlasts the minute in which caulk expects that a program may yet open its ports.
	starting = 70 * time.Second
)

func TestOnARealKubelet(t *testing.T) {
	r := newRig(t)
	if r == nil {
		return
	}
	together(t, map[string]func(*testing.T){
		"--attach is suggested":     r.suggestAttach,
		"holders at 96 of 128 MiB":  r.holdersNearTheLimit(96, true),
		"holders at 112 of 128 MiB": r.holdersNearTheLimit(112, false),
	})
	t.Run("a Kubebuilder deployment is diagnosed", r.diagnoseADeployment) // alone, so that its samples come on time
	t.Run("at length", func(t *testing.T) {
		harness.Slow(t)
		together(t, map[string]func(*testing.T){
			"holders at 64 of 128 MiB":            r.holdersNearTheLimit(64, true),
			"holders at 124 of 128 MiB":           r.holdersNearTheLimit(124, false),
			"a local capture heeds the limit too": localCaptureUnderALimit,
		})
		together(t, map[string]func(*testing.T){
			"a root program behind a shell is found": r.findBehindAShell,
			"an image that cannot be pulled":         r.missingImage,
			"record attaches again after a restart":  r.recordAcrossARestart,
		})
	})
	vm.Shell(t, "echo 1 >/proc/sys/kernel/yama/ptrace_scope")
	together(t, map[string]func(*testing.T){
		"Yama is overcome in a privileged namespace":  r.yamaWhenPrivileged,
		"Yama is explained in a restricted namespace": r.yamaWhenRestricted,
	})
}

// together runs tests that mostly wait. t.Parallel would run only as many as there are cores.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func (r *rig) holdersNearTheLimit(mebibytes int, mustWork bool) func(*testing.T) {
	return func(t *testing.T) {
		pod := r.start(t, withGroup(kubebuilderPod(restricted, fmt.Sprint("at-", mebibytes), distroless, "hold", strconv.Itoa(mebibytes))))
		output, ok := r.caulk(t, r.attach("holders", pod)...)
		expectUnharmed(t, pod)
		if !ok {
			if mustWork || !strings.Contains(output, "--subresource resize") {
				t.Error("that is not the refusal that was expected")
			}
			return
		}
		if !strings.Contains(output, theMap) {
			t.Errorf("%s is not named", theMap)
		}
		peak := cgroupFile(t, pod, idOf(r.latest(t, pod).Status.EphemeralContainerStatuses[0])+"/memory.peak")
		size, err := strconv.Atoi(strings.TrimSpace(peak))
		if t.Logf("the agent's container peaked at %.1f MiB", float64(size)/(1<<20)); err != nil || size > 16<<20 {
			t.Errorf("want at most 16 MiB, got %s", peak)
		}
	}
}

func (r *rig) suggestAttach(t *testing.T) {
	pod := r.start(t, small(restricted, "no-pprof", distroless))
	time.Sleep(time.Until(pod.Status.ContainerStatuses[0].State.Running.StartedAt.Add(starting)))
	args := slices.DeleteFunc(r.attach("diagnose", pod, "--for", "0s"), func(arg string) bool { return arg == "--attach" })
	r.expect(t, args, true, "Add --attach")
	r.expectAdded(t, pod, 0)
}

func (r *rig) diagnoseADeployment(t *testing.T) {
	pod := kubebuilderPod(restricted, "operator", distroless, "leak")
	_, err := r.Admin.AppsV1().Deployments(restricted).Create(t.Context(), &appsv1.Deployment{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
	}}, metav1.CreateOptions{})
	must(t, err)
	pod = r.start(t, pod) // There is no controller manager to do that.
	args := r.attach("diagnose", pod, "--every", "5s")
	args[1] = "deploy/operator"

	r.expect(t, append(args, "--for", "60s"), true, "as user 65532:0", "LEAK The Go heap grows", "Allocated in main.remember")
	r.expectAdded(t, pod, 2) // The first guess at the group is wrong.
	expectUnharmed(t, pod)
}

func (r *rig) findBehindAShell(t *testing.T) {
	pod := small(privileged, "wrapped", wrapped)
	pod.Spec.ShareProcessNamespace, pod.Spec.SecurityContext = new(true), &corev1.PodSecurityContext{RunAsUser: new(int64(0))}
	pod.Spec.Containers[0].SecurityContext = nil
	pod = r.start(t, pod)

	dir := filepath.Join(t.TempDir(), "recording")
	caulk := harness.Start(t, r.binary, r.attach("record", pod, "-o", dir, "--every", "2s", "--attach-deadline", "2m")...)
	awaitProfiles(t, dir, 1)
	caulk.Kill()
	eventually(t, "the container has ended by itself", func() bool {
		return r.latest(t, pod).Status.EphemeralContainerStatuses[0].State.Terminated != nil
	})
	if procs := strings.Fields(cgroupFile(t, pod, "*/cgroup.procs")); len(procs) != 3 {
		t.Errorf("want the pause process, the shell and the controller, got %v", procs)
	}
	r.expectAdded(t, pod, 1)
}

// localCaptureUnderALimit runs caulk in the target's own cgroup, as kubectl exec would.
func localCaptureUnderALimit(t *testing.T) {
	output := vm.Shell(t, `
		mkdir /sys/fs/cgroup/local; cd /sys/fs/cgroup/local; echo 160M >memory.max
		unset GOGC; cat /usr/bin/caulk >/dev/null; echo $$ >cgroup.procs
		CGROUP=local controller hold 96 >/tmp/local 2>&1 &
		until grep -q ready /tmp/local; do sleep 1; done
		caulk holders --pid $! --max-pause 3m
		TMPDIR=/run caulk holders --pid $! --max-pause 3m --save - | wc -c
		caulk holders --pid $! --max-pause 3m --save - | wc -c
		cat memory.events; kill $!`)
	for _, want := range []string{"use --save", "/run is kept in memory", "Sent ", "\noom_kill 0\n"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}

func (r *rig) missingImage(t *testing.T) {
	pod := r.start(t, small(restricted, "no-image", distroless))
	for range 2 {
		r.expect(t, r.attach("holders", pod, "--attach-image", "localhost:1/busybox:1"), false, "cannot pull the image localhost:1/busybox:1")
	}
	r.expectAdded(t, pod, 1)
}

func (r *rig) recordAcrossARestart(t *testing.T) {
	pod := r.start(t, small(restricted, "restarting", distroless))
	dir := filepath.Join(t.TempDir(), "recording")
	harness.Start(t, r.binary, r.attach("record", pod, "-o", dir, "--every", "2s")...)
	awaitProfiles(t, dir, 1)
	vm.Shell(t, "kill -9 "+cgroupFile(t, pod, idOf(pod.Status.ContainerStatuses[0])+"/cgroup.procs"))
	awaitProfiles(t, dir, 2)
	r.expectAdded(t, pod, 2)
}

func (r *rig) yamaWhenPrivileged(t *testing.T) {
	pod := r.start(t, small(privileged, "yama", distroless))
	path := filepath.Join(t.TempDir(), "snapshot")
	r.expect(t, r.attach("holders", pod, "--save", path), true, "as root with only CAP_SYS_PTRACE")
	r.expect(t, []string{"holders", path}, true, theMap)
	dir := filepath.Join(t.TempDir(), "recording")
	if output, _ := r.caulk(t, r.attach("record", pod, "-o", dir, "--for", "0s")...); strings.Contains(output, "warning") {
		t.Error("something could not be read")
	}
	awaitProfiles(t, dir, 1)
	r.expectAdded(t, pod, 2)
}

func (r *rig) yamaWhenRestricted(t *testing.T) {
	pod := r.start(t, small(restricted, "yama", distroless))
	r.expect(t, r.attach("holders", pod), false, "Yama", `Pod Security "restricted:latest" forbids`, "enforce=privileged")
	expectUnharmed(t, pod)
}

// withGroup spares the container that learns the group. With no /etc/passwd, this containerd gives 0.
func withGroup(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.SecurityContext.RunAsUser, pod.Spec.SecurityContext.RunAsGroup = new(int64(65532)), new(int64(65532))
	return pod
}

// small is a pod with no limit, which spares the wait for a figure of its memory.
func small(namespace, name, image string) *corev1.Pod {
	pod := withGroup(kubebuilderPod(namespace, name, image, "hold", "12"))
	pod.Spec.Containers[0].Resources.Limits = nil
	return pod
}

// awaitProfiles waits until so many lifetimes of a recording have a heap profile.
func awaitProfiles(t *testing.T, dir string, lifetimes int) {
	t.Helper()
	eventually(t, fmt.Sprint(lifetimes, " lifetimes have a heap profile"), func() bool {
		index, _ := os.ReadFile(filepath.Join(dir, "index.jsonl"))
		profiled := map[int]bool{}
		for line := range bytes.Lines(index) {
			var entry struct {
				Name     string
				Lifetime int
			}
			if json.Unmarshal(line, &entry) == nil {
				if _, err := os.Stat(filepath.Join(dir, entry.Name, "heap.pb.gz")); err == nil {
					profiled[entry.Lifetime] = true
				}
			}
		}
		return len(profiled) >= lifetimes
	})
}
