package words

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// caveats say what the evidence cannot rule out.
func (t teller) caveats() []string {
	return lines(slices.Concat(
		[]string{t.plateau(), t.sampledOnly(), t.hidden(), t.sampling()},
		t.ledgerCaveats(), t.tableCaveats(),
		[]string{t.builds(), t.runs(), t.processes(), t.history()},
	)...)
}

// plateau says why growth may yet level off, unless a kill has shown that it does not.
func (t teller) plateau() string {
	r := t.Run
	if t.Verdict != result.Leak || t.kills() > 0 || len(t.Claim.Sites) == 0 {
		return ""
	}
	for _, site := range t.Claim.Sites {
		if idle := site.Entry.IdleTimeout; r.Timed && r.Span() < idle.Seconds() && site.Count.Len() > 0 {
			return fmt.Sprintf("Idle connections close after %s, so %s is too short to rule out that they level off.", units.Duration(idle), duration(r.Span()))
		}
	}
	switch first := t.Claim.Sites[0]; {
	case r.Live.Eases:
		return "The growth is slower in the second half of the window, so it may yet level off."
	case r.Accrues(first.Count):
		age, _ := r.Uptime()
		return when(r.Timed, "The look is short, but the count is exact and never fell, and its pace over the process's "+duration(age)+" accounts for its size.")
	case r.Timed && r.Span() < verdict.PlateauWindow && first.Count.Len() == 0:
		return duration(r.Span()) + " is too short to rule out a plateau later, as of a cache that is still filling."
	}
	return ""
}

func (t teller) sampledOnly() string {
	switch r := t.Run; {
	case t.Verdict == result.Leak && r.Live.Shape == trend.Short && r.HeapFollowed() && len(t.Claim.Sites) > 0 && t.Claim.Sites[0].Count.Len() == 0:
		return "This rests on sampled profiles alone. The program's /metrics would check it against the exact live heap."
	case t.Verdict == result.NoLeak && r.Memory.Now.Scope == ledger.Known && t.Claim.Figure.Quantity == measure.SampledHeap:
		return "Only the Go heap was measured. If the container grows all the same, add its /metrics or its memory.stat."
	}
	return ""
}

// hidden says what could hide in a program that is cleared.
func (t teller) hidden() string {
	main := t.Claim.Figure
	switch hour := hourly(t.Run.Run, trend.Interval{Value: main.Hidden}); {
	case t.Verdict != result.NoLeak:
		return ""
	case t.offset():
		return "One site grows as fast as others shrink. That is usual where objects are replaced, but it would also hide a leak until the others are empty, so look again later."
	case hour != nil:
		return fmt.Sprintf("A leak slower than %s an hour could hide in %s.", units.Bytes(hour.Value), duration(t.Run.Span()))
	}
	return fmt.Sprintf("A leak of less than %s over these snapshots could hide in them.", units.Bytes(main.Hidden*main.Span()))
}

func (t teller) sampling() string {
	switch r := t.Look; {
	case r.Unsampled():
		return "The heap profiles hold next to nothing, so sampling is off: runtime.MemProfileRate is 0, or GODEBUG has memprofilerate=0."
	case r.Coarse():
		return fmt.Sprintf("runtime.MemProfileRate is %s, against the usual %s, so only a very large site shows in the profiles.",
			units.Bytes(r.Period), units.Bytes(measure.DefaultPeriod))
	}
	return ""
}

func (t teller) ledgerCaveats() []string {
	m := t.Run.Memory
	others := "The cgroup holds " + units.Number(float64(m.Neighbours)) + " other processes too"
	if m.Neighbours == 1 {
		others = "The cgroup holds one other process too"
	}
	live, absent := t.Run.Live.Last(), t.Run.Absent()
	return []string{
		when(m.Shared, others+", so the ledger is of this process alone, with no limit or forecast."),
		when(!m.Shared && m.Neighbours > 0, others+"; memory that is not this process's counts as native."),
		when(absent > 0, fmt.Sprintf("Only %s of the %s live heap can be resident. The rest has not been written to yet, or is swapped out.",
			units.Bytes(live-absent), units.Bytes(live))),
		when(m.Now.Overrun > 0, fmt.Sprintf("The figures contradict each other: the parts exceed the stated total by %s. They may be of different moments or containers.",
			units.Bytes(m.Now.Overrun))),
	}
}

func (t teller) tableCaveats() []string {
	tables := t.Look.Tables
	var caveats []string
	for _, limit := range tables.Limits {
		caveats = append(caveats, [...]string{
			measure.OfDurations:   "A table is of a CPU or blocking profile, which says nothing about memory.",
			measure.OfAllocations: "A table is of all that was ever allocated, most of which has been freed; it cannot show what is in use.",
			measure.LikelyOfAllocations: "A table has no Type line, and at " + units.Bytes(tables.Unused) +
				" is more likely of all that was ever allocated than of a heap, so it was not used. If it is inuse_space, add that line.",
			measure.PerhapsOfAllocations: "The table has no Type line and is very large. If it is alloc_space, it says nothing of what is in use.",
			measure.Untyped:              "The table has no Type line; its bytes are taken to be in use, which is pprof's default.",
			measure.OfCounts:             "A table has counts and not bytes, so it does not say how much memory that is.",
			measure.Summed:               "A profile is an export of a period, which may add up many moments and pods, so only its shares were used.",
			measure.Filtered:             "The table is filtered, so its rows cover only part of the heap.",
			measure.Unordered:            "The tables are of " + units.Count(float64(tables.Heaps), "profile") + ", of different pods or moments. Only the largest was used.",
			measure.Ordered:              "A table does not say whether it is of the same process as the others; that is taken for granted.",
		}[limit])
	}
	return caveats
}

// builds says which build the verdict is about, where there are several.
func (t teller) builds() string {
	r, latest := t.Run, t.Run.Peers[0]
	switch {
	case r.BuildsAgo > 0 && r.Build.Image != "":
		return fmt.Sprintf("This rests on image %s. The latest%s has not run for long enough to show that it differs.",
			r.Build.Image, when(latest.Build.Image != "", ", "+latest.Build.Image+","))
	case r.BuildsAgo > 0:
		return "This is about an earlier build: the latest has not been seen for long enough to show that it differs."
	}
	if earlier := t.earlierLeak(); earlier != nil {
		return fmt.Sprintf("In an earlier build, %s %s.", lowerFirst(subject(earlier.Figure)), went(earlier.Figure))
	}
	return ""
}

// earlierLeak returns the growth of a build before the judged one that a later build does not share, or nil.
func (t teller) earlierLeak() *verdict.Claim {
	for _, d := range t.Case.Doubts {
		if d.Rule == verdict.Replaced && d.Against.Run.BuildsAgo > t.Run.BuildsAgo && t.Case.Alone(d.Against) == result.Leak {
			return d.Against
		}
	}
	return nil
}

// runs says what the other runs of the build show, where the summary does not.
func (t teller) runs() string {
	r := t.Run
	others := r.Peers.Where(func(other *verdict.Run) bool {
		return other != r && other.Source == r.Source && other.BuildsAgo == r.BuildsAgo && !other.Mature()
	})
	if len(others) == 0 || r.Source != t.Evidence || t.Grows() && r.Tally().Climbs > 1 {
		return ""
	}
	other := others[max(slices.IndexFunc(others, (*verdict.Run).Followed), 0)]
	return fmt.Sprintf("Each of %d runs was judged apart. In %s, %s.", len(others)+1, cmp.Or(when(other == r.Peers[0], "the latest"), t.name(other)), sketch(other))
}

// sketch says in a few words what a run shows.
func sketch(r *verdict.Run) string {
	switch main := r.Main(); {
	case main.Shape == trend.Short:
		return "there are too few snapshots to judge"
	case r.Settled() && !r.Climbs():
		return lowerFirst(subject(main)) + " stays at about " + units.Bytes(main.Last()) + when(r.Timed, " for "+duration(r.Span()))
	default:
		return lowerFirst(subject(main)) + " " + went(main) + when(r.Timed, " in "+duration(r.Span()))
	}
}

// processes says which process the verdict is about, where the evidence is of several.
func (t teller) processes() string {
	for _, program := range t.Case.Programs {
		if program[0] != t.Run.Peers[0] {
			return fmt.Sprintf("The evidence is of %d different processes, and this is about the worst%s. In another, %s.", len(t.Case.Programs),
				when(t.Run.Target+t.Run.Build.Binary != "", ", "+cmp.Or(t.Run.Target, t.Run.Build.Binary)), sketch(program[0]))
		}
	}
	return ""
}

// history says how a history and a closer look bear on each other.
func (t teller) history() string {
	r, look := t.Run, t.Look
	borrowed := slices.ContainsFunc(t.Findings, func(f diagnose.Finding) bool {
		return f.Role == result.Cause && f.Site != nil && f.Site.Run == look.Run && f.Site.Basis != attribute.Grew
	})
	switch past := r.Peers.Where(func(other *verdict.Run) bool { return other.Source != t.Evidence }); {
	case t.historyIsEmpty():
		return when(t.summary() != noHistory, noHistory)
	case len(past) == 0:
	case r == look && r.Source == t.Evidence:
		return "In the history, " + sketch(past[0]) + "."
	case r == look:
	case t.Grows() && !look.To.IsZero() && !slices.ContainsFunc(past, func(other *verdict.Run) bool {
		return other.BuildsAgo == r.BuildsAgo && !other.From.After(look.To)
	}):
		return "The closer look is older than any run of this build in the history, so what it shows may not be this growth."
	case t.Grows() && borrowed:
		return "The history shows the growth. The cause is what is largest in the profiles, which do not show it growing."
	case t.Grows() && look.Followed() && !look.Climbs():
		return "No steady growth shows in the closer look, which is too little to overrule the history."
	case t.Verdict == result.NoLeak && look.Climbs():
		return fmt.Sprintf("What rose in the closer look has not lasted in %s of history.", duration(r.Span()))
	}
	return ""
}
