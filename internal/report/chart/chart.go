// Package chart works out what the charts of a diagnosis draw: the ledger over time, and the stacks as trees.
package chart

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/report/words"
	"github.com/caulk-dev/caulk/internal/result"
)

const (
	// leastCall is the share of a tree below which a call is a pixel or two wide, and is left out.
	leastCall = 0.001
	// leastGoroutines is too few to draw a tree of.
	leastGoroutines = 20
)

// Detail returns what an answer's charts need. The timeline is of the judged run, and the trees of the closer look.
func Detail(a *diagnose.Answer) *result.Detail {
	d := &result.Detail{Timeline: cmp.Or(timeline(a.Run, a.Forecast), timeline(a.Look, nil)), Sites: map[string]*result.Series{}}
	culprits := map[string]bool{}
	for _, f := range a.Findings {
		if s := f.Site; s != nil && s.Culprit != nil {
			name := catalog.Normalize(s.Culprit.Function)
			culprits[name] = culprits[name] || f.Role == result.Cause
			if series := words.Series(s.Run, "heap allocated in this function", result.UnitBytes, s.Allocations()); series != nil {
				d.Sites[s.Culprit.Function] = series
			}
		}
	}
	for _, unit := range []result.Unit{result.UnitBytes, result.UnitCount} {
		tree := result.Tree{Unit: unit, Root: &result.Call{}}
		tree.Growth = a.Look.EachStack(unit == result.UnitCount, func(functions []string, own []int, gained float64) {
			if gained = math.Round(gained); gained > 0 {
				add(tree.Root, functions, own, gained, culprits)
			} else {
				tree.Lost -= gained
			}
		})
		if tree.Root.Value >= leastGoroutines {
			prune(tree.Root, leastCall*tree.Root.Value)
			d.Trees = append(d.Trees, tree)
		}
	}
	return d
}

func add(c *result.Call, functions []string, own []int, value float64, culprits map[string]bool) {
	c.Value += value
	for i, name := range slices.Backward(functions) {
		if name == "runtime.goexit" {
			continue
		}
		at := slices.IndexFunc(c.Callees, func(callee *result.Call) bool { return callee.Function == name })
		if at < 0 {
			at = len(c.Callees)
			c.Callees = append(c.Callees, &result.Call{Function: name, Own: slices.Contains(own, i), Culprit: culprits[name]})
		}
		c = c.Callees[at]
		c.Value += value
	}
}

func prune(c *result.Call, least float64) {
	c.Callees = slices.DeleteFunc(c.Callees, func(callee *result.Call) bool { return callee.Value < least })
	slices.SortStableFunc(c.Callees, func(a, b *result.Call) int { return cmp.Compare(b.Value, a.Value) })
	for _, callee := range c.Callees {
		prune(callee, least)
	}
}
