package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// qualified keeps enough of a function's path to tell which library it is.
func qualified(function string) string {
	return strings.TrimPrefix(catalog.Normalize(function), "github.com/")
}

// leads words the largest sites of a profile, under their callers.
func leads(f *result.Finding, l *attribute.Leads) {
	size := units.Bytes
	switch f.Fix = ""; {
	case l.Diff:
		f.Title = "A lead: the sites that grew most between two profiles"
	case l.Measure == evidence.GoroutineCount:
		f.Title = "A lead: where most of the goroutines are"
	case l.Measure == evidence.InUseObjects || l.Measure == evidence.SomeCount:
		f.Title = "A lead, by count and not by size: the sites with most objects"
	case l.Measure == evidence.SummedBytes:
		f.Title = "A lead: the largest sites in the period"
	case l.Measure == evidence.InUseBytes || l.Measure == evidence.SomeBytes:
		f.Title = "A lead: the largest sites of the heap"
	default:
		f.Title = "A lead, by what was allocated and mostly freed again: the busiest sites"
	}
	inUse := l.Measure == evidence.InUseBytes || l.Measure == evidence.SomeBytes
	if l.Measure == evidence.GoroutineCount {
		size = units.Number
	} else if !inUse {
		size = func(n float64) string { return units.Percent(n / l.Total) }
	}
	lines := map[string]int{} // of Evidence, by caller
	for _, lead := range l.Sites {
		site := size(lead.Size) + " in " + qualified(lead.Function)
		if i, ok := lines[lead.Under]; ok && lead.Under != "" {
			f.Evidence[i] += ", " + site
		} else {
			lines[lead.Under] = len(f.Evidence)
			f.Evidence = append(f.Evidence, when(lead.Under != "", "under "+qualified(lead.Under)+": ")+site)
		}
		part := result.Part{Function: cmp.Or(lead.Under, lead.Function)}
		if inUse {
			part.Bytes = int64(lead.Size)
		} else if l.Measure == evidence.GoroutineCount {
			part.Goroutines = int64(lead.Size)
		}
		f.Parts = append(f.Parts, part)
	}
}

// seenOnce says how large the memory is, where one snapshot has no profile to say more.
func (t teller) seenOnce() string {
	r, now := t.Run, t.Run.Memory.Now
	if len(r.Snapshots) > 1 || r.Setup.Top != nil || r.ObservedGrowth() {
		return ""
	}
	who, heap := cmp.Or(r.Pod, r.Build.Binary, "The program"), now.Parts[ledger.LiveHeap]
	arena, mapped := r.Latest(evidence.HeapResident)
	return sentences(
		when(now.Scope == ledger.Process, fmt.Sprintf("%s has %s resident.", who, units.Bytes(now.Total))),
		when(now.Scope == ledger.WorkingSet, fmt.Sprintf("%s has a working set of %s.", who, units.Bytes(now.Total))),
		when(mapped, units.Bytes(arena)+" of that is Go's heap, in use or idle."),
		when(heap > 0, "The Go heap is about "+units.Bytes(heap)+"."))
}
