package manifest_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/manifest"
)

const (
	mib = 1 << 20

	pod = `# saved by kubectl
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: shop
  annotations: {kubectl.kubernetes.io/default-container: web}
spec:
  initContainers:
  - {name: migrate}
  - {name: proxy, restartPolicy: Always, envFrom: [{secretRef: {name: s}}]}
  containers:
  - name: web
    image: web:1
    resources: {limits: {memory: 0.5Gi, cpu: 1}}
    env: [{name: GOMEMLIMIT, value: 850MiB}]
    volumeMounts: [{name: tmp, mountPath: /tmp}, {name: shm, mountPath: /dev/shm}, {name: disk, mountPath: /data}]
  volumes:
  - {name: tmp, emptyDir: {medium: Memory}}
  - {name: shm, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
  - {name: unused, emptyDir: {medium: Memory}}
  - {name: disk, emptyDir: {}}
status:
  containerStatuses:
  - name: web
    restartCount: 3
    lastState: {terminated: {reason: OOMKilled, finishedAt: 2026-03-01T12:00:00Z}}
  initContainerStatuses:
  - {name: proxy, restartCount: 1, lastState: {terminated: {reason: Error}}}
`
	spec    = `{"containers": [{"name": "c"}]}`
	podJSON = "{\n\t\"kind\": \"Pod\",\n\t\"metadata\": {\"name\": \"j\"},\n\t\"spec\": " + spec + "\n}\n"
	service = "apiVersion: v1\nkind: Service\nspec: {template: 5}\n"
)

func workload(kind string) string {
	return fmt.Sprintf("kind: %s\nmetadata: {name: w}\nspec: {template: {spec: %s}}\n", kind, spec)
}

func TestAPodGivesItsContainersAndTheirStatus(t *testing.T) {
	origin := evidence.Origin{Line: 2}
	want := []evidence.Container{{
		Origin: origin, Workload: "pod/web-0", Namespace: "shop", Name: "web", Image: "web:1", Default: true,
		Limit: 512 * mib, GoMemoryLimit: 850 * mib, Restarts: 3, OOMKilled: true, KilledAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		MemoryVolumes: []evidence.MemoryVolume{{Name: "tmp", MountPath: "/tmp"}, {Name: "shm", MountPath: "/dev/shm", SizeLimit: 64 * mib}},
	}, {
		Origin: origin, Workload: "pod/web-0", Namespace: "shop", Name: "proxy", Sidecar: true, HiddenEnv: true, Restarts: 1,
	}}
	for _, newline := range []string{"\n", "\r\n", "\n    "} {
		got, ok := manifest.Parse(newline[strings.Index(newline, "\n")+1:] + strings.ReplaceAll(pod, "\n", newline))
		if !ok || got.Warnings != nil || !reflect.DeepEqual(got.Containers, want) {
			t.Errorf("with %q, got %+v", newline, got)
		}
	}
}

func TestWorkloadsAreFoundInEveryWrapping(t *testing.T) {
	for text, want := range map[string]string{
		"---\n" + workload("Deployment") + "--- # next\n" + service + "---\n" + workload("StatefulSet"): "deploy/w:2 statefulset/w:10",
		workload("DaemonSet") + "---\n" + workload("ReplicaSet") + "---\n" + workload("Job"):            "daemonset/w:1 replicaset/w:5 job/w:9",
		"kind: CronJob\nspec: {jobTemplate: {spec: {template: {spec: " + spec + "}}}}":                  "cronjob/:1",
		podJSON + podJSON: "pod/j:1 pod/j:6",
		`{"kind":"List","items":[{"kind":"Service"},` + podJSON + "]}": "pod/j:1",
		`{"kind":"PodList","items":[{"spec":` + spec + "}]}":           "pod/:1",
		"[" + podJSON + "]": "pod/j:1",
		service:             "",
		"kind: Pod\nspec: [\n---\n" + workload("Job"): "job/w:4 warning:1",
		"kind: Pod\nspec: {containers: 5}\n":          "warning:1",
		"kind: Deployment\nmetadata: {name: w}\n":     "warning:1",
		"kind: Pod\n{{- if .Values.on }}\nspec: {}\n": "warning:1",
	} {
		m, ok := manifest.Parse(text)
		var got []string
		for _, c := range m.Containers {
			got = append(got, fmt.Sprint(c.Workload, ":", c.Origin.Line))
		}
		for _, w := range m.Warnings {
			got = append(got, fmt.Sprint("warning:", w.Origin.Line))
		}
		if !ok || strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, ok, want)
		}
	}
}

func TestJSONIsReadWithEscapesThatYAMLRefuses(t *testing.T) {
	m, _ := manifest.Parse(`{"kind": "Pod", "metadata": {"name": "web", "annotations": {"by": "\ud83d\udd27 a\/b"}},
		"spec": {"containers": [{"name": "null", "env": null, "resources": {"limits": {"memory": 1024}}}]},
		"status": {"containerStatuses": [{"name": "null", "restartCount": 4, "lastState": {"terminated":
			{"reason": "OOMKilled", "startedAt": "2026-03-01T10:00:00Z", "finishedAt": "2026-03-01T10:00:09Z"}}}]}}`)
	if len(m.Containers) != 1 {
		t.Fatalf("got %+v", m)
	}
	if c := m.Containers[0]; c.Name != "null" || c.Limit != 1024 || c.Restarts != 4 || c.KilledAfter != 9*time.Second {
		t.Errorf("got %+v", c)
	}
}

func TestOtherDocumentsAreNotManifests(t *testing.T) {
	for _, text := range []string{`{"findings": [{"kind": "tmpfs"}]}`, "kind: of\nstrange: [", "anon 5\n"} {
		if _, ok := manifest.Parse(text); ok {
			t.Errorf("%q was taken for a manifest", text)
		}
	}
}

func TestGoMemoryLimitIsWhatTheProgramWouldSee(t *testing.T) {
	const ref = "{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: "
	for _, c := range []struct {
		limit, env string
		want       float64
		hidden     bool
		warning    string
	}{
		{limit: "1Gi"},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, value: 104857600}", want: 100 * mib},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, value: 1GiB}, {name: GOMEMLIMIT, value: 2048KiB}", want: 2 * mib},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, value: off}"},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, value: 850Mi}", warning: `"850Mi"`},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, value: 1.5GiB}", warning: `"1.5GiB"`},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, value: 99999999TiB}", warning: "does not start"},
		{limit: "1Gi", env: ref + "limits.memory}}}", want: 1024 * mib},
		{limit: "1e9", env: ref + `limits.memory, divisor: "0"}}}`, want: 1e9},
		{limit: "1Gi", env: ref + "requests.memory}}}", want: 1024 * mib},
		{limit: "1Gi", env: ref + "limits.memory, containerName: other}}}", want: 64 * mib},
		{limit: "1Gi", env: ref + "limits.memory, divisor: 1Mi}}}", want: 1024, warning: "1024 bytes"},
		{limit: "null", env: ref + "limits.memory}}}"},
		{limit: "500M", want: 477 * mib, env: "{name: L, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}, " +
			"{name: GOMEMLIMIT, value: $(L)MiB}"},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, value: $(ELSEWHERE)}", hidden: true},
		{limit: "1Gi", env: "{name: GOMEMLIMIT, valueFrom: {configMapKeyRef: {name: c, key: k}}}", hidden: true},
		{limit: "512MB", warning: `limit is "512MB"`},
		{limit: "1e999999999", warning: "limit is"},
	} {
		m, _ := manifest.Parse(fmt.Sprintf("kind: Pod\nspec: {containers: [{name: c, resources: {limits: {memory: %s}}, env: [%s]}, "+
			"{name: other, resources: {limits: {memory: 64Mi}}}]}", c.limit, c.env))
		if len(m.Containers) != 2 || m.Containers[0].GoMemoryLimit != c.want || m.Containers[0].HiddenEnv != c.hidden ||
			(m.Warnings == nil) != (c.warning == "") || !strings.Contains(fmt.Sprint(m.Warnings), c.warning) {
			t.Errorf("%+v: got %+v", c, m)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{pod, podJSON + podJSON, service + "---\n" + workload("Job")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, ok := manifest.Parse(text)
		for _, c := range m.Containers {
			if !ok || c.Origin.Line < 1 || !(c.Limit >= 0 && c.GoMemoryLimit >= 0) || math.IsInf(c.Limit+c.GoMemoryLimit, 0) {
				t.Errorf("container is %+v", c)
			}
		}
	})
}
