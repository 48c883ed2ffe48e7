package verdict

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
)

// The rules that claim a danger, whether or not memory is level.
const (
	NearLimit   RuleID = "near-limit"
	Killed      RuleID = "killed"
	GCOff       RuleID = "gc-off"
	ProvenStuck RuleID = "proven-stuck"
	Steps       RuleID = "steps"
)

// provenGoroutines is the fewest goroutines that the runtime must have proved stuck for that to be
// suspect. Fewer are still a fault, and are reported as a risk.
const provenGoroutines = 10

// nearLimit claims that memory is near its limit, or has met it. The cause is what fills the memory: a
// site, else a spike or a cache, else the limit itself.
func nearLimit(r *Run) *Claim {
	used := measure.Held(r.Memory.Now)
	c := &Claim{Rule: NearLimit, Kind: AtRisk, Where: result.Unknown, Figure: r.Main()}
	if !r.Setup.Pressed(used) {
		if c.Rule = Killed; r.Setup.Kills == 0 {
			return nil
		}
	}
	if heap, _ := r.Memory.Now.Sum(ledger.LiveHeap, ledger.Garbage); heap >= used/2 && heap > 0 {
		c.Where = result.GoHeap
	}
	if c.Sites = r.Large(); len(c.Sites) == 0 {
		c.Sites = r.RowSites()
	}
	if len(c.Sites) == 0 {
		c.Sites = slices.DeleteFunc(r.Moved(), func(s *attribute.Site) bool { return s.Entry.Kind == catalog.UnboundedGrowth })
	}
	return c
}

// gcIsOff claims that nothing bounds the garbage. The collections that sampling forces hide its growth.
func gcIsOff(r *Run) *Claim {
	if !r.Setup.GCOff || r.Setup.GoLimit > 0 {
		return nil
	}
	return &Claim{Rule: GCOff, Kind: AtRisk, Where: result.GoHeap, Figure: r.Main()}
}

func provenStuck(r *Run) *Claim {
	if sites := r.Proven(); len(sites) > 0 && sites[0].Goroutines >= provenGoroutines {
		return r.siteClaim(ProvenStuck, AtRisk, sites)
	}
	return nil
}

func stepped(r *Run) *Claim {
	c := r.siteClaim(Steps, AtRisk, r.Stepped())
	if c != nil {
		c.Where = result.GoHeap
	}
	return c
}
