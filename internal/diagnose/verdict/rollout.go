package verdict

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/result"
)

// Rollout names the image that brought a claim's growth: the first that has it from its start, after one
// that ran for long enough to have shown it, and did not. It is nil if there is none.
func (c *Claim) Rollout() *result.Rollout {
	// Profiles name no image, and may be of any time.
	build := func(ago int) Runs {
		return c.Run.Peers.Where(func(r *Run) bool { return r.BuildsAgo == ago && r.Build.Image != "" })
	}
	figure := func(r *Run) measure.Trend { return r.Trend(c.Figure.Quantity) }
	pace := c.Figure.Slope.Value
	keepsUp := func(r *Run) bool { return r.Climbs() && figure(r).Slope.Value >= pace/4 }
	first := c.Run.BuildsAgo
	for slices.ContainsFunc(build(first+1), keepsUp) {
		first++
	}
	culprit, before := build(first), build(first+1)
	if len(culprit) == 0 {
		return nil
	}
	start := slices.MinFunc(culprit, func(a, b *Run) int { return a.From.Compare(b.From) })
	fromStart := func(r *Run) bool {
		t := figure(r)
		return keepsUp(r) && r.From.Sub(start.From).Seconds() < measure.MatureSpan && t.Median()-t.First() >= t.Growth()/4
	}
	wasLevel := func(r *Run) bool {
		return r.Mature() && figure(r).Shape.Settled() && figure(r).Hidden < pace/2 && r.From.Before(start.From)
	}
	if !slices.ContainsFunc(culprit, fromStart) || !slices.ContainsFunc(before, wasLevel) {
		return nil
	}
	return &result.Rollout{Image: start.Build.Image, PreviousImage: before[0].Build.Image, At: cmp.Or(start.Started, start.From)}
}

// A Tally counts what the runs beside a growing one show.
type Tally struct {
	// Climbs is how many of the Judged climb, and Kills how many of those ended in an OOM kill.
	Judged, Climbs, Kills int
	// Level counts the replicas that have been level for days. They are not among the Judged.
	Level int
}

// Tally counts the runs from the same source, back to the last build that did not climb.
func (r *Run) Tally() Tally {
	runs := r.Peers.Where(func(other *Run) bool { return other.Source == r.Source })
	builds := r.BuildsAgo
	for slices.ContainsFunc(runs, func(other *Run) bool { return other.BuildsAgo == builds+1 && other.Climbs() }) {
		builds++
	}
	var t Tally
	for _, other := range runs {
		switch {
		case other.BuildsAgo > builds:
		case other.Climbs():
			if t.Judged, t.Climbs = t.Judged+1, t.Climbs+1; other.Setup.Killed {
				t.Kills++
			}
		case other.Running && other.Mature() && other.Settled():
			t.Level++
		case other.Followed():
			t.Judged++
		}
	}
	return t
}
