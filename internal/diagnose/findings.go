package diagnose

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
)

// A Finding is a site, an area or a fault. With none of them it is a lead, which was only named in a log
// or in prose.
type Finding struct {
	Role  result.Role
	Entry *catalog.Entry
	Site  *attribute.Site
	// Area is one of Run's.
	Area  *measure.Area
	Run   *verdict.Run
	Fault *verdict.Fault
	// Logs and Mentions are the entry's phrases that were seen. They never make a verdict.
	Logs, Mentions []evidence.Sighting
}

type findings struct {
	*Answer
	list []Finding
}

func (a *Answer) findings() []Finding {
	f := findings{Answer: a}
	f.addClaim()
	f.addNotes()
	f.addHolders()
	for _, r := range slices.Compact([]*verdict.Run{a.Run, a.Look}) {
		f.addAreas(r)
		f.addFaults(r)
	}
	if !f.has(catalog.StuckGoroutine) {
		f.addSites(result.Risk, a.Look.Proven())
	}
	f.addSites(result.Note, a.Look.ObjectRows())
	f.addLargest()
	f.addLeads()
	roles := []result.Role{result.Cause, result.Risk, result.Note}
	slices.SortStableFunc(f.list, func(x, y Finding) int { return slices.Index(roles, x.Role) - slices.Index(roles, y.Role) })
	return f.list
}

func (f *findings) has(kind catalog.Kind) bool {
	return slices.ContainsFunc(f.list, func(have Finding) bool { return have.Entry.Kind == kind })
}

func (f *findings) entry(kind catalog.Kind) *catalog.Entry {
	entry, _ := f.Known.Lookup(kind)
	return entry
}

func (f *findings) addSites(role result.Role, sites []*attribute.Site) {
	for _, site := range sites {
		f.hold(site)
		f.list = append(f.list, Finding{Role: role, Entry: site.Entry, Site: site})
	}
}

func named(sites []*attribute.Site) []*attribute.Site {
	return slices.DeleteFunc(slices.Clone(sites), func(s *attribute.Site) bool { return !s.Named() })
}

// addClaim adds what holds the memory that the verdict is about. Growth that names no site takes those of
// a closer look: what grows there, or else what is large.
func (f *findings) addClaim() {
	sites := f.Claim.Sites
	if f.Claim.Kind == verdict.Grows && len(named(sites)) == 0 {
		var others [][]*attribute.Site
		if f.Look != f.Run {
			others = append(others, named(f.Look.Growing), f.Look.Large())
		}
		for _, found := range slices.Backward(append(others, f.Look.RowSites())) {
			if len(found) > 0 {
				sites = found
			}
		}
	}
	switch {
	case f.Doubt != nil && f.Doubt.Rule == verdict.FollowsLoad:
	case !f.Sick() || f.Doubt != nil && f.Doubt.Watch > 0:
		f.addSites(result.Note, named(sites))
	default:
		f.addSites(result.Cause, sites)
		for _, area := range f.Claim.Areas {
			// Without figures for it, the remainder has no known cause. Of a process's own it is native
			// memory or mapped files.
			if area.Quantity != measure.Remainder || f.Run.Memory.Now.Scope == ledger.Process {
				f.addArea(result.Cause, f.Run, area)
			}
		}
	}
}

// addNotes adds what moved or stands out, where that is not the cause.
func (f *findings) addNotes() {
	if len(f.list) > 0 && f.Claim.Kind != verdict.AtRisk || f.Claim.Kind == verdict.Outside {
		return
	}
	notes := f.Look.Moved()
	switch f.Verdict {
	case result.NoLeak:
		notes = append(notes, slices.DeleteFunc(f.Look.Large(), func(s *attribute.Site) bool {
			return len(s.Entry.Signs.Heap)+len(s.Entry.Signs.Goroutine) == 0 || s.Entry.Kind == catalog.InboundRequests || s.Bytes+s.Goroutines == 0
		})...)
	case result.Inconclusive:
		notes = append(notes, f.Look.Prominent()...)
	default:
	}
	f.addSites(result.Note, slices.DeleteFunc(notes, func(note *attribute.Site) bool {
		return slices.ContainsFunc(f.list, func(have Finding) bool {
			return have.Site.Basis == note.Basis || have.Site.Basis == attribute.Stepped && note.Entry == have.Entry
		})
	}))
}

func (f *findings) addArea(role result.Role, r *verdict.Run, area *measure.Area) {
	f.list = append(f.list, Finding{Role: role, Entry: f.entry(r.AreaKind(area)), Area: area, Run: r})
}

func (f *findings) addAreas(r *verdict.Run) {
	for _, area := range r.Memory.Areas {
		if role := r.AreaRole(area, f.Verdict == result.Leak); role != "" && !f.has(r.AreaKind(area)) {
			f.addArea(role, r, area)
		}
	}
}

// addFaults adds faults as risks. The first is the cause of a danger that nothing else explains.
func (f *findings) addFaults(r *verdict.Run) {
	for _, fault := range r.Faults() {
		kind, role := fault.Entry()
		found := Finding{Role: role, Entry: f.entry(kind), Fault: &fault}
		explains := role == result.Risk && (kind == catalog.Zombies) == (f.Claim.Rule == verdict.Unreaped)
		if f.Claim.Kind == verdict.AtRisk && explains && !slices.ContainsFunc(f.list, func(have Finding) bool { return have.Role == result.Cause }) {
			found.Role = result.Cause
		}
		if !slices.ContainsFunc(f.list, func(have Finding) bool {
			return have.Fault != nil && have.Fault.Kind == fault.Kind && have.Fault.Volume == fault.Volume
		}) {
			f.list = append(f.list, found)
		}
	}
}

// addLargest adds the largest sites, where no site is a cause and the verdict leaves the Go heap in doubt.
func (f *findings) addLargest() {
	open := f.Verdict == result.Inconclusive || f.Verdict == result.Suspect && f.Claim.Kind != verdict.Outside
	if open && !slices.ContainsFunc(f.list, func(have Finding) bool {
		return have.Site != nil && (have.Role == result.Cause || f.Look.HeapFollowed())
	}) {
		f.addSites(result.Note, f.Look.Leads())
	}
}

// addLeads gives the catalogue's log lines that were seen to a finding of their kind. Otherwise they and
// its words become a note.
func (f *findings) addLeads() {
	seen := func(all []evidence.Sighting, phrases []string) []evidence.Sighting {
		return slices.DeleteFunc(slices.Clone(all), func(s evidence.Sighting) bool { return !slices.Contains(phrases, s.Phrase) })
	}
	for _, entry := range f.Known.Entries() {
		logs, mentions := seen(f.Evidence.Logs, entry.Signs.Log), seen(f.Evidence.Mentions, entry.Signs.Words)
		if i := slices.IndexFunc(f.list, func(have Finding) bool { return have.Entry == entry }); i >= 0 {
			f.list[i].Logs = logs
		} else if len(logs)+len(mentions) > 0 {
			f.list = append(f.list, Finding{Role: result.Note, Entry: entry, Logs: logs, Mentions: mentions})
		}
	}
}
