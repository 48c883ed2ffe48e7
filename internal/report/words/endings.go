package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// crashed words the runtime's crash.
func (t teller) crashed() string {
	crash := t.Run.Crash()
	text := "The program ran out of memory" + when(crash.Request > 0, " when it asked for "+units.Bytes(crash.Request)) +
		when(crash.InUse > 0, ", with "+units.Bytes(crash.InUse)+" in use") + "."
	if len(t.Claim.Sites) > 0 {
		return text
	}
	return sentences(text, when(crash.Request > 0, "That allocation only came last."), "The crash does not show what filled the memory.")
}

// refused words the allocation that ended the program.
func refused(f *result.Finding, s *attribute.Site) {
	f.Title = "One allocation of " + units.Bytes(s.Bytes) + " was refused"
	f.Evidence = []string{"the runtime crashed on it (" + s.Run.Crash().Origin.String() + ")"}
	if len(s.Parts) > 0 {
		f.Evidence[0] = "asked for under " + catalog.ShortName(s.Parts[0].Function) + "; " + f.Evidence[0]
	}
	f.Fix = "Read the data in pieces or put a bound on its size, and check any length that comes from input. If it is a slice or buffer that kept doubling, bound that."
}

func killedForNode(r *verdict.Run) bool {
	return slices.ContainsFunc(r.Source.Kills, func(k evidence.Kill) bool { return k.NodeWide })
}

// victim names what was killed. A machine that runs out of memory need have no containers.
func victim(r *verdict.Run) string {
	return cmp.Or(when(killedForNode(r) && r.Setup.Container == nil, "The program"), "The container")
}

// killedAt words the limit at which the container was killed and how long it had run, as far as they are known.
func killedAt(r *verdict.Run) string {
	c := cmp.Or(r.Setup.Container, &evidence.Container{})
	return when(c.KilledAfter > 0, " "+units.Duration(c.KilledAfter)+" after it started") +
		when(r.Setup.Limit > 0 && !killedForNode(r), ", with a limit of "+units.Bytes(r.Setup.Limit))
}

func (t teller) killedAtStart() string {
	return "The container was OOM-killed" + killedAt(t.Run) + ". That is a peak at start-up, and too soon for a leak."
}

// zombies words the children that were never waited for.
func zombies(r *verdict.Run) string {
	var names []string
	for _, s := range slices.SortedStableFunc(slices.Values(r.Source.Defunct), func(a, b evidence.Sighting) int { return b.Count - a.Count }) {
		names = append(names, s.Phrase)
	}
	text := units.Count(r.Zombies(), "zombie")
	if count := r.Figure(evidence.Zombies); count.Growth() > 0 {
		text += ", up from " + units.Number(count.First())
	}
	return text + when(len(names) > 0, ", such as "+strings.Join(names[:min(len(names), shownLines)], ", "))
}

// otherFault words the faults that are not of the container's set-up.
func otherFault(f *result.Finding, fault *verdict.Fault) {
	switch r := fault.Run; fault.Kind {
	case verdict.StartUpPeak:
		f.Title, f.Evidence = "The limit is below what the program needs to start", killSigns(r)
		f.Fix = "Raise the limit until it starts, and set GOMEMLIMIT a tenth below that. A controller's peak is usually its first list of every object: give its cache selectors, or watch metadata only."
	case verdict.HasZombies:
		f.Evidence = []string{zombies(r)}
	case verdict.Fragmented:
		f.Title, f.Bytes = "The heap may be fragmented", int64(r.SpanWaste())
		f.Evidence = []string{fmt.Sprintf("%s of the spans in use hold no object (HeapInuse less HeapAlloc); only objects of the same size can use that room", units.Bytes(r.SpanWaste()))}
		f.Fix = "If that stays so until the next collection, a few long-lived objects pin spans of freed ones: allocate those together, or copy them after a large job."
	case verdict.MayBeLazy:
		f.Title, f.Bytes = "Heap that Go has released may still be counted", int64(r.LazilyReleased())
		f.Evidence = []string{units.Bytes(r.LazilyReleased()) + " was released after a peak; Go 1.12 to 1.15 do that with MADV_FREE, which leaves it resident until the kernel needs it"}
		f.Fix = "Build with a later Go, or set GODEBUG=madvdontneed=1. It causes no kill, but the peak that needed it can."
	default:
	}
}
