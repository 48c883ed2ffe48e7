package verdict

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/result"
)

// The rules that claim that something is suspect for its size, and the one that doubts them.
const (
	LargeSite     RuleID = "large-site"
	LargeRow      RuleID = "large-row"
	LargeGauge    RuleID = "large-gauge"
	UnlikeSibling RuleID = "unlike-sibling"
	Cleared       RuleID = "cleared"
)

// siteClaim returns nil if there are no sites.
func (r *Run) siteClaim(rule RuleID, kind Kind, sites []*attribute.Site) *Claim {
	if len(sites) == 0 {
		return nil
	}
	c := &Claim{Rule: rule, Kind: kind, Where: result.GoHeap, Figure: r.Main(), Sites: sites}
	if sites[0].OfGoroutines() {
		c.Where = result.GoStacks
	}
	return c
}

func largeSites(r *Run) *Claim {
	if r.Heap().Shape.Settled() && r.movingArea() != nil { // what grows is not in the heap
		return nil
	}
	return r.siteClaim(LargeSite, Large, r.Large())
}

func largeRows(r *Run) *Claim { return r.siteClaim(LargeRow, Large, r.RowSites()) }

func largeGauge(r *Run) *Claim { return r.siteClaim(LargeGauge, Large, r.LargeGauges()) }

func unlikeSibling(r *Run) *Claim {
	if r.Sibling == nil {
		return nil
	}
	return r.siteClaim(UnlikeSibling, Large, r.Unlike(r.Sibling))
}

// cleared withdraws what is merely large where it was watched and cleared: in its own run, in one that
// came after it, or for days.
func cleared(in *Case, c *Claim) []Doubt {
	return doubt(c.Kind == Large && slices.ContainsFunc(c.Run.Peers, func(r *Run) bool {
		return (r == c.Run || r.Mature() || c.Run.Restarted) && in.isCleared(r)
	}), Doubt{Rule: Cleared, Caps: Withdrawn})
}
