package verdict

import "github.com/caulk-dev/caulk/internal/result"

// The rules that rest on the holders of a copied heap.
const (
	// EntriesAccrue claims an old leak in a short look: exact counts of entries show what samples cannot.
	EntriesAccrue RuleID = "entries-accrue"
	LargeHolder   RuleID = "large-holder"
	// EntriesMayAccrue doubts health while a collection gains as a leak would, but may also lose.
	EntriesMayAccrue RuleID = "entries-may-accrue"
)

func entriesAccrue(r *Run) *Claim {
	proven, _ := r.Accruing()
	if len(proven) == 0 {
		return nil
	}
	c := &Claim{Rule: EntriesAccrue, Kind: Grows, Where: result.GoHeap, Figure: r.Heap(), Sites: proven}
	for _, site := range proven {
		c.Rate = c.Rate.Plus(site.Slope)
	}
	return c
}

func largeHolder(r *Run) *Claim {
	suspect, _ := r.StandingHolders()
	return r.siteClaim(LargeHolder, Large, suspect)
}

func entriesMayAccrue(_ *Case, c *Claim) []Doubt {
	_, open := c.Run.Accruing()
	return doubt(c.Kind == Level && len(open) > 0, Doubt{Rule: EntriesMayAccrue, Caps: result.Inconclusive})
}
