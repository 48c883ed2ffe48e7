package history

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/metricnames"
	"github.com/caulk-dev/caulk/internal/units"
)

// A process cannot be in a container if its heap is more than this many times the container's
// memory, and this much more. The two are scraped at different moments.
const fitTimes, fitSlack = 1.5, 8 * units.MiB

// A timeline is one container of one pod, or one process, over time.
type timeline struct {
	pod, container string
	moments        map[int64]*moment
	notes          []string
}

// A moment is what the series say at one time.
type moment struct {
	evidence.Snapshot
	// cgroup is new for each run. Like image, it is empty if it is not known.
	cgroup, image string
	// statedImage is that of kube-state-metrics, which may spell it differently from cAdvisor.
	statedImage string
	// started is in Unix seconds, and restarts is their count plus one. Both are 0 if not known.
	started, restarts float64
	// afterKill says that the run before this one ended in an OOM kill.
	afterKill bool
	// hasProcess says that a process has given its figures.
	hasProcess bool
}

func (t *timeline) at(seconds int64) *moment {
	m := t.moments[seconds]
	if m == nil {
		m = &moment{}
		t.moments[seconds] = m
	}
	return m
}

func (t *timeline) note(text string) {
	if !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

// each visits the points of a series that are numbers.
func (t *timeline) each(s Series, visit func(m *moment, value float64)) {
	for _, point := range s.Points {
		if math.IsNaN(point.Value) || math.IsInf(point.Value, 0) {
			t.note("some points are not numbers, and were left out")
		} else {
			visit(t.at(point.Time), point.Value)
		}
	}
}

func (m *moment) fill(figure evidence.Figure, value float64) {
	if !m.Figures.Has(figure) {
		metricnames.Set(&m.Figures, figure, value)
	}
}

// readPod joins a pod's series into one timeline for each container.
func readPod(pod string, series []Series) []*timeline {
	containers := map[string]*timeline{}
	container := func(name string) *timeline {
		if containers[name] == nil {
			containers[name] = &timeline{pod: pod, container: name, moments: map[int64]*moment{}}
		}
		return containers[name]
	}
	cadvisor, processes := map[string][]Series{}, map[[2]string][]Series{}
	var state []Series
	named := map[string]bool{}
	for _, s := range series {
		switch name := s.Labels["container"]; {
		case strings.HasPrefix(s.metric(), "go_") || strings.HasPrefix(s.metric(), "process_"):
			key := [2]string{name, s.Labels["instance"]}
			processes[key], named[name] = append(processes[key], s), true
		case name == "" || strings.EqualFold(name, "POD"): // the pod's total, or its pause container
		case strings.HasPrefix(s.metric(), "kube_"):
			state = append(state, s)
		default:
			cadvisor[name] = append(cadvisor[name], s)
		}
	}
	for name, list := range cadvisor {
		container(name).addContainer(list)
	}
	slices.SortStableFunc(state, func(a, b Series) int { return cmp.Compare(a.Points[0].Time, b.Points[0].Time) })
	for _, s := range state {
		// An init container that nothing measures has run to its end, and is no sidecar.
		if name := s.Labels["container"]; !strings.HasPrefix(s.metric(), initPrefix) || containers[name] != nil || named[name] {
			container(name).addState(s)
		}
	}
	homes := slices.SortedFunc(maps.Values(containers), func(a, b *timeline) int { return cmp.Compare(a.container, b.container) })
	// Series that name their container come first, and the first process in a container is the one that counts.
	for _, key := range slices.SortedFunc(maps.Keys(processes), func(a, b [2]string) int { return slices.Compare(b[:], a[:]) }) {
		process := readProcess(key[0], processes[key])
		container(process.home(homes)).addProcess(process)
	}
	return slices.Collect(maps.Values(containers))
}

// addContainer takes cAdvisor's series. Around a restart two cgroups have points, and the newer counts.
func (t *timeline) addContainer(series []Series) {
	type run struct {
		id            string
		first, last   int64
		started, size float64
		series        []Series
	}
	runs := map[string]*run{}
	for _, s := range series {
		id, last := s.Labels["id"], s.Points[len(s.Points)-1]
		if runs[id] == nil {
			runs[id] = &run{id: id, first: math.MaxInt64}
		}
		r := runs[id]
		r.first, r.last, r.series = min(r.first, s.Points[0].Time), max(r.last, last.Time), append(r.series, s)
		switch s.metric() {
		case metricnames.ContainerStart:
			r.started = last.Value
		case metricnames.WorkingSet:
			r.size = last.Value
		}
	}
	if unnamed := runs[""]; unnamed != nil { // the kubelet's /metrics/resource only fills in
		unnamed.first = 0
	}
	for _, r := range slices.SortedFunc(maps.Values(runs), func(a, b *run) int {
		return cmp.Or(cmp.Compare(b.first, a.first), cmp.Compare(b.last, a.last), cmp.Compare(b.started, a.started), cmp.Compare(b.size, a.size))
	}) {
		// Without an id, only the image tells two runs apart.
		slices.SortStableFunc(r.series, func(a, b Series) int { return cmp.Compare(b.Points[0].Time, a.Points[0].Time) })
		for _, s := range r.series {
			known := slices.IndexFunc(metricnames.Container, func(d metricnames.Direct) bool { return d.Metric == s.metric() })
			image := s.Labels["image"]
			if strings.HasPrefix(image, "sha256:") {
				image = ""
			}
			t.each(s, func(m *moment, value float64) {
				if m.cgroup = cmp.Or(m.cgroup, r.id); m.cgroup != r.id {
					return
				}
				if m.image = cmp.Or(m.image, image); known >= 0 {
					m.fill(metricnames.Container[known].Figure, value)
				} else {
					m.started = cmp.Or(m.started, value)
				}
			})
		}
	}
}

func (t *timeline) addState(s Series) {
	switch metric := strings.Replace(s.metric(), initPrefix, containerPrefix, 1); {
	case metric == restartCount:
		t.each(s, func(m *moment, value float64) { m.restarts = value + 1 })
	case metric == lastReason && strings.EqualFold(s.Labels["reason"], "OOMKilled"):
		t.each(s, func(m *moment, value float64) { m.afterKill = value > 0 })
	case metric == resourceLimit && s.Labels["resource"] == "memory":
		t.each(s, func(m *moment, value float64) { m.fill(evidence.Limit, value) })
	case metric == containerInfo:
		image := s.Labels["image"]
		t.each(s, func(m *moment, _ float64) { m.statedImage = image })
	}
}

func (m *moment) measured() bool { return m.size() > 0 || m.Figures.Has(evidence.Goroutines) }

// size returns the best figure that there is for the program's own memory, or 0.
func (m *moment) size() float64 {
	return m.first(evidence.Anon, evidence.WorkingSet, evidence.Usage, evidence.Resident, evidence.HeapGoal, evidence.LiveHeap, evidence.HeapObjects)
}

// first returns the first of some figures that is known, or 0.
func (m *moment) first(figures ...evidence.Figure) float64 {
	for _, figure := range figures {
		if value, ok := m.Figures.Get(figure); ok {
			return value
		}
	}
	return 0
}

func readProcess(container string, series []Series) *timeline {
	t := &timeline{container: container, moments: map[int64]*moment{}}
	readings := map[*moment]metricnames.Reading{}
	for _, s := range series {
		if term, ok := metricnames.TermOf(s.metric(), func(name string) string { return s.Labels[name] }); ok {
			t.each(s, func(m *moment, value float64) {
				reading := readings[m]
				if reading == nil {
					reading = metricnames.NewReading()
					readings[m] = reading
				}
				reading.Fill(term, value)
			})
		}
	}
	for m, reading := range readings {
		m.Figures, _ = reading.Figures()
	}
	return t
}

// heap returns the heap, or 0. Where only what the runtime has mapped is known, half of that is sure
// enough to be resident.
func (m *moment) heap() float64 {
	return cmp.Or(m.first(evidence.LiveHeap, evidence.HeapObjects), (m.first(evidence.RuntimeMapped)-m.first(evidence.HeapReleased))/2)
}

// home names the container in which a process runs. Its label may be missing, or name a proxy that
// serves its metrics, so the sizes must agree too.
func (t *timeline) home(containers []*timeline) string {
	var fitting []*timeline
	distance := map[*timeline]float64{}
	for _, c := range containers {
		var heap, own, held, shared float64
		for seconds, m := range t.moments {
			if other := c.moments[seconds]; other != nil && other.size() > 0 {
				heap, own, held, shared = heap+m.heap(), own+m.size(), held+other.size(), shared+1
			}
		}
		switch {
		case heap > fitTimes*held+fitSlack*shared:
		case c.container == t.container:
			return c.container
		case shared > 0 || len(containers) == 1:
			fitting, distance[c] = append(fitting, c), math.Abs(math.Log((own+1)/(held+1)))
		}
	}
	if len(fitting) == 0 {
		return t.container
	}
	if len(fitting) > 1 {
		t.note("the Go series do not say which container they are of, and were matched to this one by their size")
	}
	return slices.MinFunc(fitting, func(a, b *timeline) int { return cmp.Compare(distance[a], distance[b]) }).container
}

func (t *timeline) addProcess(process *timeline) {
	t.notes = append(t.notes, process.notes...)
	for seconds, from := range process.moments {
		if m := t.at(seconds); !m.hasProcess {
			m.Figures.Fill(&from.Figures)
			m.hasProcess = !from.Figures.Empty()
		}
	}
}
