package measure

import (
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Lineage is where a run stands among the others of its program.
type Lineage struct {
	// From and To are the times of its first and last snapshots, or zero.
	From, To time.Time
	// Running says that it reaches the end of the evidence, and Restarted that another run followed in its pod.
	Running, Restarted bool
	// BuildsAgo is 0 for the latest build, 1 for the one before, and so on.
	BuildsAgo int
	// appeared says that it began within a history, and so was new then.
	appeared bool
}

// lateScrape is how old the last sample of a running container may be.
const lateScrape = 10 * time.Minute

// Overlaps reports whether the middle of either run lies within the other.
func (l Lineage) Overlaps(other Lineage) bool {
	within := func(a, b Lineage) bool {
		middle := a.From.Add(a.To.Sub(a.From) / 2)
		return !a.From.IsZero() && !middle.Before(b.From) && !middle.After(b.To)
	}
	return within(l, other) || within(other, l)
}

// byProgram parts lifetimes that were recorded from different targets or binaries. The program that
// was seen last comes first.
func byProgram(lifetimes []*evidence.Lifetime) [][]*evidence.Lifetime {
	var programs [][]*evidence.Lifetime
	for _, life := range slices.Backward(lifetimes) {
		i := slices.IndexFunc(programs, func(p []*evidence.Lifetime) bool {
			return agree(p[0].Target, life.Target) && agree(p[0].Build.Binary, life.Build.Binary)
		})
		if i < 0 {
			i, programs = len(programs), append(programs, nil)
		}
		programs[i] = append(programs[i], life)
	}
	for _, p := range programs {
		slices.Reverse(p)
	}
	return programs
}

// lineages places lifetimes, which are oldest first. They are of a history unless that is nil.
func lineages(lifetimes []*evidence.Lifetime, history *evidence.History) []Lineage {
	places := make([]Lineage, len(lifetimes))
	var end time.Time
	for i, life := range lifetimes {
		places[i].From, places[i].To = life.Snapshots[0].Time, life.Snapshots[len(life.Snapshots)-1].Time
		if places[i].To.After(end) {
			end = places[i].To
		}
	}
	slack := lateScrape
	if history != nil {
		end, slack = history.End, max(history.Step, lateScrape)
	}
	next := map[string]*Lineage{}
	for i, life := range slices.Backward(lifetimes) {
		l, later := &places[i], next[life.Pod]
		l.Restarted = later != nil && (life.Pod != "" || !l.Overlaps(*later))
		l.Running = !l.Restarted && (l.To.IsZero() || end.Sub(l.To) < slack || history == nil && i == len(lifetimes)-1)
		l.appeared = history != nil && l.From.Sub(places[0].From) > history.Step
		next[life.Pod] = l
	}
	return places
}

func (p Program) numberBuilds() {
	var builds []evidence.Build
	for _, r := range p {
		r.BuildsAgo = slices.IndexFunc(builds, func(b evidence.Build) bool { return agree(b.ID, r.Build.ID) && agree(b.Image, r.Build.Image) })
		if r.BuildsAgo < 0 {
			r.BuildsAgo, builds = len(builds), append(builds, r.Build)
		}
		if b := &builds[r.BuildsAgo]; b.Image == "" {
			b.Image = r.Build.Image
		}
	}
}

// agree reports whether two names are equal, or one is unknown.
func agree(a, b string) bool { return a == "" || b == "" || a == b }
