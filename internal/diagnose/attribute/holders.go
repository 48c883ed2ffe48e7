package attribute

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
)

// heldShare is the least part of a site's heap that a holder must have to be named for it. It is
// low because both figures rest on samples, and one leak may be divided among a few holders.
const heldShare = 0.2

// Hold names the holder that has most of a site's memory. A holder that is a known cause says more
// than stacks that match none.
func (l *Site) Hold(all []evidence.Holder, known *catalog.Catalog) {
	var most uint64
	// One function may feed several holders, so those that its very line feeds come first.
	byLine := l.Entry.Kind == catalog.UnboundedGrowth && slices.ContainsFunc(all, func(h evidence.Holder) bool { return fedBy(l.Culprit, &h) })
	for i := range all {
		if byLine && !fedBy(l.Culprit, &all[i]) {
			continue
		}
		if held := heldFor(l, &all[i], known); held > most && (byLine || float64(held) >= heldShare*l.Bytes) {
			l.HeldBy, most = &all[i], held
		}
	}
	if h := l.HeldBy; h != nil && h.Fix != "" && l.Entry.Kind == catalog.UnboundedGrowth {
		if entry, ok := known.Lookup(catalog.Kind(h.Kind)); ok {
			l.Entry, l.Advice.Fix = entry, h.Fix
		}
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
// Otherwise it is those that were allocated under the culprit.
func heldFor(l *Site, h *evidence.Holder, known *catalog.Catalog) uint64 {
	if l.Entry.Kind == catalog.Kind(h.Kind) {
		return h.RetainedBytes
	}
	if l.Culprit == nil {
		return 0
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
