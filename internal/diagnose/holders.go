package diagnose

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/result"
)

// copied returns the run whose heap was copied: the closer look or, failing that, the latest that has one.
func (a *Answer) copied() *verdict.Run {
	if a.Look.Holdings != nil {
		return a.Look
	}
	sameBuild := a.Look.Peers.Where(func(r *verdict.Run) bool { return r.Holdings != nil && r.BuildsAgo == a.Look.BuildsAgo })
	if len(sameBuild) == 0 {
		return nil
	}
	return sameBuild[0]
}

// HeapWasCopied reports whether the findings were set beside a heap's holders.
func (a *Answer) HeapWasCopied() bool { return a.copied() != nil }

func (f *findings) hold(site *attribute.Site) {
	if r := f.copied(); r != nil {
		site.Hold(r.Holdings.Holders, f.Known)
	}
}

// addHolders adds the holders that matter and that no finding has yet.
func (f *findings) addHolders() {
	r := f.copied()
	if r == nil {
		return
	}
	add := func(role result.Role, sites []*attribute.Site) {
		for _, site := range sites {
			if !slices.ContainsFunc(f.list, func(have Finding) bool { return have.Site != nil && have.Site.HeldBy == site.HeldBy }) {
				f.addSites(role, []*attribute.Site{site})
			}
		}
	}
	proven, open := r.Accruing()
	if f.Verdict == result.Leak {
		add(result.Cause, proven)
	}
	suspect, large := r.StandingHolders()
	add(result.Note, slices.Concat(proven, open, suspect, large))
}
