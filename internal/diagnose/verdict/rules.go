// Package verdict holds every rule by which a diagnosis is decided. A rule only returns values: a claim
// about one run, or a doubt against a claim. [Resolve] alone turns them into a verdict.
package verdict

import (
	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// claimRules each return a claim about a run, or nil. Of two claims of one kind, the earlier rule's is told.
var claimRules = []func(*Run) *Claim{
	sitesGrow, entriesAccrue, anonymousGrows, repeats, // growth.go, holders.go, repeats.go
	areaGrows, areaIsLarge, // outside.go
	outOfMemory, killedAtStart, // endings.go
	nearLimit, gcIsOff, provenStuck, stepped, // risk.go
	unreaped,                                         // endings.go
	level,                                            // level.go
	largeSites, largeRows, largeGauge, unlikeSibling, // large.go
	largeHolder, // holders.go
	unsettled,
}

// doubtRules each return doubts against a claim. A rule may rely on the doubts of those before it.
var doubtRules = []func(*Case, *Claim) []Doubt{
	starting, mayDrain, followsLoad, cycleOrWarmUp, // growth.go
	usualLevel, outlived, replaced, located, // runs.go
	stillMoving, blind, couldHide, // level.go
	neverFell, newborn, // spare.go
	entriesMayAccrue,                                // holders.go
	notCurrent, otherRun, earlierPace, otherProcess, // runs.go
	cleared, // large.go
}

// A RuleID names a rule. It is what the JSON's decided_by holds.
type RuleID string

// A Kind says what is claimed.
type Kind uint8

// The kinds, in the order in which they are told where they come to the same verdict.
const (
	// Grows is growth in the Go heap, in goroutines, or in memory that may be either.
	Grows Kind = iota
	// Outside is memory outside the Go heap that grows or is far too large.
	Outside
	// AtRisk is a danger that stands even if memory is level.
	AtRisk
	// Large is what stands out without being seen to grow.
	Large
	// Unsettled is a run that shows neither growth nor a level.
	Unsettled
	Level
)

// A Claim is what one rule sees in one run.
type Claim struct {
	Rule  RuleID
	Kind  Kind
	Run   *Run
	Where result.Where
	// Figure is what it rests on, and Rate how fast the memory named by Where grows, or zero.
	Figure measure.Trend
	Rate   trend.Interval
	// Sites and Areas hold the memory.
	Sites []*attribute.Site
	Areas []*measure.Area
}

// Withdrawn is the cap of a doubt that leaves nothing of a claim.
const Withdrawn result.Verdict = ""

// A Doubt keeps a claim from making a stronger verdict than Caps.
type Doubt struct {
	Rule    RuleID
	Against *Claim
	Caps    result.Verdict

	// What raised it, as far as that applies: a figure, another run, a known cause, or so many bytes.
	Figure measure.Trend
	Other  *Run
	Entry  *catalog.Entry
	Bytes  float64
	// Watch is how long a window would lift it, on the run's axis, or 0 if that is unknown.
	Watch float64
}

// A Run is one run of a program, among the others.
type Run struct {
	*attribute.Run
	// Peers are all the runs of the program, this one too, the latest first.
	Peers Runs
	// Sibling is the latest run of a healthy replica, or nil.
	Sibling *attribute.Run

	// growth is what it claims of growth by itself, or nil.
	growth *Claim
	// moving is what has not settled beside the main figure.
	moving []Doubt
}

// Runs are of one program.
type Runs []*Run

// A Case is the runs, and all that the rules say of them.
type Case struct {
	Programs []Runs
	// Tolerate is the slowest leak that must be ruled out, in bytes an hour, or 0.
	Tolerate float64
	Claims   []*Claim
	Doubts   []Doubt

	against map[*Claim][]Doubt
}

// Argue applies every rule to the runs of some programs.
func Argue(programs [][]*attribute.Run, sibling *attribute.Run, tolerate float64) *Case {
	c := &Case{Tolerate: tolerate, against: map[*Claim][]Doubt{}}
	for _, program := range programs {
		runs := make(Runs, len(program))
		for i, attributed := range program {
			r := &Run{Run: attributed, Peers: runs, Sibling: sibling}
			runs[i], r.growth, r.moving = r, r.ownGrowth(), r.findMoving()
		}
		c.Programs = append(c.Programs, runs)
		for _, r := range runs {
			for _, rule := range claimRules {
				if claim := rule(r); claim != nil {
					claim.Run, c.Claims = r, append(c.Claims, claim)
				}
			}
		}
	}
	for _, rule := range doubtRules {
		for _, claim := range c.Claims {
			for _, doubt := range rule(c, claim) {
				doubt.Against = claim
				c.Doubts, c.against[claim] = append(c.Doubts, doubt), append(c.against[claim], doubt)
			}
		}
	}
	return c
}

// Against returns the doubts against a claim.
func (c *Case) Against(claim *Claim) []Doubt { return c.against[claim] }

// Of returns a run's first claim of a kind, or nil.
func (c *Case) Of(r *Run, kind Kind) *Claim {
	for _, claim := range c.Claims {
		if claim.Run == r && claim.Kind == kind {
			return claim
		}
	}
	return nil
}

// doubt returns one doubt if a condition holds, and otherwise none.
func doubt(holds bool, d Doubt) []Doubt {
	if !holds {
		return nil
	}
	return []Doubt{d}
}
