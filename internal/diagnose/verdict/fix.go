package verdict

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/result"
)

// A Leak is one thing that grows: a site, or else a whole figure.
type Leak struct {
	Run    *Run
	Site   *attribute.Site
	Figure measure.Quantity
}

// A Lack says why a leak that no longer shows is not proved gone.
type Lack uint8

// The lacks.
const (
	// NoFigure: the second run does not follow what grew.
	NoFigure Lack = iota + 1
	// NoWork: nothing tells how busy the runs were. TooIdle: the second did too little.
	NoWork
	TooIdle
	// TooShort: the leak could hide in it. Untolerated: so could one as fast as the user tolerates.
	TooShort
	Untolerated
	// StillSick: its memory grows all the same, or it was killed.
	StillSick
)

// A Check is what became of one leak.
type Check struct {
	Leak
	Status result.Status
	// Faster marks a leak that is still there, and clearly faster.
	Faster bool
	// Before and After are its paces, and Unit the most exact that both have.
	Before, After map[attribute.Unit]attribute.Pace
	Unit          attribute.Unit
	Work          attribute.Work
	// Lack is set where it is not shown, and Watch is then how long a run would show it, or 0.
	Lack  Lack
	Watch float64
}

const (
	// goneShare is how much of what would have leaked may still hide in a run that proves a fix.
	goneShare = 0.5
	// clearly is the factor by which one pace must lie beyond the interval of another.
	clearly = 1.25
	// busyShare is the least share of the earlier pace of work that is not just a program's idling.
	busyShare = 0.25
)

// leaks returns what a decision says grows.
func (d Decision) leaks() []Leak {
	c := d.Claim
	if !c.IsGrowth() || d.Doubt != nil {
		return nil
	}
	var leaks []Leak
	for _, site := range c.Sites {
		leaks = append(leaks, Leak{c.Run, site, c.Figure.Quantity})
	}
	for _, area := range c.Run.GrowingAreas() {
		if slices.Contains(c.Areas, area) || len(c.Sites) > 0 && c.Run.AreaRole(area, true) == result.Risk {
			leaks = append(leaks, Leak{Run: c.Run, Figure: area.Quantity})
		}
	}
	if len(leaks) == 0 {
		leaks = []Leak{{Run: c.Run, Figure: c.Figure.Quantity}}
	}
	return leaks
}

func (l Leak) paces(in *Run) map[attribute.Unit]attribute.Pace {
	if l.Site != nil {
		return l.Site.Paces(in.Run)
	}
	paces := map[attribute.Unit]attribute.Pace{}
	if pace, ok := attribute.TrendPace(in.Trend(l.Figure)); ok {
		paces[attribute.Bytes] = pace
	}
	return paces
}

// same reports whether two leaks are one. Growth in a total may be that of anything.
func (l Leak) same(other Leak) bool {
	if l.Site != nil && other.Site != nil {
		return l.Site.Same(other.Site)
	}
	vague := func(l Leak) bool {
		return l.Site == nil && (l.Figure < measure.StackArea || l.Figure == measure.AnonymousMemory || l.Figure == measure.Remainder)
	}
	return vague(l) || vague(other) || l.Site == other.Site && l.Figure == other.Figure
}

// Checks says what became of each leak of one decision in another, and which are new. Tolerate is the
// slowest leak that must be ruled out, in bytes an hour, or 0.
func Checks(before, after Decision, tolerate float64) []Check {
	var checks []Check
	old, now := before.leaks(), after.leaks()
	for _, leak := range old {
		c := newCheck(leak, leak.paces(leak.Run), leak.paces(after.Claim.Run), leak.Run, after.Claim.Run)
		if i := slices.IndexFunc(now, leak.same); i >= 0 {
			for unit, pace := range now[i].paces(now[i].Run) {
				if !c.After[unit].Grows {
					c.After[unit] = pace
				}
			}
			c.compare()
		} else if c.pick(); c.After[c.Unit].Grows {
			c.compare()
		} else {
			c.prove(after, tolerate)
		}
		checks = append(checks, c)
	}
	for _, leak := range now {
		if slices.ContainsFunc(old, func(earlier Leak) bool { return earlier.same(leak) }) {
			continue
		}
		// It may have been there all along, too small or too briefly seen to be told of.
		c := newCheck(leak, leak.paces(before.Claim.Run), leak.paces(leak.Run), before.Claim.Run, leak.Run)
		if c.Status = result.StillThere; c.pick() && c.After[c.Unit].Value > clearly*c.Before[c.Unit].High {
			c.Status = result.New
		}
		checks = append(checks, c)
	}
	return checks
}

func newCheck(leak Leak, was, is map[attribute.Unit]attribute.Pace, before, after *Run) Check {
	c := Check{Leak: leak, Before: was, After: is}
	if site := leak.Site; leak.Run == before {
		c.Work = attribute.CompareWork(before.Run, after.Run, site)
	}
	// Days of service on each side have the same load, as far as anything can tell.
	if c.Work.By == "" && before.Mature() && after.Mature() {
		c.Work.Ratio, c.Work.Least = 1, 1
	}
	return c
}

// pick chooses the most exact unit that both sides have, and reports whether there is one.
func (c *Check) pick() bool {
	for _, unit := range []attribute.Unit{attribute.Series, attribute.Goroutines, attribute.Bytes} {
		_, before := c.Before[unit]
		if _, after := c.After[unit]; before && after {
			c.Unit = unit
			return true
		}
	}
	return false
}

// compare sets the status of a leak that goes on.
func (c *Check) compare() {
	if c.Status = result.StillThere; !c.pick() {
		return
	}
	was, is := c.Before[c.Unit], c.After[c.Unit]
	if clearly*is.High < was.Low*c.Work.Least {
		c.Status = result.Slower
	}
	c.Faster = is.Low > clearly*clearly*was.High*max(c.Work.Ratio, 1)
}

// prove sets the status of a leak that no longer shows.
func (c *Check) prove(after Decision, tolerate float64) {
	r, known := after.Claim.Run, c.pick()
	hides := c.After[c.Unit].High / (goneShare * c.Before[c.Unit].Value * c.Work.Least)
	whole, _ := attribute.TrendPace(r.Main())
	perHour, timed := r.Hourly(whole.Interval)
	switch {
	case !known || !timed || !c.Run.Timed:
		c.Lack = NoFigure
	case c.Work == (attribute.Work{}):
		c.Lack = NoWork
	case c.Work.Ratio < busyShare:
		c.Lack = TooIdle
	case hides > 1:
		c.Lack, c.Watch = TooShort, hides*r.Span()
	case r.Setup.Killed || after.Claim.IsGrowth() && after.Doubt != nil || r.Main().Moving() && whole.Low > goneShare*c.Before[attribute.Bytes].Value && len(after.leaks()) == 0:
		c.Lack = StillSick
	case tolerate > 0 && perHour.High > tolerate:
		c.Lack, c.Watch = Untolerated, perHour.High/tolerate*r.Span()
	}
	if c.Status = result.Gone; c.Lack != 0 {
		c.Status = result.NotShown
	}
}

// Outcome is the worst that any check shows. Without one there was no leak to fix.
func Outcome(checks []Check) result.Outcome {
	order := []result.Outcome{result.Regressed, result.NotFixed, result.Reduced, result.Unproven, result.Fixed}
	var outcomes []result.Outcome
	for _, c := range checks {
		outcome := map[result.Status]result.Outcome{
			result.New: result.Regressed, result.StillThere: result.NotFixed, result.Slower: result.Reduced,
			result.NotShown: result.Unproven, result.Gone: result.Fixed,
		}[c.Status]
		if c.Faster {
			outcome = result.Regressed
		}
		outcomes = append(outcomes, outcome)
	}
	if len(outcomes) == 0 {
		return result.Unproven
	}
	return slices.MinFunc(outcomes, func(a, b result.Outcome) int { return cmp.Compare(slices.Index(order, a), slices.Index(order, b)) })
}
