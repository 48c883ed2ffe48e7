package pod

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/caulk-dev/caulk/internal/read/manifest"
)

const talkativePod = `
apiVersion: v1
kind: Pod
metadata: {name: a, namespace: ops, labels: {a: SECRET}, annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET}}
spec:
  volumes: [{name: tmp, emptyDir: {medium: Memory, sizeLimit: 64Mi}}, {name: key, secret: {secretName: SECRET}}]
  containers:
  - name: manager
    image: operator:v1
    command: [app, -pSECRET]
    args: [--token=SECRET, --db, "postgres://me:SECRET@db", SECRET]
    envFrom: [{secretRef: {name: SECRET}}]
    env:
    - {name: GOOGLE_API_KEY, value: SECRET}
    - {name: KEY, valueFrom: {secretKeyRef: {name: SECRET, key: SECRET}}}
    - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
    - {name: GOMEMLIMIT, value: $(LIMIT)MiB}
    resources: {limits: {memory: 512Mi}}
    volumeMounts: [{name: tmp, mountPath: /tmp}, {name: key, mountPath: /SECRET}]
    livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: SECRET}]}}
  - {name: SECRET}
status:
  message: SECRET
  containerStatuses:
  - name: manager
    restartCount: 3
    state: {waiting: {reason: CrashLoopBackOff, message: SECRET}}
    lastState: {terminated: {reason: OOMKilled, exitCode: 137, finishedAt: "2026-01-01T00:00:00Z", message: SECRET}}
`

func TestTheSavedPodTellsTheReadersAllThatTheWholeOneWouldAndNoSecret(t *testing.T) {
	saved := string(parseContainer(t, talkativePod).manifest().Data)
	if strings.Contains(saved, "SECRET") {
		t.Errorf("a secret is in\n%s", saved)
	}
	whole, _ := manifest.Parse(talkativePod)
	cut, _ := manifest.Parse(saved)
	want := whole.Containers[0]
	if len(cut.Containers) != 1 || want.GoMemoryLimit != 512<<20 {
		t.Fatalf("got %+v from\n%s", cut, saved)
	}
	if want.Origin = cut.Containers[0].Origin; !reflect.DeepEqual(cut.Containers[0], want) {
		t.Errorf("got  %+v\nwant %+v", cut.Containers[0], want)
	}
}

func TestNoOtherVariablesValueIsSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`(GO|GOGC|GODEBUG|GOMEMLIMIT)?_[A-Z]{0,8}`).Draw(t, "name")
		kept, _ := yaml.Marshal(runtimeEnv([]corev1.EnvVar{{Name: name, Value: "hunter2"}, {Name: "GOGC", Value: "50"}}))
		if strings.Contains(string(kept), "hunter2") || !strings.Contains(string(kept), "50") {
			t.Fatalf("kept %s", kept)
		}
	})
}

func TestTheLimitInForceWinsOverOneThatAResizeAsksFor(t *testing.T) {
	resizing := talkativePod + "    resources: {limits: {memory: 256Mi}}\n"
	for _, text := range []string{resizing, string(parseContainer(t, resizing).manifest().Data)} {
		if found, _ := manifest.Parse(text); found.Containers[0].Limit != 256<<20 {
			t.Errorf("the limit is %g in\n%s", found.Containers[0].Limit, text)
		}
	}
}
