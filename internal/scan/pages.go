package scan

import (
	"context"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/collect/prometheus"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/history"
)

const (
	// steps gives two weeks a point an hour, which shows a daily cycle.
	steps = 336
	// A run with fewer than enoughPoints is read again, in a window that is zoomTimes shorter.
	enoughPoints, zoomTimes = 12, 12
)

// newWindow divides the time before end into at most so many steps of whole minutes.
func newWindow(end time.Time, length time.Duration, steps int) prometheus.Window {
	const least = prometheus.Resolution
	step := max((length/time.Duration(steps) + least - 1).Truncate(least), least)
	return prometheus.Window{End: end.Truncate(least), Step: step, Steps: max(int(length/step), 1)}
}

func (s *Scanner) window() prometheus.Window { return newWindow(s.End, s.Since, steps) }

// paginate packs whole workloads into pages of at most [history.MaxPods] pods.
func paginate(workloads []history.Workload) [][]history.Workload {
	var pages [][]history.Workload
	var pods int
	for _, w := range workloads {
		if pods += len(w.Pods); pages == nil || pods > history.MaxPods {
			pages, pods = append(pages, nil), len(w.Pods)
		}
		pages[len(pages)-1] = append(pages[len(pages)-1], w)
	}
	return pages
}

// read hands take the history of each container of some workloads. Those that restart too often for
// the step have their latest runs read again, more finely.
func (s *Scanner) read(ctx context.Context, workloads []history.Workload, take func(*evidence.History)) error {
	window := s.window()
	step := window.Step
	page, err := s.fetch(ctx, workloads, window)
	for err == nil {
		finer := newWindow(s.End, window.End.Sub(window.Start())/zoomTimes, steps)
		var again []history.Workload
		for _, w := range workloads {
			containers := page.Read(w, step)
			if finer.Step < window.Step && slices.ContainsFunc(containers, func(ev *evidence.Evidence) bool { return tooCoarse(ev, finer) }) {
				again = append(again, w)
				continue
			}
			for _, ev := range containers {
				take(&evidence.History{Evidence: ev, End: window.End, Step: step})
			}
		}
		if len(again) == 0 {
			break
		}
		var detail *history.Page
		if detail, err = s.fetch(ctx, again, finer); err == nil {
			for _, w := range again {
				page.Refine(w, detail, finer.Start())
			}
		}
		workloads, window = again, finer
	}
	return err
}

// tooCoarse reports whether a finer window holds runs that have too few points to judge: several, or
// the only one that there is.
func tooCoarse(ev *evidence.Evidence, finer prometheus.Window) bool {
	var brief, ended int
	for _, life := range ev.Lifetimes {
		if last := life.Snapshots[len(life.Snapshots)-1].Time; len(life.Snapshots) < enoughPoints && last.After(finer.Start()) {
			if brief++; last.Before(finer.End) {
				ended++
			}
		}
	}
	return brief > 1 && ended > 0 || brief > 0 && brief == len(ev.Lifetimes)
}

// fetch gets the series of some workloads: one query for cAdvisor, one for kube-state-metrics, and one
// for each scheme of labels that their Go series use.
func (s *Scanner) fetch(ctx context.Context, workloads []history.Workload, window prometheus.Window) (*history.Page, error) {
	var namespaces []string
	var pods []*history.Pod
	scraped := map[history.Scheme][]*history.Pod{}
	for _, w := range workloads {
		namespaces = append(namespaces, w.Namespace)
		for _, pod := range w.Pods {
			pods, scraped[pod.Scheme] = append(pods, pod), append(scraped[pod.Scheme], pod)
		}
	}
	page := &history.Page{}
	ask := func(need history.Need, scheme history.Scheme, pods []*history.Pod, match ...prometheus.Matcher) error {
		if len(pods) == 0 {
			return nil
		}
		var names []string
		for _, pod := range pods {
			names = append(names, pod.Name)
		}
		return s.ask(ctx, prometheus.Query{
			Metrics: need.Metrics, By: need.Labels, Match: append(match, prometheus.OneOf(scheme.Namespace, namespaces...)),
			PodLabel: scheme.Pod, Pods: slices.Compact(slices.Sorted(slices.Values(names))), Window: window,
		}, func(answer history.Answer) { page.Add(answer, scheme) })
	}
	if err := ask(history.ContainerSeries(), history.Standard(), pods, realContainers()...); err != nil {
		return nil, err
	}
	if err := ask(history.StateSeries(), history.Standard(), pods,
		prometheus.OneOf("resource", "memory", ""), prometheus.OneOf("reason", "OOMKilled", "")); err != nil {
		return nil, err
	}
	for _, scheme := range history.Schemes() {
		if err := ask(history.ProcessSeries(scheme, scraped[scheme]), scheme, scraped[scheme]); err != nil {
			return nil, err
		}
	}
	return page, nil
}
