package attribute

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

const (
	// sureSamples is the fewest samples on which an attribution is stated without "likely".
	sureSamples = 8
	// maxCallers keeps the chain short. The entry point is always kept.
	maxCallers = 6
)

// culprit finds the line to change: where a stuck goroutine is blocked; else the call that
// acquires the resource; else the user's deepest frame.
func (r *Run) culprit(l *Site) *result.Culprit {
	if l.function == "" {
		return r.busiestAcquirer(l.Entry)
	}
	inFunction := func(t *track) bool { return t.growth() > 0 && t.passes(l.function) }
	if blocked := l.goroutines.where(inFunction); len(blocked) > 0 && l.Entry.Kind == catalog.StuckGoroutine {
		culprit := r.atLine(blocked, l.function)
		// A goroutine's stack starts at its go statement. The heap shows who got there.
		if made := r.atLine(r.heaps.where(inFunction), l.function); made != nil && len(culprit.Callers) == 0 {
			culprit.Callers = made.Callers
		}
		return culprit
	}
	made := l.heap.where(inFunction)
	if len(made) == 0 {
		made = r.heaps.where(inFunction)
	}
	if growing := made.where(func(t *track) bool { return !t.filled() }); growing.growth() >= siteFloor {
		made = growing
	}
	culprit := cmp.Or(
		r.atLine(made.where(func(t *track) bool { return t.sign == l.Entry }), l.function),
		r.atLine(made.where(func(t *track) bool { frame, _ := t.acquirer(l.Entry); return frame >= 0 }), l.function),
		r.atLine(made, l.function),
		r.atLine(l.goroutines.where(inFunction), l.function),
		r.atLine(l.heap.where(func(t *track) bool { return t.passes(l.function) }), l.function),
	)
	if culprit != nil {
		culprit.Likely = l.Spread || made.sum((*track).gained) < sureSamples && made.growth() < sureSamples*measure.DefaultPeriod
		culprit.Allocator = l.Entry.Kind == catalog.UnboundedGrowth ||
			l.Entry.Kind == catalog.MetricCardinality && !slices.ContainsFunc(made, func(t *track) bool { return t.sign == l.Entry })
	}
	return culprit
}

// growingShare is how much of a helper's late growth must come by way of one caller for that to be named.
const growingShare = 0.8

// blameCaller moves a leak from a helper that several functions use to the one whose memory grows.
func (r *Run) blameCaller(l *Site) {
	callerOf := func(p *place) string {
		if p.site != l.function {
			return ""
		}
		return p.caller()
	}
	callers := groupBy(l.heap, func(t *track) string { return callerOf(t.place) })
	late := func(c group[string]) float64 { return c.sum((*track).lateGrowth) }
	if len(callers) == 0 || l.Entry.Kind != catalog.UnboundedGrowth || l.Spread {
		return
	}
	top := slices.MaxFunc(callers, func(a, b group[string]) int { return cmp.Compare(late(a), late(b)) })
	if late(top) < growingShare*l.heap.where(func(t *track) bool { return t.site == l.function }).sum((*track).lateGrowth) {
		return
	}
	var others float64
	for _, stack := range r.Lifetime.Stacks {
		if stack.Allocated > 0 && slices.ContainsFunc(stack.Frames, func(f evidence.Frame) bool { return r.heapSurvey.symbol(f.Function).name == l.function }) {
			if caller := callerOf(r.heapSurvey.place(stack)); caller != "" && caller != top.key {
				others += float64(stack.Allocated)
			}
		}
	}
	others = max(others, r.heaps.where(func(t *track) bool { c := callerOf(t.place); return c != "" && c != top.key }).sum((*track).now))
	if others >= siteFloor {
		l.heap = l.heap.where(func(t *track) bool { c := callerOf(t.place); return c == "" || c == top.key })
		l.function = top.key
	}
}

// blameConsumer puts growth down to a queue that backs up, if the user's code is working on one of its
// items in every goroutine profile. A consumer that keeps up is seldom seen at all.
func (r *Run) blameConsumer(l *Site) {
	for _, entry := range r.known.Entries() {
		if len(r.dumps.x) < trend.MinPoints || len(entry.Signs.Consumer) == 0 || !slices.Contains(entry.Includes, l.Entry.Kind) {
			continue
		}
		busy := r.dumps.where(func(t *track) bool { return len(t.own) > 0 && t.under(entry.Signs.Consumer) })
		for _, handler := range groupBy(busy, func(t *track) string { return scope(t.names[t.own[len(t.own)-1]]) }) {
			if slices.Min(r.dumps.population(handler.tracks).Size.Y) > 0 {
				l.Entry, l.Culprit = entry, r.atLine(handler.tracks, handler.key)
				return
			}
		}
	}
}

// deepFrames is deeper than code goes without recursion, and within what a goroutine profile keeps.
const deepFrames = 64

// DeepestGoroutines guesses whose stacks are large: those of the user's function that recurses in
// most of the goroutines that are deep. A profile does not give the size of a stack.
func (r *Run) DeepestGoroutines() *result.Culprit {
	deep := r.dumps.fromNothing().where(func(t *track) bool { return len(t.frames) >= deepFrames })
	sites := groupBy(deep, func(t *track) string { return t.mostFrequent() })
	if len(sites) == 0 {
		return nil
	}
	culprit := r.atLine(sites[0].tracks, sites[0].key)
	culprit.Likely = true
	return culprit
}

// atLine returns the line of a function through which most of the tracks' growth passes.
func (r *Run) atLine(ts tracks, function string) *result.Culprit {
	frame := func(t *track) int {
		return t.own[slices.IndexFunc(t.own, func(i int) bool { return kin(scope(t.names[i]), function) })]
	}
	lines := groupBy(ts, func(t *track) evidence.Frame { return t.frames[frame(t)] })
	if len(lines) == 0 {
		return nil
	}
	// Of the stacks through that line, one that has callers tells most.
	top := lines[0].largest()
	for _, t := range ts {
		if len(top.own) == 1 && len(t.own) > 1 && declared(t.names[t.own[len(t.own)-1]]) != declared(function) {
			return r.chain(top.frames[frame(top)], t.place, frame(t))
		}
	}
	return r.chain(top.frames[frame(top)], top.place, frame(top))
}

// chain names a culprit, with the user's frames that lie above frame in a place as its callers.
func (r *Run) chain(culprit evidence.Frame, p *place, frame int) *result.Culprit {
	c := &result.Culprit{Frame: r.code.Relative(culprit)}
	previous := declared(culprit.Function)
	for _, i := range p.own {
		if function := declared(p.names[i]); i > frame && function != previous {
			c.Callers, previous = append(c.Callers, r.code.Relative(p.frames[i])), function
		}
	}
	if len(c.Callers) > maxCallers {
		c.Callers = slices.Delete(c.Callers, maxCallers-1, len(c.Callers)-1)
	}
	return c
}

// busiestAcquirer guesses the culprit when no sample of the resource is in use: it is the function
// that has allocated by far the most in acquiring it.
func (r *Run) busiestAcquirer(entry *catalog.Entry) *result.Culprit {
	const dominantShare = 0.75
	type caller struct {
		place     *place
		frame     int
		allocated int64
	}
	callers := map[string]*caller{}
	var busiest *caller
	var total int64
	for _, stack := range r.Lifetime.Stacks {
		if stack.Allocated == 0 || len(entry.Signs.Acquire) == 0 {
			continue
		}
		p := r.heapSurvey.place(stack)
		frame, direct := p.acquirer(entry)
		if !direct {
			continue
		}
		c := callers[p.names[frame]]
		if c == nil {
			c = &caller{place: p, frame: frame}
			callers[p.names[frame]] = c
		}
		c.allocated, total = c.allocated+stack.Allocated, total+stack.Allocated
		if busiest == nil || c.allocated > busiest.allocated {
			busiest = c
		}
	}
	if busiest == nil || float64(busiest.allocated) < dominantShare*float64(total) {
		return nil
	}
	culprit := r.chain(busiest.place.frames[busiest.frame], busiest.place, busiest.frame)
	culprit.Likely = true
	return culprit
}
