package check

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// checkRelease reports a resource that has a release, and that some path leaves without it.
func (c *checker) checkRelease(s site) *Leak {
	call, isCall := s.Instruction.(*ssa.Call)
	if !isCall {
		return c.follow(s, s.Instruction.(ssa.Value))
	}
	if c.needsNoRelease(call, s.resource) {
		return nil
	}
	return c.follow(s, code.Result(call, 0))
}

// follow judges a resource, which is nil if it is dropped at once. The tentative ways to lose it are
// tried only where the established one finds nothing.
func (c *checker) follow(s site, resource ssa.Value) *Leak {
	f := c.newFlow(s)
	if resource != nil {
		f.spread(resource)
	}
	settings := f.settings(s)
	if settings.harmless || f.isPartOfOneOf(c.sites) {
		return nil
	}
	j := judge{flow: f, site: s, releasing: f.releasingFunctions(), handedOver: map[keeping]bool{}, entered: map[*ssa.Function]bool{}}
	j.signals = j.endSignals()
	leak := j.firstLoss()
	if leak == nil {
		if leak = j.tentativeLoss(); leak == nil {
			return nil
		}
		leak.Warning = true
	}
	switch {
	case settings.sometimes != "":
		leak.Problem += "; " + settings.sometimes + " is only sometimes set"
		leak.Warning = true
	case settings.bounded:
		leak.Problem += "; its connections stay until their idle timeout"
		leak.Warning = true
	}
	return leak
}

// firstLoss follows the resource up through the callers that it is returned to, and returns the
// shortest chain on which one of them loses it. An error comes before any warning.
func (j judge) firstLoss() *Leak {
	var first *Leak
	var callers []ssa.Instruction
	j.climb(func(calls []ssa.Instruction) bool {
		fate := j.fateAfter(calls[0])
		if fate.lost == "" {
			return fate.returned
		}
		leak := j.lossAt(fate.lost, calls...)
		if first == nil || first.Warning && !leak.Warning || first.Warning == leak.Warning && len(leak.Chain) < len(first.Chain) {
			first = leak
		}
		if n := len(calls); n > 1 && !slices.Contains(callers, calls[n-2]) {
			callers = append(callers, calls[n-2])
		}
		return fate.returned
	})
	if first != nil {
		first.Callers = callers
	}
	return first
}

func (j judge) tentativeLoss() *Leak {
	if len(j.releases) == 0 && !j.site.resource.Lazy && j.isPartOfOneOf(j.once) {
		return j.lossAt("what it is meant for is built only once", j.site.Instruction)
	}
	var leak *Leak
	failing := map[*ssa.Function]bool{}
	j.climb(func(calls []ssa.Instruction) bool {
		fate := j.fateOnError(calls[0], len(calls) > 1 && failing[calls[1].Parent()])
		failing[calls[0].Parent()] = failing[calls[0].Parent()] || fate.returned
		after := j.fateAfter(calls[0])
		if store := slices.IndexFunc(after.settledBy, j.isOverwritten); store >= 0 {
			fate.lost = "replaces the last one with no release" + j.lineOf(after.settledBy[store])
		}
		if leak == nil && fate.lost != "" {
			leak = j.lossAt(fate.lost, calls...)
		}
		return leak == nil && after.returned
	})
	return leak
}

// climb visits the site, and then the repeating callers of each function for which visit gives true.
// It is given the calls from that caller down to the site.
func (j judge) climb(visit func(calls []ssa.Instruction) bool) {
	seen := map[ssa.Instruction]bool{}
	for queue := [][]ssa.Instruction{{j.site.Instruction}}; len(queue) > 0; queue = queue[1:] {
		if !visit(queue[0]) {
			continue
		}
		for _, call := range j.Callers(queue[0][0].Parent()) {
			if !seen[call] && j.repeats.Repeats(call) {
				seen[call] = true
				queue = append(queue, append([]ssa.Instruction{call}, queue[0]...))
			}
		}
	}
}

func (j judge) lossAt(how string, calls ...ssa.Instruction) *Leak {
	return j.leakAt(j.site, j.site.resource.What+" is made on a path that repeats, and "+how, calls...)
}

// released is the word for what should be done with the resource.
func (j judge) released() string {
	if j.site.resource.Check == catalog.CheckCancel {
		return "cancelled"
	}
	return "released"
}

// isPartOfOneOf reports whether the resource is handed to another of its kind, as a batch processor is
// to a provider. That one is judged for both.
func (f *flow) isPartOfOneOf(sites []site) bool {
	return f.of.resource.Check == catalog.CheckRelease && slices.ContainsFunc(sites, func(other site) bool {
		call, ok := other.Instruction.(*ssa.Call)
		return ok && other.Instruction != f.of.Instruction && other.entry == f.of.entry && f.passesHolder(call)
	})
}

func (f *flow) passesHolder(site ssa.CallInstruction) bool {
	return f.holders[site.Common().Value] || slices.ContainsFunc(site.Common().Args, func(v ssa.Value) bool { return f.holders[v] })
}

// releasingFunctions returns the functions that release the resource on some path, themselves or
// through what they call.
func (f *flow) releasingFunctions() map[*ssa.Function]bool {
	releasing := map[*ssa.Function]bool{}
	var mark func(*ssa.Function)
	mark = func(fn *ssa.Function) {
		if releasing[fn] {
			return
		}
		releasing[fn] = true
		for _, call := range f.given[fn] {
			mark(call.Parent())
		}
		if fn.Parent() != nil && len(f.given[fn]) == 0 {
			mark(fn.Parent()) // A library was given the closure.
		}
	}
	for _, release := range f.releases {
		mark(release.Parent())
	}
	return releasing
}
