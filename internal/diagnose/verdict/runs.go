package verdict

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// The rules by which other runs doubt sickness. Only a later build, or a longer view of the same
// process, withdraws a leak: whatever else is left of one still keeps the program from being cleared.
const (
	UsualLevel RuleID = "usual-level"
	Outlived   RuleID = "outlived"
	Replaced   RuleID = "replaced"
	Located    RuleID = "located"
)

// The rules by which other runs doubt health.
const (
	NotCurrent   RuleID = "not-current"
	OtherRun     RuleID = "other-run"
	EarlierPace  RuleID = "earlier-pace"
	OtherProcess RuleID = "other-process"
)

// usualTimes is how far above the peak of a healthy run another may be and still be ordinary.
const usualTimes = 1.1

// Settled reports whether memory is known to have stopped growing, and nothing else that a leak holds is
// known to grow.
func (r *Run) Settled() bool { return r.Main().Shape.Settled() && len(r.moving) == 0 }

// usualLevel doubts growth that has only come to where memory was level for days, as it does after a
// weekend, in a morning or at the end of a warm-up.
func usualLevel(_ *Case, c *Claim) []Doubt {
	r, figure := c.Run, c.Figure
	if !c.IsGrowth() || c.Rule == Repeats || r.Setup.Killed || !r.Timed || r.Span() >= measure.Week {
		return nil
	}
	for _, other := range r.Peers.Where((*Run).Mature) {
		level, d := other.Trend(figure.Quantity), Doubt{Rule: UsualLevel, Caps: result.Inconclusive, Other: other, Watch: measure.MatureSpan}
		switch longerView := other.Source != r.Source && other.Running; {
		case other == r:
		case r.Mature():
			end := figure.X[figure.Len()-1]
			lastDay := figure.Between(end-measure.Day, end).Median()
			if !c.lasts() && level.Shape.Settled() && lastDay <= usualTimes*level.Median() && figure.Slope.Value*figure.Span() < leastClimb*lastDay {
				return []Doubt{d}
			}
		case longerView && other.Settled() && r.Memory.InUse() <= usualTimes*other.Memory.Total.Max():
			if other.To.Sub(r.To).Seconds() > PlateauWindow {
				d.Caps = Withdrawn
			}
			return []Doubt{d}
		case !c.lasts() && level.Shape.Settled() && figure.Last() <= usualTimes*level.Max():
			return []Doubt{d}
		}
	}
	return nil
}

// outlived reports whether what happened in a run is over: every replica has been level for long
// enough since it ended.
func (r *Run) outlived() bool {
	running := r.Peers.Where(func(other *Run) bool { return other.Running })
	return slices.ContainsFunc(running, func(other *Run) bool {
		return r.Timed && other.To.Sub(r.To).Seconds() > max(measure.MatureSpan, r.Span()/2) && !r.To.IsZero()
	}) && !slices.ContainsFunc(running, func(other *Run) bool { return other.Climbs() || other.Mature() && !other.Settled() })
}

func outlived(_ *Case, c *Claim) []Doubt {
	if c.Kind > Large || c.Run.Running || !c.Run.outlived() {
		return nil
	}
	d := Doubt{Rule: Outlived, Caps: Withdrawn, Other: c.Run.Peers[0]}
	if c.IsGrowth() && c.Run.BuildsAgo == 0 {
		d.Caps = result.Inconclusive
	}
	return []Doubt{d}
}

// replaced withdraws the sickness of an earlier build, once a later one has shown that it differs.
func replaced(_ *Case, c *Claim) []Doubt {
	for ago := range c.Run.BuildsAgo {
		later := c.Run.Peers.Where(func(other *Run) bool { return other.BuildsAgo == ago })
		if c.IsGrowth() && !later.mayShare(c) || !c.IsGrowth() && c.Kind <= Large && slices.ContainsFunc(later, (*Run).Followed) {
			return []Doubt{{Rule: Replaced, Caps: Withdrawn, Other: later[0]}}
		}
	}
	return nil
}

// mayShare reports whether a build's runs may still have the growth of an earlier one: one of them keeps
// up with it, or all are too young to tell.
func (runs Runs) mayShare(earlier *Claim) bool {
	pace := earlier.Figure.Slope.Value
	var judged bool
	for _, r := range runs {
		t := r.Trend(earlier.Figure.Quantity)
		if t.Shape != trend.Short && t.Slope.Value >= pace/2 && (t.Hidden >= pace/2 || !t.Shape.Settled()) {
			return true
		}
		judged = judged || r.Mature() || t.Shape.Settled() && t.Hidden < pace/2
	}
	return !judged
}

// located withdraws growth in an unknown part of memory where a closer look says which it is.
func located(in *Case, c *Claim) []Doubt {
	if !c.IsGrowth() || c.Where != result.Unknown {
		return nil
	}
	for _, other := range in.Claims {
		if other.Kind == Outside && other.Where != result.Unknown && other.Run.Source != c.Run.Source && in.Verdict(other) == result.OutsideHeap {
			return []Doubt{{Rule: Located, Caps: Withdrawn, Other: other.Run}}
		}
	}
	return nil
}

// notCurrent doubts health that is not of what the user has now. Days of it speak for a young run of the same build.
func notCurrent(_ *Case, c *Claim) []Doubt {
	r := c.Run
	goesOn := slices.ContainsFunc(r.Peers, func(other *Run) bool { return other.Running })
	return doubt(c.Kind == Level && (r.BuildsAgo > 0 || !goesOn || !r.Running && !r.Mature()), Doubt{Rule: NotCurrent, Caps: result.Inconclusive})
}

// otherRun doubts health while another run would be sick by itself, or is beyond its usual level and has not settled.
func otherRun(in *Case, c *Claim) []Doubt {
	if c.Kind != Level {
		return nil
	}
	for _, other := range in.Claims {
		if other.Kind < Large && other.Run.Peers[0] == c.Run.Peers[0] && sick(in.Alone(other)) && in.Verdict(other) != Withdrawn {
			return []Doubt{{Rule: OtherRun, Caps: result.Inconclusive, Other: other.Run, Figure: other.Figure}}
		}
	}
	var usual float64
	for _, r := range c.Run.Peers {
		if r.Mature() && r.Settled() {
			usual = max(usual, usualTimes*r.Memory.Total.Max())
		}
	}
	for _, r := range c.Run.Peers {
		unusual := usual == 0 || r.Memory.Total.Max() > usual
		if r != c.Run && r.BuildsAgo == 0 && r.Main().Shape != trend.Short && !r.Settled() &&
			(r.Running && (r.Mature() || unusual) || unusual && r.Mature() && !r.outlived()) {
			return []Doubt{{Rule: OtherRun, Caps: result.Inconclusive, Other: r, Figure: r.Main()}}
		}
	}
	return nil
}

// earlierPace doubts health while the leak of an earlier build could go on unseen in every later one.
func earlierPace(in *Case, c *Claim) []Doubt {
	if c.Kind != Level {
		return nil
	}
	for _, earlier := range in.Claims {
		r, proven := earlier.Run, strength(in.Alone(earlier)) > strength(result.Suspect)
		if proven && earlier.IsGrowth() && r.Peers[0] == c.Run.Peers[0] && r.BuildsAgo > 0 &&
			!r.Peers.Where(func(later *Run) bool { return later.BuildsAgo < r.BuildsAgo }).ruleOut(earlier) {
			return []Doubt{{Rule: EarlierPace, Caps: result.Inconclusive, Other: r, Figure: earlier.Figure}}
		}
	}
	return nil
}

// ruleOut reports whether, for some time, no replica can have grown half as fast as a claim says. The falling side
// of a day can cancel a leak that took days to show.
func (runs Runs) ruleOut(earlier *Claim) bool {
	runs, figure := runs.Where((*Run).Followed), earlier.Figure
	mayGrow := runs.Where(func(r *Run) bool {
		t := r.Trend(figure.Quantity)
		if t.Shape == trend.Short && !figure.Quantity.Counts() {
			t = r.Main()
		}
		return t.Shape == trend.Short || t.Hidden >= figure.Slope.Value/2 ||
			earlier.Run.Mature() && !r.Mature() && figure.Slope.Value*r.Span() <= r.dailySwing(t.Median())
	})
	return slices.ContainsFunc(runs, func(r *Run) bool { return !slices.Contains(mayGrow, r) && !slices.ContainsFunc(mayGrow, r.overlaps) })
}

// otherProcess doubts health while the evidence follows another program that is not cleared.
func otherProcess(in *Case, c *Claim) []Doubt {
	for _, program := range in.Programs {
		if c.Kind == Level && program[0] != c.Run.Peers[0] && slices.ContainsFunc(program, (*Run).Followed) && !slices.ContainsFunc(program, in.isCleared) {
			return []Doubt{{Rule: OtherProcess, Caps: result.Inconclusive, Other: program[0]}}
		}
	}
	return nil
}

func (c *Case) isCleared(r *Run) bool {
	level := c.Of(r, Level)
	return level != nil && c.Verdict(level) == result.NoLeak
}
