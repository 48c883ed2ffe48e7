package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// heldShare is the least part of a site's heap that a holder must have to be named for it. It is
	// low because both figures rest on samples, and one leak may be divided among a few holders.
	heldShare = 0.2
	// accrualFloor is the least that a collection must hold to be called a leak by its count alone.
	accrualFloor = 256 * units.KiB
	// accrualEntries is the fewest gains that make a pace, and not an event or two.
	accrualEntries = 5
	// A holder stands out with this share of the heap, or of what two copies of it differ by.
	standingHolderShare = 0.25
)

func (r *Run) holders() []evidence.Holder {
	if r.Holdings == nil {
		return nil
	}
	return r.Holdings.Holders
}

// heldSpan is the seconds between the two copies of the heap, or 0 if there is only one.
func (r *Run) heldSpan() float64 {
	if r.Holdings == nil || r.Holdings.Since.IsZero() {
		return 0
	}
	return r.Holdings.Taken.Sub(r.Holdings.Since).Seconds()
}

// Accruing returns the collections that gained entries at a pace that, over the process's age, accounts
// for their size, largest first. Those that are proven lost none. Of the others that is unknown, or
// they lost fewer than they kept. A cache that turns over is neither.
func (r *Run) Accruing() (proven, open []*Site) {
	span := r.heldSpan()
	if span <= 0 || r.Started.IsZero() {
		return nil, nil
	}
	for i, h := range r.holders() {
		p := h.Pile
		if p.EntriesGrowth == nil || *p.EntriesGrowth < accrualEntries || h.RetainedBytes < accrualFloor || p.Shape == evidence.PileRoots ||
			!measure.AccountsFor(float64(p.Entries), float64(*p.EntriesGrowth), span, r.Holdings.Taken.Sub(r.Started).Seconds()) {
			continue
		}
		site := r.heldSite(&r.Holdings.Holders[i], Accrued)
		// Bytes come in steps, as a table doubles, so the pace is that of the entries at their mean size.
		gained, each := float64(*p.EntriesGrowth), site.Bytes/float64(p.Entries)
		margin := 2 * math.Sqrt(gained) // that of a count of chance arrivals
		site.Gain = trend.Interval{Value: gained, Low: gained - margin, High: gained + margin}.Scale(each)
		if r.Timed {
			site.Slope = site.Gain.Scale(1 / span)
		}
		if p.EntriesLost != nil && *p.EntriesLost == 0 {
			proven = append(proven, site)
		} else if p.EntriesLost == nil || *p.EntriesLost < uint64(*p.EntriesGrowth) {
			open = append(open, site)
		}
	}
	largest := func(a, b *Site) int { return cmp.Compare(b.Bytes, a.Bytes) }
	slices.SortStableFunc(proven, largest)
	slices.SortStableFunc(open, largest)
	return proven, open
}

// StandingHolders returns the holders that stand out where no profile does. Those that are suspect are
// a known cause at a size that matters, or grew by much. One that is seen to stay as it is does not stand out.
func (r *Run) StandingHolders() (suspect, large []*Site) {
	if len(r.heaps.x) > 0 && !r.Unsampled() {
		return nil, nil
	}
	for i, h := range r.holders() {
		if h.Pile.Shape == evidence.PilePool {
			continue
		}
		share := standingHolderShare * float64(r.Holdings.Bytes)
		site := r.heldSite(&r.Holdings.Holders[i], Holds)
		if h.Fix != "" || site.Gain.Value >= max(siteFloor, share) {
			suspect = append(suspect, site)
		} else if site.Bytes >= share && (h.Kind != "" || h.GrowthBytes == nil || site.Gain.Value >= standingHolderShare*site.Bytes) {
			site.Culprit = nil // Size alone blames no one.
			large = append(large, site)
		}
	}
	return suspect, large
}

// heldSite makes a site of a holder alone.
func (r *Run) heldSite(h *evidence.Holder, basis Basis) *Site {
	l := &Site{Basis: basis, Run: r, Entry: r.entry(catalog.UnboundedGrowth), HeldBy: h, Bytes: float64(h.RetainedBytes)}
	l.Share = l.Bytes / max(float64(r.Holdings.Bytes), 1)
	if entry, ok := r.known.Lookup(catalog.Kind(h.Kind)); ok {
		l.Entry, l.Advice.Fix = entry, h.Fix
	}
	if grown := float64(growthOf(h)); grown > 0 {
		l.Gain = trend.Interval{Value: grown, Low: grown, High: grown}
	}
	if l.External() {
		return l
	}
	if len(h.AllocatedAt) > 0 && h.AllocatedAt[0].Own {
		first := h.AllocatedAt[0]
		l.Culprit = &result.Culprit{Frame: first.Frame, Allocator: l.Entry.Kind == catalog.UnboundedGrowth, Likely: first.Samples < sureSamples}
	}
	l.blameKeeper()
	return l
}

func growthOf(h *evidence.Holder) uint64 {
	if h.GrowthBytes == nil {
		return 0
	}
	return uint64(max(*h.GrowthBytes, 0))
}

// Hold names the holder that has most of a site's memory or, of one that grew, most of its growth. A
// holder that is a known cause says more than stacks that match none.
func (l *Site) Hold(all []evidence.Holder, known *catalog.Catalog) {
	if l.HeldBy != nil {
		return
	}
	var most [2]uint64
	// One function may feed several holders, so those that its very line feeds come first.
	byLine := l.Entry.Kind == catalog.UnboundedGrowth && slices.ContainsFunc(all, func(h evidence.Holder) bool { return fedBy(l.Culprit, &h) })
	for i := range all {
		h := &all[i]
		held := heldFor(l, h, known)
		score := [2]uint64{0, held}
		if l.Basis == Grew {
			score[0] = min(held, growthOf(h))
		}
		much := float64(held) >= heldShare*l.Bytes || l.Gain.Value > 0 && float64(score[0]) >= majority*l.Gain.Value
		if held == 0 || byLine && !fedBy(l.Culprit, h) || !byLine && !much {
			continue
		}
		if slices.Compare(score[:], most[:]) > 0 {
			l.HeldBy, most = h, score
		}
	}
	if entry, ok := known.Lookup(l.heldKind()); ok && entry.Kind != l.Entry.Kind {
		l.Entry, l.Advice = entry, catalog.Advice{Fix: l.HeldBy.Fix}
	}
	l.blameKeeper()
}

// heldKind returns the kind that the site's holder shows it to be. Stacks tell only that an informer
// decoded some objects, and not that it is what keeps them.
func (l *Site) heldKind() catalog.Kind {
	switch h, decoded := l.HeldBy, l.Entry.Kind == catalog.InformerCache; {
	case h == nil:
	case h.Fix != "" && (decoded || l.Entry.Kind == catalog.UnboundedGrowth):
		return catalog.Kind(h.Kind)
	case decoded && h.Kind == "" && h.HasOwnKeeper():
		return catalog.UnboundedGrowth
	}
	return l.Entry.Kind
}

// blameKeeper makes the user's function that stores into the holder the culprit. A known cause keeps its
// own, which is where the resource is acquired.
func (l *Site) blameKeeper() {
	if l.HeldBy == nil || l.Entry.Kind != catalog.UnboundedGrowth && l.Entry.Kind != catalog.BoundedCache {
		return
	}
	keepers := slices.DeleteFunc(slices.Clone(l.HeldBy.StoredAt), func(c evidence.Caller) bool { return !c.Own })
	if len(keepers) == 0 {
		return
	}
	allocator := l.Culprit
	// Of several, one that is on the way to the allocations is the one at work.
	at := slices.IndexFunc(keepers, func(c evidence.Caller) bool { return l.HeldBy.Under(declared(c.Function)) > 0 })
	l.Culprit = &result.Culprit{Frame: keepers[max(at, 0)].Frame, Likely: len(keepers) > 1}
	switch {
	case allocator == nil:
	case declared(allocator.Function) == declared(l.Culprit.Function):
		l.Culprit.Callers = allocator.Callers
	default:
		l.Culprit.AllocatedAt = &allocator.Frame
	}
}

// fedBy reports whether enough of a holder to be sure of was allocated at a culprit's line.
func fedBy(c *result.Culprit, h *evidence.Holder) bool {
	return c != nil && slices.ContainsFunc(h.AllocatedAt, func(s evidence.Allocator) bool {
		return s.Function == c.Function && s.Line == c.Line && s.Samples >= sureSamples
	})
}

// heldFor returns how many of a holder's bytes belong to a site: all if it is the site's known
// structure, one that the culprit feeds and that includes the site's kind, or its goroutines.
// Otherwise it is those that were allocated under the culprit or, if there is none, on the site's stacks.
func heldFor(l *Site, h *evidence.Holder, known *catalog.Catalog) uint64 {
	if l.Entry.Kind == catalog.Kind(h.Kind) {
		return h.RetainedBytes
	}
	if l.Culprit == nil {
		return max(l.allocatedIn(h), l.unnamedIn(h))
	}
	culprit := declared(l.Culprit.Function)
	if entry, ok := known.Lookup(catalog.Kind(h.Kind)); ok && slices.Contains(entry.Includes, l.Entry.Kind) && h.Under(culprit) > 0 {
		return h.RetainedBytes
	}
	isCulprit := func(function string) bool { return declared(function) == culprit }
	if g := h.Goroutines; g != nil && l.Goroutines > 0 && h.Pile.Shape == evidence.PileRoots &&
		(isCulprit(g.CreatedBy.Function) || slices.ContainsFunc(g.Frames, isCulprit)) {
		return h.RetainedBytes
	}
	return h.Under(culprit)
}

// allocatedIn returns the bytes of a holder that a library allocated on the site's stacks.
func (l *Site) allocatedIn(h *evidence.Holder) (bytes uint64) {
	for _, made := range h.AllocatedAt {
		function := catalog.Normalize(made.Function)
		if !made.Own && slices.ContainsFunc(l.heap, func(t *track) bool { return t.now() > 0 && slices.Contains(t.names, function) }) {
			bytes += made.Bytes
		}
	}
	return bytes
}

// unnamedIn gives growth that no stack explains to a holder that has most of the heap's.
func (l *Site) unnamedIn(h *evidence.Holder) uint64 {
	if !l.Spread || l.Basis != Grew || l.Entry.Kind != catalog.UnboundedGrowth {
		return 0
	}
	if grown := l.Run.HeapSlope().Value * l.Run.heldSpan(); grown <= 0 || float64(growthOf(h)) < majority*grown {
		return 0
	}
	return h.RetainedBytes
}
