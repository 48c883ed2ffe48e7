package attribute

import (
	"math"
	"slices"
)

// home returns the leak that most of the tracks are most closely tied to, if there is one.
func (g *grouping) home(ts tracks) *Site {
	size := func(t *track) float64 { return math.Abs(t.growth()) + 1 }
	var best *Site
	var closest float64
	for _, l := range g.leaks {
		var tied, closeness float64
		for _, t := range ts {
			if tie := l.tie(t); tie != untied {
				tied, closeness = tied+size(t), closeness+float64(tie)*size(t)
			}
		}
		if tied >= majority*ts.sum(size) && closeness > closest {
			best, closest = l, closeness
		}
	}
	return best
}

// A tie says how closely a stack is tied to a leak.
type tie int

const (
	untied tie = iota
	// draggedAlong is memory that such a leak is known to keep alive.
	draggedAlong
	// included is a sign of a cause that is part of the leak's.
	included
	// calledByIt is made under the leak's function.
	calledByIt
	// sameCause is a sign of the leak's cause.
	sameCause
	// sameFunction is made in the leak's function.
	sameFunction
)

func (l *Site) tie(t *track) tie {
	switch {
	case kin(t.site, l.function):
		return sameFunction
	case t.sign == l.Entry:
		return sameCause
	case l.function != "" && t.passes(l.function) && !isEntryPoint(t.place, l.function):
		return calledByIt
	case t.sign != nil && slices.Contains(l.Entry.Includes, t.sign.Kind):
		return included
	case l.explains(t), len(l.goroutines)+len(l.Entry.Signs.Goroutine) > 0 && t.inRuntime():
		return draggedAlong
	}
	return untied
}

// explains reports whether a stack is a sign of the leak's cause or of a part of it, or is related to it.
func (l *Site) explains(t *track) bool {
	return t.sign == l.Entry || t.sign != nil && slices.Contains(l.Entry.Includes, t.sign.Kind) ||
		slices.ContainsFunc(t.library(), l.Entry.Signs.Related.Match)
}

// isEntryPoint reports whether a function is the user's outermost in a stack of several of theirs,
// as Reconcile is. Everything is called by it, so being called by it ties nothing to it.
func isEntryPoint(p *place, function string) bool {
	return len(p.own) > 2 && kin(scope(p.names[p.own[len(p.own)-1]]), function)
}
