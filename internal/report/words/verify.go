package words

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// A prover words one proof.
type prover struct {
	*diagnose.Proof
	before, after teller
}

// Verification words a proof. The targets name each side's program on a command line, where they are known.
func Verification(proof *diagnose.Proof, beforeTarget, afterTarget string) *result.Verification {
	p := prover{proof, teller{proof.Before, beforeTarget}, teller{proof.After, afterTarget}}
	v := &result.Verification{
		Schema: result.Schema, Result: proof.Outcome, Summary: p.summary(), Before: p.side(p.before), After: p.side(p.after),
		Findings: []result.Check{}, Caveats: p.caveats(), Next: append([]result.Step{}, p.next()...),
	}
	for _, c := range proof.Checks {
		v.Findings = append(v.Findings, p.check(c))
	}
	for _, w := range p.before.warnings() {
		v.Warnings = append(v.Warnings, "before: "+w)
	}
	for _, w := range p.after.warnings() {
		v.Warnings = append(v.Warnings, "after: "+w)
	}
	return v
}

func (p prover) side(t teller) result.Side {
	figure := p.Before.Claim.Figure
	if !p.Before.Grows() {
		figure = p.After.Claim.Figure
	}
	unit, q := result.UnitBytes, figure.Quantity
	if q.Counts() {
		unit = result.UnitCount
	}
	return result.Side{
		Verdict: t.Verdict, Summary: t.summary(), Image: t.Run.Build.Image, Window: t.window(),
		Series: Series(t.Run.Run, label(t.Run.Run, q), unit, t.Run.Trend(q).Series),
	}
}

// deciding returns the first check that has the proof's outcome.
func (p prover) deciding() verdict.Check {
	return p.Checks[slices.IndexFunc(p.Checks, func(c verdict.Check) bool { return verdict.Outcome([]verdict.Check{c}) == p.Outcome })]
}

func (p prover) summary() string {
	if len(p.Checks) == 0 {
		return "The first run shows no leak, so there is no fix to prove. " + p.before.summary()
	}
	c := p.deciding()
	was, is := p.pace(p.Before, c.Before, c.Unit), p.pace(p.After, c.After, c.Unit)
	change := when(was != "" && is != "", fmt.Sprintf(": it was %s, and is now %s", was, is))
	switch which := cmp.Or(when(len(p.Checks) > 1, "A leak"), "The leak"); {
	case c.Status == result.New:
		return "The second run has a leak that the first lacks" + when(is != "", ", of "+is) + "."
	case c.Run == p.After.Run && c.Run != p.Before.Run:
		return "The second run has a leak" + when(is != "", ", of "+is) + ". The first does not show it, but cannot rule it out."
	case c.Faster:
		return which + " is faster" + change + "."
	case c.Status == result.StillThere:
		return which + " is still there" + change + "."
	case c.Status == result.Slower:
		return which + " goes on, but more slowly for the same work" + change + "."
	case c.Status == result.NotShown:
		return which + " no longer shows, but " + p.lack(c) + "."
	case len(p.Checks) > 1:
		return fmt.Sprintf("All %d leaks are gone. The largest was %s, and is now %s.", len(p.Checks), was, is)
	}
	return "The leak is gone" + change + "."
}

func (p prover) lack(c verdict.Check) string {
	r := p.After.Run
	switch c.Lack {
	case verdict.NoWork:
		return "nothing says whether the second run did any work"
	case verdict.TooIdle:
		return "the second run did " + cmp.Or(when(c.Work.Ratio == 0, "none"), "only "+units.Percent(c.Work.Ratio)) + " of the work that leaked, and an idle program leaks nothing"
	case verdict.TooShort:
		return "it could hide in the " + duration(r.Span()) + " of the second run"
	case verdict.Untolerated:
		return "a leak of " + units.Bytes(p.After.Options.Tolerate) + " an hour could hide in the " + duration(r.Span()) + " of the second run"
	case verdict.StillSick:
		return cmp.Or(when(r.Setup.Killed, "the second run was OOM-killed"), "in the second run, "+sketch(r))
	}
	return cmp.Or(when(!r.Followed(), "the second run has too few snapshots to show growth"), when(!r.Timed || !c.Run.Timed, "the files hold no times to compare rates by"),
		"the second run has no figures of what grew")
}

// pace words a rate, or a bound on it. It is "" if there is none.
func (p prover) pace(a *diagnose.Answer, paces map[attribute.Unit]attribute.Pace, unit attribute.Unit) string {
	pace, known := paces[unit]
	hour, timed := a.Run.Hourly(pace.Interval)
	write := [...]func(float64) string{
		attribute.Bytes:      units.Bytes,
		attribute.Goroutines: func(n float64) string { return units.Count(math.Ceil(n), "goroutine") },
		attribute.Series:     func(n float64) string { return units.Number(math.Ceil(n)) + " series" },
	}[unit]
	switch {
	case !known || !timed:
		return ""
	case !pace.Grows:
		return "under " + write(hour.High) + " an hour"
	case unit == attribute.Bytes:
		return withMargin(hour) + " an hour"
	}
	return fmt.Sprintf("%s (±%s) an hour", write(hour.Value), units.Number(math.Ceil(hour.Margin())))
}

func (p prover) check(c verdict.Check) result.Check {
	out := result.Check{Status: c.Status, Before: rates(p.Before, c.Before), After: rates(p.After, c.After)}
	switch {
	case c.Site != nil:
		f := p.before.finding(diagnose.Finding{Entry: c.Site.Entry, Site: c.Site})
		out.Kind, out.Title, out.Culprit = f.Kind, f.Title, f.Culprit
	case c.Figure >= measure.StackArea && c.Figure != measure.AnonymousMemory:
		out.Kind, out.Title = c.Run.AreaKind(c.Run.Memory.Area(c.Figure)), quantities[c.Figure].subject+" grows"
	default:
		out.Kind, out.Title = catalog.UnboundedGrowth, quantities[c.Figure].subject+" grows"
	}
	was, is := p.pace(p.Before, c.Before, c.Unit), p.pace(p.After, c.After, c.Unit)
	out.Evidence = lines(when(was+is != "", cmp.Or(was, "unknown")+" → "+cmp.Or(is, "unknown")))
	if w := c.Work; w.By != "" {
		out.Work = &result.Work{Ratio: math.Round(100*w.Ratio) / 100, By: w.By, Name: w.Function}
		what := "the whole program worked"
		switch w.By {
		case result.ByCounter:
			out.Work.Name = cmp.Or(p.After.Options.Per, "reconciles")
			what = out.Work.Name + " went up"
		case result.ByCallPath:
			what = catalog.ShortName(w.Function) + " allocated"
		case result.ByProgram:
		}
		out.Evidence = append(out.Evidence, fmt.Sprintf("in the second run, %s at %.0f%% of the first's pace", what, 100*w.Ratio))
	}
	return out
}

func rates(a *diagnose.Answer, paces map[attribute.Unit]attribute.Pace) result.Rates {
	in := func(unit attribute.Unit) *result.Estimate {
		if pace, known := paces[unit]; known {
			return hourly(a.Run.Run, pace.Interval)
		}
		return nil
	}
	return result.Rates{BytesPerHour: in(attribute.Bytes), GoroutinesPerHour: in(attribute.Goroutines), SeriesPerHour: in(attribute.Series)}
}

func (p prover) caveats() []string {
	if p.Outcome != result.Fixed && p.Outcome != result.Reduced {
		return nil
	}
	by := p.deciding().Work.By
	return lines(
		when(by == result.ByProgram, "Work was measured over the whole program, which may have been busy with something else. --per names a counter of the work that leaked."),
		when(by == "", "Nothing measures the work. Each side ran for more than a day, and is taken to have had the same load."),
		when(p.Outcome == result.Fixed && p.After.Verdict != result.NoLeak, "By itself, the second run is not cleared of other leaks. "+p.after.summary()))
}

func (p prover) next() []result.Step {
	if p.Outcome != result.Unproven {
		return nil
	}
	if len(p.Checks) == 0 {
		return []result.Step{p.record(p.before, "Record the build that leaks, under the load that makes it leak", "before", max(longerTimes*p.Before.Run.Span(), shortestWatch))}
	}
	c := p.deciding()
	seconds := max(watchMargin*c.Watch, min(c.Run.Span(), longestWatch))
	why := "Record the second run for " + duration(max(seconds, shortestWatch)) + ", under the load that the first had"
	if c.Lack == verdict.NoWork {
		why = "Name a counter of the program's work with --per, or record both runs with heap profiles"
	}
	if p.After.Evidence.History != nil {
		return []result.Step{{Why: "Run this again once the latest image has run for " + duration(max(seconds, measure.MatureSpan))}}
	}
	return []result.Step{p.record(p.after, why, "after", seconds)}
}

func (p prover) record(t teller, why, folder string, seconds float64) result.Step {
	target := cmp.Or(t.target, t.workload())
	return result.Step{Why: why + when(target == "", " (put in the program's pprof address)"), Command: recordCommand(cmp.Or(target, usualTarget), folder+"-2", seconds)}
}
