package prometheus

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	mib = 1 << 20
	day = 24.0
)

// samples are lines of OpenMetrics, by metric.
type samples struct {
	now      time.Time
	random   *rand.Rand
	byMetric map[string][]byte
	count    int
}

func newSamples() *samples {
	// VictoriaMetrics hides its last 30 seconds.
	return &samples{now: time.Now().Add(-time.Minute), random: rand.New(rand.NewPCG(1, 2)), byMetric: map[string][]byte{}}
}

func (s *samples) text() (all []byte) {
	for _, metric := range slices.Sorted(maps.Keys(s.byMetric)) {
		all = append(all, s.byMetric[metric]...)
	}
	return all
}

// A container is one run, with its times in hours before now and its sizes in MiB.
type container struct {
	namespace, pod, name, image string
	// replicaSet is its owner, if kube-state-metrics is there to say so.
	replicaSet string
	from, to   float64
	// every is the time between samples, by default an hour.
	every    float64
	restarts int
	limit    float64
	// heap and kernel take the run's age. A container with no heap has no series of its memory.
	heap, kernel func(age float64) float64
	// goLabels are those of its Go series, with a verb each for the namespace and the pod.
	goLabels string
	// otel gives those series OpenTelemetry's names, and sidecar makes it an init container.
	otel, sidecar bool
}

func line(first, perHour float64) func(float64) float64 {
	return func(age float64) float64 { return first + perHour*age }
}

func (s *samples) add(c container) {
	pod := fmt.Sprintf(`namespace=%q,pod=%q`, c.namespace, c.pod)
	own := fmt.Sprintf(`%s,container=%q`, pod, cmp.Or(c.name, "manager"))
	cadvisor := fmt.Sprintf(`%s,id="/kubepods/%s/%s%d",image=%q`, own, c.pod, c.name, c.restarts, cmp.Or(c.image, "example.com/app:v1"))
	every := cmp.Or(c.every, 1)
	for ago := c.to + math.Floor((c.from-c.to)/every-1e-9)*every; ago > c.to-1e-9; ago -= every {
		put := func(metric, labels string, value float64) {
			if c.sidecar {
				metric = strings.Replace(metric, "kube_pod_container_", "kube_pod_init_container_", 1)
			}
			s.count++
			s.byMetric[metric] = fmt.Appendf(s.byMetric[metric], "%s{%s} %.0f %d\n", metric, labels, value, s.now.Unix()-int64(ago*3600))
		}
		if c.replicaSet != "" {
			put("kube_pod_owner", fmt.Sprintf(`%s,owner_kind="ReplicaSet",owner_name=%q`, pod, c.replicaSet), 1)
			put("kube_pod_labels", fmt.Sprintf(`%s,label_app_kubernetes_io_name=%q`, pod, c.replicaSet[:len(c.replicaSet)-11]), 1)
			put("kube_pod_container_status_restarts_total", own, float64(c.restarts))
			put("kube_pod_container_resource_limits", own+`,resource="memory"`, c.limit*mib)
			put("kube_pod_container_resource_limits", own+`,resource="cpu"`, 2)
		}
		if c.restarts > 0 {
			put("kube_pod_container_status_last_terminated_reason", own+`,reason="OOMKilled"`, 1)
		}
		if c.heap == nil {
			continue
		}
		heap, kernel := c.heap(c.from-ago)*(1+0.02*s.random.NormFloat64())*mib, 4.0*mib
		if c.kernel != nil {
			kernel = c.kernel(c.from-ago) * mib
		}
		anon, cache := 2*heap+12*mib, 20.0*mib
		put("container_memory_working_set_bytes", cadvisor, anon+kernel+cache/2)
		put("container_memory_usage_bytes", cadvisor, anon+kernel+cache)
		put("container_memory_rss", cadvisor, anon)
		put("container_memory_cache", cadvisor, cache)
		if c.kernel != nil { // what must not be counted: a second scrape, the pause container and the pod's total
			put("container_memory_working_set_bytes", cadvisor+`,job="again"`, anon+kernel+cache/2)
			put("container_memory_working_set_bytes", pod+`,container="POD"`, mib)
			put("container_memory_working_set_bytes", pod, anon+kernel+cache)
		}
		switch labels := fmt.Sprintf(c.goLabels, c.namespace, c.pod); {
		case c.otel:
			put("go_memory_used_bytes", labels+`,go_memory_type="stack"`, 2*mib)
			put("go_memory_used_bytes", labels+`,go_memory_type="other"`, 2*heap+6*mib)
			put("go_memory_gc_goal_bytes", labels, 2*heap)
			put("go_goroutine_count", labels, 120)
		case c.goLabels != "":
			put("go_memstats_heap_alloc_bytes", labels, heap*(1.1+0.8*s.random.Float64()))
			put("go_memstats_next_gc_bytes", labels, 2*heap)
			put("go_goroutines", labels, 120)
			put("app_tracked_objects", labels, c.heap(c.from-ago)*256)
			put("app_requests_total", labels, 3600*(c.from-ago))
		}
	}
}

const (
	operatorLabels = `namespace=%q,pod=%q,container="manager"`
	proxyLabels    = `namespace=%q,pod=%q,container="kube-rbac-proxy"`
	plainLabels    = `kubernetes_namespace=%q,kubernetes_pod_name=%q`
)

// addCases adds one workload for each shape, in the namespace "ops".
func (s *samples) addCases() {
	add := func(c container) {
		c.namespace, c.limit = "ops", cmp.Or(c.limit, 2048)
		s.add(c)
	}
	// The working set goes from 250 MiB to 1.3 GiB in four weeks, and the heap is flat.
	add(container{
		pod: "sources-6c9b8d7f54-k2x9z", replicaSet: "sources-6c9b8d7f54", from: 28 * day, goLabels: plainLabels,
		heap: line(100, 0), kernel: line(28, 1081/(28*day)),
	})
	// An upgrade brings a leak. A proxy serves the metrics.
	add(container{pod: "cloud-5d8f7c6b49-b4n7q", replicaSet: "cloud-5d8f7c6b49", image: "example.com/cloud:v1.17.4", from: 14 * day, to: 5 * day, goLabels: proxyLabels, heap: line(80, 0)})
	add(container{pod: "cloud-7f6d5c4b88-m8p2w", replicaSet: "cloud-7f6d5c4b88", image: "example.com/cloud:v1.18.0", from: 5 * day, goLabels: proxyLabels, heap: line(80, 3)})
	add(container{pod: "cloud-7f6d5c4b88-m8p2w", name: "kube-rbac-proxy", from: 5 * day, heap: line(4, 0)})
	// A kill every 90 minutes.
	for i := range 20 {
		from := 0.75 + 1.5*float64(19-i)
		add(container{
			pod: "saw-59c7d8f6b4-t5v6x", replicaSet: "saw-59c7d8f6b4", from: from, to: max(from-1.49, 0), every: 1.0 / 20,
			restarts: i, limit: 512, goLabels: operatorLabels, heap: line(40, 135),
		})
	}
	// With no owners, the names must keep these two apart.
	add(container{pod: "web-6b7c8d9f5d-q2w4z", from: 14 * day, goLabels: operatorLabels, heap: func(age float64) float64 { return 100 + 30*math.Sin(2*math.Pi*age/day) }})
	add(container{pod: "web-api-8c7d6f5b4d-r5t6v", from: 14 * day, heap: line(50, 1)})
	add(container{pod: "silent-4b5c6d7f8g-h2j4k", replicaSet: "silent-4b5c6d7f8g", from: 2 * day})
}

// addEdges adds to the namespace "edges" a sidecar that leaks, whose series are OpenTelemetry's, and a
// workload that is only minutes old.
func (s *samples) addEdges() {
	s.add(container{
		namespace: "edges", pod: "mesh-6c9b8d7f54-k2x9z", replicaSet: "mesh-6c9b8d7f54", name: "sidecar", from: 5 * day, limit: 2048,
		sidecar: true, otel: true, goLabels: `k8s_namespace_name=%q,k8s_pod_name=%q`, heap: line(80, 3),
	})
	s.add(container{namespace: "edges", pod: "new-6c9b8d7f54-k2x9z", from: 0.01, every: 0.005, heap: line(80, 0)})
}

// addFleet adds workloads to the namespace "fleet", of which every tenth leaks.
func (s *samples) addFleet(size int) {
	for i := range size {
		base, phase := 30+200*s.random.Float64(), day*s.random.Float64()
		rollout, leak := day*(3+8*s.random.Float64()), 0.0
		if i%10 == 0 {
			leak = base * (0.5 + 2*s.random.Float64()) / (14 * day)
		}
		for v, span := range [][2]float64{{14 * day, rollout}, {rollout, 0}} {
			shapes := []func(age float64) float64{
				func(age float64) float64 { return 1 + 0.25*math.Sin(2*math.Pi*(age+phase)/day) },
				func(age float64) float64 { return 1 + math.Floor(math.Mod(age+phase, day)/22) },
				func(age float64) float64 { return 1 - 0.6*math.Exp(-age/5) },
				func(float64) float64 { return 1 + 0.4*float64(v) },
			}
			s.add(container{
				namespace: "fleet", pod: fmt.Sprintf("app%d-6b7c8d9f5%d-x7k2b", i, 4+v), image: fmt.Sprintf("example.com/app:v%d", v),
				from: span[0], to: span[1], heap: func(age float64) float64 { return base*shapes[i/2%len(shapes)](age) + leak*age },
			})
		}
	}
}
