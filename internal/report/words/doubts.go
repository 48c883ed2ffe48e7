package words

import (
	"cmp"
	"fmt"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// doubtedGrowth words growth that a doubt keeps from being a leak.
func (t teller) doubtedGrowth() string {
	r, figure := t.Run, t.Claim.Figure
	rose := subject(figure) + " " + went(figure) + when(r.Timed, " in "+duration(r.Span()))
	switch t.Doubt.Rule {
	case verdict.Starting:
		uptime, _ := r.Uptime()
		return sentences(t.growth(), fmt.Sprintf("But the process is only %s old, and every program grows as it starts.", duration(uptime)))
	case verdict.MayDrain:
		return sentences(t.growth(), "The libraries in use release this once it is idle, and the process is too young to show whether they do.")
	case verdict.FollowsLoad:
		return fmt.Sprintf("%s, while the load rose: %s, and they also end, so they are not stuck.", rose, crowd(r.Load()[0], "+"))
	case verdict.UsualLevel:
		return fmt.Sprintf("%s, but only to where it has been level for %s.", rose, duration(t.Doubt.Other.Span()))
	case verdict.Outlived:
		return rose + ", but later runs have not grown so far."
	}
	if r.Setup.Killed {
		return rose + ", and the container was OOM-killed. That has not come back so far."
	}
	return rose + ", which is too short to tell a leak from a warm-up or a daily cycle."
}

// levelDoubts returns those against the judged run's claim of a level, if it makes one.
func (t teller) levelDoubts() []verdict.Doubt { return t.Case.Against(t.Case.Of(t.Run, verdict.Level)) }

// open says why the judged run settles nothing.
func (t teller) open() string {
	r, main, readings := t.Run, t.Run.Main(), "snapshots"
	if main.Len() < len(r.Snapshots) { // as when several come between two collections
		readings = "readings of it"
	}
	switch {
	case r.ObservedGrowth() && main.Len() < trend.MinPoints:
		return t.observed() + " Nothing here says which part of memory that is."
	case r.Tables.Diff != nil && main.Len() < 2:
		return "A difference between two profiles cannot tell a leak from a swing."
	case len(r.Memory.Now.Parts)+r.Goroutines.Len()+len(r.Source.Pods) == 0 && cmp.Or(r.Tables.Heap, r.Tables.Goroutines) == nil && r.Last().Leaked == nil:
		return "Nothing here measures the memory that the program has in use."
	case len(r.Snapshots) == 1:
		return "One snapshot cannot show growth."
	case main.Len() == 2:
		return fmt.Sprintf("%s %s, but two %s cannot tell a leak from a swing.", subject(main), went(main), readings)
	case main.Shape == trend.Short && r.Goroutines.Shape.Settled():
		return "Goroutines are not piling up, but there is no history of the heap."
	case main.Shape == trend.Short:
		return "There are too few figures of memory to show growth."
	case main.Rising() && main.Quantity == measure.TotalMemory:
		return subject(main) + " grows" + rate(r.Run, main.Slope) + ", but nothing says which part of it does, and page cache can do that harmlessly."
	case main.Rising():
		return subject(main) + " " + went(main) + ", but nothing shows that this lasts."
	case main.Shape == trend.Slowing:
		return subject(main) + " still grows, but ever more slowly, as a cache that fills does."
	case !main.Shape.Settled() && main.Len() < 2*trend.MinPoints && main.Growth() > 0:
		return fmt.Sprintf("%s %s, but %d %s are too few to say whether that goes on.", subject(main), went(main), main.Len(), readings)
	case !main.Shape.Settled():
		return subject(main) + " rose late in the window; it is too soon to say whether that goes on."
	}
	if doubts := t.levelDoubts(); len(doubts) > 0 {
		return t.doubtedLevel(doubts[0])
	}
	return "It does not grow in this window."
}

func (t teller) doubtedLevel(d verdict.Doubt) string {
	r, main := t.Run, t.Run.Main()
	but := subject(main) + " is level, but "
	switch d.Rule {
	case verdict.Creeps:
		return subject(d.Figure) + " " + went(d.Figure) + steadiness(d.Figure.Series) + ". That is too little to call a leak, and too steady to clear."
	case verdict.NeverFell:
		return cmp.Or(when(r.Memory.Now.Scope == ledger.Process, "Resident memory"), "Memory") + " " + went(main) + " and never fell. That is too little to call a leak, and too steady to clear."
	case verdict.SiteReplaces:
		return but + "one site grows as fast as others shrink."
	case verdict.SiteOnlyGrew:
		return but + "some sites only ever grew, by too few samples to tell a leak from chance."
	case verdict.CauseOnlyGrew:
		return but + "the signs of " + string(d.Entry.Kind) + " only ever grew."
	case verdict.BetweenSteps:
		return but + units.Bytes(d.Bytes) + " of it grew " + inSteps + ", and a pause can last as long as the process has run."
	case verdict.FigureMoves:
		return but + t.moves(d.Figure) + "."
	case verdict.EntriesMayAccrue:
		return but + "a collection gains entries at the pace of an old leak."
	case verdict.Dashboard:
		return but + "the dashboard shows growth that these snapshots do not."
	case verdict.CoarseSamples:
		return fmt.Sprintf("The heap is sampled only once in %s, which is too coarse to show whether it grows.", units.Bytes(r.Period))
	case verdict.Idle:
		return but + "the program did none of its work in this window, and an idle program leaks nothing."
	case verdict.AgeUnknown:
		return "No growth shows, but the process's age is unknown, so a slow leak cannot be ruled out."
	case verdict.NotRuledOut:
		return fmt.Sprintf("No growth shows, but a leak of %s an hour is not ruled out%s.", units.Bytes(t.Options.Tolerate),
			cmp.Or(when(r.Timed, " in "+duration(r.Span())), ", since the files hold no times"))
	case verdict.NotCurrent:
		return "No growth shows while there is data" + when(r.Restarted || r.BuildsAgo > 0, ", but that is of an earlier run") + "."
	case verdict.OtherRun:
		return but + "in " + t.name(d.Other) + ", " + lowerFirst(subject(d.Figure)) + " " + went(d.Figure) + "."
	case verdict.EarlierPace:
		return but + "it is too soon to rule out a leak as fast as that of an earlier build."
	case verdict.OtherProcess:
		return but + "the evidence is of another process too, which is not cleared."
	}
	if uptime, ok := r.Uptime(); ok && r.Timed && uptime > 2*r.Span() {
		return fmt.Sprintf("No growth shows in %s, but the process is %s old: a leak too slow to show could have built most of its heap.", duration(r.Span()), duration(uptime))
	}
	return "No steady growth shows, but the window is too short, or memory too restless, to rule out a slow leak."
}

func (t teller) moves(figure measure.Trend) string {
	name := label(t.Run.Run, figure.Quantity)
	switch {
	case figure.Quantity.Counts():
		return name + " " + went(figure)
	case figure.Quantity == measure.Remainder:
		name = "memory outside it"
	}
	return fmt.Sprintf("%s rose by %s, and it is too soon to say whether that goes on", name, units.Bytes(figure.Growth()))
}

// name tells another run from the judged one.
func (t teller) name(other *verdict.Run) string {
	switch {
	case other == t.Run:
		return "this run"
	case other.Source != t.Run.Source && other.Source == t.Evidence:
		return "the closer look"
	case other.Pod != "" && other.Pod != t.Run.Pod:
		return "pod " + other.Pod
	case other.Running:
		return "another run"
	}
	return "an earlier run"
}
