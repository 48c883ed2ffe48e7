package attribute

import (
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// Work is how busy a later run is, as a multiple of an earlier one, for the same time. It is of the second
// half of each, since a leak is ruled out by that half where the first holds a warm-up.
type Work struct {
	// By is "" if nothing tells.
	By result.WorkBasis
	// Function is the one under which allocations were counted.
	Function string
	// Ratio is the best figure, and Least allows for sampling.
	Ratio, Least float64
}

// workSamples is the fewest samples that can stand for the work under a function.
const workSamples = 8

// CompareWork goes by a counter, else by what is allocated on the way to a site, which may be nil, else by
// the whole program.
func CompareWork(before, after *Run, site *Site) Work {
	if before.WorkPace() > 0 && after.Work.Len() > 1 {
		ratio := latePace(after.Work) / before.WorkPace()
		return Work{By: result.ByCounter, Ratio: ratio, Least: ratio}
	}
	if before.countsAllocations() && after.countsAllocations() {
		if work, ok := site.workOnPath(after); ok {
			return work
		}
		all := func(*place) bool { return true }
		if work, ok := sampledWork(before, after, before.allocatedIn(all), after.allocatedIn(all)); ok {
			work.By = result.ByProgram
			return work
		}
		return Work{}
	}
	for _, figure := range []evidence.Figure{evidence.HeapAllocated, evidence.ProcessCPU} {
		if was, is := before.Figure(figure), after.Figure(figure); was.LateGrowth() > 0 && is.Len() > 1 {
			ratio := latePace(is) / latePace(was)
			return Work{By: result.ByProgram, Ratio: ratio, Least: ratio}
		}
	}
	return Work{}
}

func latePace(s trend.Series) float64 { return s.LateGrowth() / (s.Span() / 2) }

// countsAllocations reports whether the profiles tell what each stack allocated in the second half.
func (r *Run) countsAllocations() bool {
	return len(r.heaps.x) > 1 && slices.ContainsFunc(r.Lifetime.Stacks, func(s *evidence.Stack) bool { return s.AllocatedEarlier > 0 })
}

// allocatedIn adds up what the stacks that pass a test allocated in the second half, but for
// serving profiles and scrapes.
func (r *Run) allocatedIn(test func(*place) bool) (bytes float64) {
	for _, stack := range r.Lifetime.Stacks {
		if stack.Allocated <= stack.AllocatedEarlier {
			continue
		}
		if p := r.heapSurvey.place(stack); test(p) && !slices.ContainsFunc(p.names, r.known.Observes) {
			bytes += float64(stack.Allocated - stack.AllocatedEarlier)
		}
	}
	return bytes
}

// workOnPath climbs from the site's function through its callers, to the first under which enough is
// allocated. Each counts only when called as it was, since a getter has other callers that are never idle.
// What the fix itself no longer allocates is left out.
func (l *Site) workOnPath(after *Run) (Work, bool) {
	if l == nil || l.function == "" {
		return Work{}, false
	}
	before := l.Run
	var chain []string
	if way := slices.Concat(l.heap, l.goroutines).where(func(t *track) bool { return t.passes(l.function) }); len(way) > 0 {
		top := way.largest()
		for _, i := range top.own[slices.IndexFunc(top.own, func(i int) bool { return kin(scope(top.names[i]), l.function) }):] {
			chain = append(chain, scope(top.names[i]))
		}
	}
	leaked := before.paths(l.heap, after)
	for i, function := range chain {
		under := func(r, other *Run, leaks bool) float64 {
			return r.allocatedIn(func(p *place) bool {
				return p.runs(function) && (i == len(chain)-1 || !after.has(chain[i+1], before) || p.runs(chain[i+1])) && leaked[r.pathOf(p, other)] == leaks
			})
		}
		was, is := under(before, after, false), under(after, before, false)
		if still := under(after, before, true); still >= unseenGains*after.Period || was < workSamples*before.Period && before.Build.ID == after.Build.ID {
			was, is = was+under(before, after, true), is+still
		}
		if work, ok := sampledWork(before, after, was, is); ok && after.has(function, before) {
			work.By, work.Function = result.ByCallPath, function
			return work, true
		}
	}
	return Work{}, false
}

// runs reports whether any frame is of a function or its kin, middleware too.
func (p *place) runs(function string) bool {
	return slices.ContainsFunc(p.names, func(name string) bool { return packageOf(name) == packageOf(function) && kin(scope(name), function) })
}

func sampledWork(before, after *Run, was, is float64) (Work, bool) {
	if was < workSamples*max(before.Period, measure.DefaultPeriod) {
		return Work{}, false
	}
	half := func(r *Run) float64 { return r.heaps.x[len(r.heaps.x)-1] - r.heaps.x[(len(r.heaps.x)-1)/2] }
	pace := was / half(before) * half(after)
	return Work{Ratio: is / pace, Least: max(is-math.Sqrt(is*after.Period), 0) / pace}, true
}
