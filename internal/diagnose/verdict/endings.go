package verdict

import (
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
)

// The rules that claim a danger from how the program, or its children, ended.
const (
	OutOfMemory   RuleID = "out-of-memory"
	KilledAtStart RuleID = "killed-at-start"
	Unreaped      RuleID = "unreaped"
)

const (
	// startUpKill is the longest that a large cluster takes to list. A leak that fills a container
	// sooner is too fast for its program ever to have been of use.
	startUpKill = 2 * time.Minute
	// A parent that waits may have a zombie or two at any instant, and never fewZombies for long.
	// manyZombies are suspect whatever memory does.
	fewZombies, manyZombies = 3, 100
)

// outOfMemory claims that the runtime was refused memory. The allocation that failed is the cause only
// if it is large: otherwise it is merely the one that came last.
func outOfMemory(r *Run) *Claim {
	if len(r.Source.Crashes) == 0 {
		return nil
	}
	c := &Claim{Rule: OutOfMemory, Kind: AtRisk, Where: result.Unknown, Figure: r.Main()}
	for _, sites := range slices.Backward([][]*attribute.Site{r.Refused(), r.Large(), r.RowSites()}) {
		if len(sites) > 0 {
			c.Sites, c.Where = sites, r.siteClaim(OutOfMemory, AtRisk, sites).Where
		}
	}
	return c
}

// DiedAtStart reports whether the container's last kill came too soon for a leak, and no snapshot shows that
// it has got further since.
func (r *Run) DiedAtStart() bool {
	c := r.Setup.Container
	uptime, _ := r.Uptime()
	return c != nil && c.KilledAfter > 0 && c.KilledAfter <= startUpKill && max(uptime, r.Span()) <= 2*startUpKill.Seconds()
}

func killedAtStart(r *Run) *Claim {
	c := nearLimit(r)
	if c == nil || !r.DiedAtStart() {
		return nil
	}
	c.Rule = KilledAtStart
	return c
}

// Zombies counts the children that were never waited for, in the last two snapshots if there are several.
// One that was listed only once, as in a pasted text, counts as it stands.
func (r *Run) Zombies() float64 {
	count, _ := r.Last().Figures.Get(evidence.Zombies)
	if n := len(r.Snapshots); n > 1 && r.Snapshots[n-2].Figures.Has(evidence.ProcessStart) {
		before, _ := r.Snapshots[n-2].Figures.Get(evidence.Zombies)
		if before < fewZombies {
			return 0
		}
	}
	if count < fewZombies {
		return 0
	}
	return count
}

// unreaped claims that zombies are the trouble: there are many or ever more, or nothing else is known.
func unreaped(r *Run) *Claim {
	count := r.Figure(evidence.Zombies)
	piling := r.FitCount(count, fewZombies).Rising()
	if r.Zombies() == 0 || r.Zombies() < manyZombies && !piling && (r.Followed() || r.Profiled()) {
		return nil
	}
	return &Claim{Rule: Unreaped, Kind: AtRisk, Where: result.Unknown, Figure: r.Main()}
}
