package words

import (
	"cmp"
	"fmt"
	"path"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// held words a site that is a holder and nothing else.
func (t teller) held(f *result.Finding, s *attribute.Site) {
	all, pile := s.Run.Holdings, s.HeldBy.Pile
	if s.Gain.Value > 0 {
		f.GrowthBytes = estimate(s.Gain)
	}
	if s.Basis == attribute.Holds {
		f.Evidence = lines(fmt.Sprintf("%s, %s of the heap", units.Bytes(s.Bytes), units.Percent(s.Share)),
			when(s.Gain.Value > 0, "+"+units.Bytes(s.Gain.Value)+" in "+units.Duration(all.Taken.Sub(all.Since))))
		if s.Entry.Kind == catalog.UnboundedGrowth {
			f.Title = cmp.Or(when(s.Gain.Value >= s.Bytes/2, "One holder grew by much"), "One holder has much of the heap")
			f.Fix = when(f.Role == result.Cause, f.Fix)
		}
		return
	}
	span, age, gained := all.Taken.Sub(all.Since), all.Taken.Sub(s.Run.Started), float64(*pile.EntriesGrowth)
	lost := "; the snapshots do not show whether any were lost"
	if pile.EntriesLost != nil {
		lost = ", and " + cmp.Or(when(*pile.EntriesLost == 0, "none"), units.Number(float64(*pile.EntriesLost))) + " lost"
	}
	if pile.EntriesLost == nil || *pile.EntriesLost > 0 {
		f.Title = "A collection gains entries as a leak would, but may also lose them"
	}
	f.Evidence = []string{
		fmt.Sprintf("+%s entries in %s%s", units.Number(gained), units.Duration(span), lost),
		fmt.Sprintf("at that pace the process's %s would add %s, and it has %s",
			units.Duration(age), units.Number(gained*age.Seconds()/span.Seconds()), units.Number(float64(pile.Entries))),
	}
	t.addFindingRates(f, s.Run, s.Slope)
}

// keeping says who allocates what a culprit keeps, or that the heap was read and no holder fits.
func (t teller) keeping(f *result.Finding, s *attribute.Site) string {
	switch r := s.Run; {
	case s.Culprit != nil && s.Culprit.AllocatedAt != nil:
		at := s.Culprit.AllocatedAt
		return fmt.Sprintf("it stores what %s allocates (%s:%d)", catalog.ShortName(at.Function), path.Base(at.File), at.Line)
	case s.HeldBy != nil || f.Role != result.Cause || !t.HeapWasCopied() || s.OfGoroutines():
		return ""
	case s.Basis == attribute.Grew && r.Holdings != nil && r.Holdings.Taken.Sub(r.From) < r.To.Sub(r.Holdings.Taken):
		return "no holder in the heap snapshot fits this, since that was taken before most of it grew"
	}
	return "no holder in the heap snapshot fits this: it may be spread over small ones, or have been freed since"
}
