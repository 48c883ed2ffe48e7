package pod

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestALeaseUnderTheNodesNameCountsOnlyIfItIsTheProgramsOwn(t *testing.T) {
	for lease, leads := range map[string]bool{
		"kube-controller-manager": false, "kube-scheduler": false, "manager": true, "operator-lock": true, "given": true,
	} {
		a, b := replica("a", "--lock=given"), replica("b", "--lock=given")
		a.Spec.HostNetwork, b.Spec.HostNetwork, b.Spec.NodeName = true, true, "control"
		c := newCluster(t, a, b)
		c.pages[leasesPath] = fmt.Sprintf(`{"items": [{"metadata": {"name": %q}, "spec": {"holderIdentity": "control_0f3c"}}]}`, lease)
		if got := c.open("deploy/operator", Options{}).Choice(); strings.Contains(got, "pod b, the leader") != leads {
			t.Errorf("with the lease %s, got %s", lease, got)
		}
	}
}

func TestAProxysRefusalOfSPDYLeadsToWebSockets(t *testing.T) {
	sample := func(passes string, refusal int) (files, failure string) {
		c := serving(t, replica("a"))
		c.envoyPasses, c.refusals["portforward"], c.refusals["exec"] = passes, refusal, http.StatusForbidden
		s := c.sample(c.open("pod/a", Options{}))
		return s.Files[0].Name, s.Failures[0].String()
	}
	if file, failure := sample("websocket", 0); file != "heap.pb.gz" || !strings.Contains(failure, `: the role forbids "create" on pods/exec`) {
		t.Errorf("through a WebSocket, got %s and %s", file, failure)
	}
	if _, failure := sample("websocket", http.StatusForbidden); !strings.Contains(failure, `: the role forbids "create" on pods/portforward`) {
		t.Errorf("with no permission, got %s", failure)
	}
	if _, failure := sample("nothing", 0); !strings.Contains(failure, "passes neither SPDY nor WebSockets") {
		t.Errorf("with no upgrade allowed, got %s", failure)
	}
}

func TestCRIOsWayOfMissingAShellLeadsToCatAndThenToNoMoreExecs(t *testing.T) {
	c := serving(t, replica("a"))
	c.crio, c.commands = true, []string{"cat"}
	check(t, c.sample(c.open("pod/a", Options{})), allFiles)

	c.change(func() { c.commands, c.asked["exec"] = nil, 0 })
	s := c.open("pod/a", Options{})
	for range 3 {
		check(t, c.sample(s), pageFiles+"pod.json", "no sh or cat", "nodes/proxy", "metrics-server")
	}
	if n := c.count("exec"); n != 2 {
		t.Errorf("%d execs", n)
	}
}

func TestAPodThatHasJustStartedIsNotToldToTurnPprofOn(t *testing.T) {
	pod := replica("a", "--pprof-bind-address=:7001")
	c := newCluster(t, pod)
	pod.Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(c.clock)}
	c.listen("8080", false, pages(false, true))
	s := c.open("pod/a", Options{})
	early := c.sample(s)
	check(t, early, "metrics.txt "+insideFiles+"pod.json", "may not be listening yet")
	if text := fmt.Sprint(early.Failures); strings.Contains(text, "turn") {
		t.Error(text)
	}
	c.listen("7001", false, pages(true, false))
	check(t, c.sample(s), allFiles, "the profiles have appeared")
}
