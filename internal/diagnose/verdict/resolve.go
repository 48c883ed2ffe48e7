package verdict

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/result"
)

// A Decision is the verdict, and the claim that it rests on.
type Decision struct {
	Verdict result.Verdict
	Where   result.Where
	Claim   *Claim
	// Doubt is the one that capped the claim, or nil.
	Doubt *Doubt
}

// DecidedBy names the rule that had the last word.
func (d Decision) DecidedBy() RuleID {
	if d.Doubt != nil {
		return d.Doubt.Rule
	}
	return d.Claim.Rule
}

// Resolve sets the verdict: each claim comes to what its kind and its doubts allow, and the strongest
// wins. Every run makes a claim that cannot be withdrawn, so there is always one.
func Resolve(claims []*Claim, doubts []Doubt) Decision {
	against := map[*Claim][]Doubt{}
	for _, d := range doubts {
		against[d.Against] = append(against[d.Against], d)
	}
	decisions := make([]Decision, len(claims))
	for i, claim := range claims {
		decisions[i] = decide(claim, against[claim])
	}
	return slices.MinFunc(decisions, func(a, b Decision) int {
		return cmp.Or(cmp.Compare(strength(b.Verdict), strength(a.Verdict)), tellsMore(a, b))
	})
}

// decide gives what one claim comes to.
func decide(claim *Claim, doubts []Doubt) Decision {
	d := Decision{Claim: claim, Where: claim.Where, Verdict: [...]result.Verdict{
		Grows: result.Leak, Outside: result.OutsideHeap, AtRisk: result.Suspect, Large: result.Suspect,
		Unsettled: result.Inconclusive, Level: result.NoLeak,
	}[claim.Kind]}
	for i, doubt := range doubts {
		if strength(doubt.Caps) < strength(d.Verdict) {
			d.Verdict, d.Doubt = doubt.Caps, &doubts[i]
		}
	}
	if d.Verdict == result.Inconclusive {
		d.Where = result.Unknown
	}
	return d
}

// strength puts any sign of sickness above health, so that no run can hide another's. Health is above
// "inconclusive" only because whatever speaks against it is a doubt against it.
func strength(v result.Verdict) int {
	return slices.Index([]result.Verdict{Withdrawn, result.Inconclusive, result.NoLeak, result.Suspect, result.OutsideHeap, result.Leak}, v)
}

func sick(v result.Verdict) bool { return strength(v) >= strength(result.Suspect) }

// tellsMore orders two decisions that have one verdict. The run that the user has now counts double.
func tellsMore(a, b Decision) int {
	prefer := func(test func(Decision) bool) int {
		switch x, y := test(a), test(b); {
		case x == y:
			return 0
		case x:
			return -1
		}
		return 1
	}
	weight := func(r *Run) float64 {
		if r.Running {
			return 2 * r.Span()
		}
		return r.Span()
	}
	open := a.Verdict == result.Inconclusive
	return cmp.Or(
		cmp.Compare(a.Claim.Run.BuildsAgo, b.Claim.Run.BuildsAgo),
		prefer(func(d Decision) bool { return open && d.Claim.Run.Followed() }),
		prefer(func(d Decision) bool { return open && d.Claim.Run.Running }),
		cmp.Compare(a.Claim.Kind, b.Claim.Kind),
		prefer(func(d Decision) bool { return d.Claim.Rule != Repeats }),
		prefer(func(d Decision) bool { return d.Claim.Run.Mature() }),
		prefer(func(d Decision) bool { return slices.ContainsFunc(d.Claim.Sites, (*attribute.Site).Named) }),
		cmp.Compare(weight(b.Claim.Run), weight(a.Claim.Run)),
	)
}

// Verdict returns what a claim comes to under the doubts so far.
func (c *Case) Verdict(claim *Claim) result.Verdict { return decide(claim, c.against[claim]).Verdict }

// Alone returns what a claim would come to if its run were the only one.
func (c *Case) Alone(claim *Claim) result.Verdict {
	return decide(claim, slices.DeleteFunc(slices.Clone(c.against[claim]), func(d Doubt) bool { return d.Other != nil })).Verdict
}
