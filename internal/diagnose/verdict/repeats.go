package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// Repeats claims growth where a climb comes back after each restart, though no run proves it alone.
const Repeats RuleID = "repeats"

const (
	// Where no kill shows that a climb matters, it must come leastRepeats times, and repeatedTimes as
	// often as not. The rising side of a daily cycle comes as often as not.
	leastRepeats, repeatedTimes = 3, 2
	// leastClimb is what such a run must gain, as a share of where it began, if its pod was replaced.
	leastClimb = 0.5
)

// repeats makes its claim in the run that shows the climb best. Earlier builds are added one by one,
// since a leak that each rollout resets shows in no build alone.
func repeats(r *Run) *Claim {
	if !r.Climbs() {
		return nil
	}
	for builds := range r.Peers[len(r.Peers)-1].BuildsAgo + 1 {
		climbs := r.Peers.Where(func(other *Run) bool { return other.BuildsAgo <= builds }).sawtooth()
		if len(climbs) == 0 {
			continue
		}
		if r != slices.MaxFunc(climbs, showsBetter) {
			return nil
		}
		c := Claim{Kind: Grows, Where: result.Unknown, Figure: r.Main(), Rate: r.Main().Slope}
		if r.growth != nil {
			c = *r.growth
		} else if r.Heap().Len() >= trend.MinPoints {
			c.Where = result.GoHeap
		}
		c.Rule = Repeats
		return &c
	}
	return nil
}

func showsBetter(a, b *Run) int {
	rank := func(r *Run) (rank int) {
		for _, better := range []bool{r.growth != nil && r.growth.Kind == Grows, r.growth != nil, r.Running && r.Mature(), r.Setup.Killed} {
			if rank *= 2; better {
				rank++
			}
		}
		return rank
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a.Snapshots), len(b.Snapshots)))
}

// Climbs reports whether memory rose all through a run, even if too roughly to call a leak by itself.
// A warm-up is over early and a spike comes late, so neither is half-way up at half-time.
func (r *Run) Climbs() bool {
	main := r.Main()
	if r.growth != nil || main.Rising() {
		return true
	}
	if main.Shape != trend.Unsettled || main.Growth() < max(measure.AreaFloor, measure.VagueShare*main.First()) {
		return false
	}
	halfWay := (main.Median() - main.First()) / main.Growth()
	return halfWay > 0.3 && halfWay < 0.7
}

// sawtooth returns the climbs that together show what none of them does alone.
func (runs Runs) sawtooth() Runs {
	judged := runs.Where((*Run).Followed)
	climbs := judged.Where((*Run).Climbs)
	if len(climbs) < 2 || climbs[0].outlived() {
		return nil
	}
	killed := func(r *Run) bool { return r.Setup.Killed }
	fatal := climbs.Where(killed)
	if 2*len(fatal) >= len(judged.Where(killed)) && (len(fatal) > 1 || len(fatal) == 1 && fatal[0].growth != nil) {
		return climbs
	}
	// Young runs often hide a slow climb, so the mature ones get a say by themselves.
	for _, some := range []Runs{judged.Where((*Run).Mature), judged} {
		if some.mostlyClimb() {
			return some.Where((*Run).Climbs)
		}
	}
	return nil
}

// mostlyClimb reports whether most runs climb, one after another. Replicas that run at the same time
// count once, since they share the hour of the day, and a level one may be a standby.
func (runs Runs) mostlyClimb() bool {
	climbs := runs.Where((*Run).Climbs)
	level := runs.Where(func(r *Run) bool { return !r.Climbs() && !slices.ContainsFunc(climbs, r.overlaps) })
	telling := climbs.Where(func(r *Run) bool {
		figure := r.Main()
		if r.growth != nil {
			figure = r.growth.Figure
		}
		// The working set may be page cache, and a job's memory may rightly grow until it is done.
		return figure.Quantity != measure.TotalMemory && !r.isJob() &&
			(r.Restarted || figure.Rising() && (r.Mature() || figure.Growth() >= leastClimb*figure.First()))
	})
	return telling.successive() >= leastRepeats && climbs.successive() > repeatedTimes*level.successive()
}

// Where returns the runs that pass a test.
func (runs Runs) Where(test func(*Run) bool) Runs {
	return slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return !test(r) })
}

func (r *Run) overlaps(other *Run) bool { return r.Overlaps(other.Lineage) }

// successive counts the runs that came one after another.
func (runs Runs) successive() int {
	var counted Runs
	for _, r := range runs {
		if !slices.ContainsFunc(counted, r.overlaps) {
			counted = append(counted, r)
		}
	}
	return len(counted)
}

func (r *Run) isJob() bool {
	c := r.Setup.Container
	return c != nil && (strings.HasPrefix(c.Workload, "job/") || strings.HasPrefix(c.Workload, "cronjob/"))
}
