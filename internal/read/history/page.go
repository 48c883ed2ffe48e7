package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

// A gap is worth a warning from this many steps, and this share of its run.
const gapSteps, gapShare = 3, 0.1

// A Page holds the series of some pods. Its zero value is empty.
type Page struct {
	pods map[object][]Series
}

// Add takes an answer to [ContainerSeries], [ProcessSeries] or [StateSeries].
func (p *Page) Add(answer Answer, scheme Scheme) {
	if p.pods == nil {
		p.pods = map[object][]Series{}
	}
	for _, s := range answer.Series {
		key := object{s.Labels[scheme.Namespace], "pod", s.Labels[scheme.Pod]}
		p.pods[key] = append(p.pods[key], s)
	}
}

// Refine replaces a workload's points from some time on with those of a page that has finer steps.
func (p *Page) Refine(w Workload, finer *Page, from time.Time) {
	for _, pod := range w.Pods {
		key := object{w.Namespace, "pod", pod.Name}
		if len(finer.pods[key]) == 0 || len(p.pods[key]) == 0 {
			continue
		}
		var kept []Series
		for _, s := range p.pods[key] {
			if s.Points = slices.DeleteFunc(s.Points, func(at Point) bool { return at.Time >= from.Unix() }); len(s.Points) > 0 {
				kept = append(kept, s)
			}
		}
		p.pods[key] = append(kept, finer.pods[key]...)
	}
}

// Read returns the evidence of each of a workload's containers, by name. Each has one Container, and
// lifetimes in the order in which they ended. There is always at least one, perhaps with no name and
// no lifetime. Step is the longest that was asked for.
func (p *Page) Read(w Workload, step time.Duration) []*evidence.Evidence {
	byName := map[string][]*timeline{}
	for _, pod := range w.Pods {
		for _, t := range readPod(pod.Name, p.pods[object{w.Namespace, "pod", pod.Name}]) {
			byName[t.container] = append(byName[t.container], t)
		}
	}
	if len(byName) == 0 {
		byName[""] = nil
	}
	var all []*evidence.Evidence
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		ev := &evidence.Evidence{}
		var notes []string
		for _, t := range byName[name] {
			ev.Lifetimes = append(ev.Lifetimes, t.lifetimes()...)
			notes = append(notes, t.notes...)
		}
		slices.SortStableFunc(ev.Lifetimes, func(a, b *evidence.Lifetime) int {
			return cmp.Or(lastTime(a).Compare(lastTime(b)), a.Snapshots[0].Time.Compare(b.Snapshots[0].Time))
		})
		container := evidence.Container{Workload: w.Name, Namespace: w.Namespace, Name: name, HiddenEnv: true}
		if n := len(ev.Lifetimes); n > 0 {
			container.Image = ev.Lifetimes[n-1].Build.Image
			notes = slices.Concat(missing(ev.Lifetimes), gaps(ev.Lifetimes, step), notes)
		}
		if w.Omitted > 0 {
			notes = append(notes, fmt.Sprintf("only %d pods were read, the latest and largest first; name another as pod/NAME to judge it", MaxPods))
		}
		ev.Containers = []evidence.Container{container}
		for i, note := range notes {
			if !slices.Contains(notes[:i], note) {
				ev.Warnings = append(ev.Warnings, evidence.Warning{Message: note})
			}
		}
		all = append(all, ev)
	}
	return all
}

func lastTime(life *evidence.Lifetime) time.Time { return life.Snapshots[len(life.Snapshots)-1].Time }

// missing says which series no lifetime has, and what follows from that.
func missing(lifetimes []*evidence.Lifetime) []string {
	var seen evidence.Figures
	for _, life := range lifetimes {
		seen.Fill(&life.Snapshots[len(life.Snapshots)/2].Figures)
		seen.Fill(&life.Snapshots[len(life.Snapshots)-1].Figures)
	}
	var notes []string
	heap := seen.Has(evidence.LiveHeap) || seen.Has(evidence.HeapObjects) || seen.Has(evidence.HeapGoal)
	if !heap {
		notes = append(notes, "no go_memstats_* series, so the Go heap cannot be told from native memory; if it is a Go program, scrape its /metrics")
	}
	switch {
	case !seen.Has(evidence.WorkingSet) && !seen.Has(evidence.Usage) && !seen.Has(evidence.Anon):
		notes = append(notes, "no container_memory_* series, so page cache, tmpfs and kernel memory are not seen; scrape the kubelet's /metrics/cadvisor")
	case !seen.Has(evidence.Anon):
		notes = append(notes, "no container_memory_rss, so the program's own memory cannot be told from page cache")
	}
	if !seen.Has(evidence.Limit) {
		notes = append(notes, "no series gives a memory limit, so there is no time to reach it")
	}
	return notes
}

func gaps(lifetimes []*evidence.Lifetime, step time.Duration) []string {
	for _, life := range slices.Backward(lifetimes) {
		least := max(gapSteps*step, time.Duration(gapShare*float64(lastTime(life).Sub(life.Snapshots[0].Time))))
		for i, s := range life.Snapshots[1:] {
			if from := life.Snapshots[i].Time; s.Time.Sub(from) > least {
				return []string{fmt.Sprintf("the series have a gap of %s from %s, so what happened then is not seen",
					units.Duration(s.Time.Sub(from)), from.Format("2006-01-02 15:04 UTC"))}
			}
		}
	}
	return nil
}
