package verdict

import (
	"math"
	"time"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// The rules that every run meets one of.
const (
	IsLevel     RuleID = "level"
	IsUnsettled RuleID = "unsettled"
)

// The rules that doubt a level because something still moves.
const (
	Creeps        RuleID = "creeps"
	SiteReplaces  RuleID = "site-replaces"
	SiteOnlyGrew  RuleID = "site-only-grew"
	CauseOnlyGrew RuleID = "cause-only-grew"
	BetweenSteps  RuleID = "between-steps"
	FigureMoves   RuleID = "figure-moves"
	Dashboard     RuleID = "dashboard-grows"
)

// The rules that doubt a level because the evidence could not have shown a leak.
const (
	CoarseSamples RuleID = "coarse-samples"
	Idle          RuleID = "idle"
	AgeUnknown    RuleID = "age-unknown"
	CouldHide     RuleID = "could-hide"
	NotRuledOut   RuleID = "not-ruled-out"
)

const (
	// largeShare is the part of the live heap that a hidden leak must not have been able to build.
	largeShare = 0.5
	// harmlessBytes is too little to matter, whatever part of a small process it is.
	harmlessBytes = 16 * units.MiB
	// pauseAges is how many times its age a process must be watched for a doubling to be overdue.
	pauseAges = 1.5
	// creepBytes is the least creep outside the heap. Pages are touched one by one for long after a start.
	creepBytes = 1 * units.MiB
)

func level(r *Run) *Claim {
	if main := r.Main(); main.Shape.Settled() {
		return &Claim{Rule: IsLevel, Kind: Level, Where: result.Nowhere, Figure: main}
	}
	return nil
}

func unsettled(r *Run) *Claim {
	if main := r.Main(); !main.Shape.Settled() {
		return &Claim{Rule: IsUnsettled, Kind: Unsettled, Where: result.Unknown, Figure: main}
	}
	return nil
}

// findMoving lists what, beside the main figure, has not settled.
func (r *Run) findMoving() []Doubt {
	var found []Doubt
	add := func(holds bool, d Doubt) {
		d.Caps = result.Inconclusive
		found = append(found, doubt(holds, d)...)
	}
	if r.Live.Shape == trend.Short { // only the exact heap could clear such sites
		if growers := r.Growers(); len(growers) > 0 {
			add(growers[0].Basis == attribute.Replaces, Doubt{Rule: SiteReplaces})
			add(growers[0].Basis == attribute.OnlyGrew, Doubt{Rule: SiteOnlyGrew})
		}
	}
	cause := r.CreepingCause()
	add(cause != nil, Doubt{Rule: CauseOnlyGrew, Entry: cause})
	age, _ := r.Age()
	add(r.Paused() >= max(harmlessBytes, largeShare*r.Heap().Last()), Doubt{Rule: BetweenSteps, Bytes: r.Paused(), Watch: pauseAges * age})
	add(r.Files.Moving(), Doubt{Rule: FigureMoves, Figure: r.Files})
	add(r.Goroutines.Moving(), Doubt{Rule: FigureMoves, Figure: r.Goroutines})
	add(r.ObservedGrowth(), Doubt{Rule: Dashboard})
	if area := r.movingArea(); area != nil {
		add(true, Doubt{Rule: FigureMoves, Figure: area.Trend})
	}
	return found
}

// movingArea returns an area that has not settled and that the kernel may not reclaim, or nil.
func (r *Run) movingArea() *measure.Area {
	for _, a := range r.Memory.Areas {
		moving := a.Moving()
		if a.Quantity == measure.Remainder && r.Memory.Now.Scope == ledger.Process && !r.Mature() {
			// A steady rise that is too small to blame is still too large to clear.
			moving = moving || r.Fit(a.Quantity, a.Series, measure.AreaFloor).Rising()
		}
		if moving && a.Growth() >= measure.AreaFloor && (!a.Reclaimable || a.Vague()) && a.Quantity != measure.IdleHeap {
			return a
		}
	}
	return nil
}

// stillMoving doubts a level beside which something moves, or that itself rises in nearly every interval.
func stillMoving(in *Case, c *Claim) []Doubt {
	if c.Kind != Level {
		return nil
	}
	r := c.Run
	creep := func(holds bool, t measure.Trend) []Doubt {
		return doubt(holds && t.Creeps, Doubt{Rule: Creeps, Caps: result.Inconclusive, Figure: t})
	}
	// A creep that is slower than the user tolerates is ruled out as any other leak is.
	found := append(creep(in.Tolerate == 0, c.Figure), r.moving...)
	found = append(append(found, creep(true, r.Goroutines)...), creep(true, r.Files)...)
	for _, q := range []measure.Quantity{measure.NativeMemory, measure.Tmpfs} {
		found = append(found, creep(r.Trend(q).LateGrowth() >= creepBytes, r.Trend(q))...)
	}
	return found
}

// blind doubts a level in evidence that could not have seen a leak.
func blind(_ *Case, c *Claim) []Doubt {
	if r := c.Run; c.Kind == Level {
		return append(
			doubt(c.Figure.Quantity == measure.SampledHeap && r.Coarse(), Doubt{Rule: CoarseSamples, Caps: result.Inconclusive}),
			doubt(r.Work.Len() > 1 && r.Work.Last() > 0 && r.Work.Growth() == 0 && !r.Mature(), Doubt{Rule: Idle, Caps: result.Inconclusive})...)
	}
	return nil
}

// couldHide doubts a level in which a leak could hide that is faster than the user tolerates or, if they
// do not say, that could have built much of the heap since the process started.
func couldHide(in *Case, c *Claim) []Doubt {
	if c.Kind != Level {
		return nil
	}
	r, d := c.Run, Doubt{Rule: CouldHide, Caps: result.Inconclusive}
	age, known := r.Age()
	memory := c.Figure.Last()
	if held := r.Memory.Now.Unreclaimable(); c.Figure.Quantity == measure.TotalMemory && held > 0 {
		memory = min(memory, held)
	}
	excess := c.Figure.Hidden * age / max(harmlessBytes, largeShare*memory)
	switch {
	case in.Tolerate > 0 && r.Timed:
		d.Rule, excess = NotRuledOut, c.Figure.Hidden*time.Hour.Seconds()/in.Tolerate
	case in.Tolerate > 0:
		d.Rule, excess = NotRuledOut, math.Inf(1)
	case !known:
		d.Rule, excess = AgeUnknown, math.Inf(1)
	}
	if !math.IsInf(excess, 0) {
		d.Watch = excess * r.Span() // what a window can hide falls as its length rises
	}
	return doubt(excess > 1, d)
}
