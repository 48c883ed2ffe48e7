package read

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// settleTop leaves one account of the working set. kubectl top's is a series, where one pod was read more
// than once, or else the rows of all the pods. A table's wins over it only if that alone is a series.
func settleTop(parts []*part, result *evidence.Evidence, found *problems) []*part {
	of := func(format Format) []*part {
		return slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.Format != format })
	}
	top, tables := of(FormatTop), of(FormatWorkingSet)
	isSeries := len(groupBy(top, func(p *part) string { return p.pod })) < len(top)
	unused := tables
	switch {
	case len(top) == 0:
		return parts
	case isSeries:
		result.Pods = nil
	case len(tables) > 1:
		result.Pods, unused = nil, top
	}
	if len(unused) > 0 {
		*found = append(*found, evidence.Warning{Origin: unused[0].origin, Message: "not used, since there is another account of the working set, " +
			"which may be of another container or time; give each by itself"})
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return p.Format == FormatTop && !isSeries || slices.Contains(unused, p) })
}

// dropListed leaves out the series of a log or a table beside one of other files, which says more, and
// whose clock may be in another zone.
func dropListed(parts []*part, found *problems) []*part {
	sources := map[string]bool{}
	for _, p := range parts {
		sources[p.origin.Source] = sources[p.origin.Source] || p.listed
	}
	others := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return sources[p.origin.Source] })
	if len(groupBy(others, func(p *part) Format { return p.Format })) == len(others) {
		return parts
	}
	return slices.DeleteFunc(parts, func(p *part) bool {
		drop := p.listed && sources[p.origin.Source]
		if drop {
			found.add(p.origin.Source, "its series of figures was not used, since it cannot be lined up with the series of snapshots; give it by itself")
		}
		return drop
	})
}

// joinListed gives each snapshot that stands alone to the series of a log or a table: to the reading
// that is nearest in time, or else the last.
func joinListed(moments []*moment, found *problems) []*moment {
	isListed := func(m *moment) bool { return slices.ContainsFunc(m.parts, func(p *part) bool { return p.listed }) }
	series := slices.DeleteFunc(slices.Clone(moments), func(m *moment) bool { return !isListed(m) })
	for _, m := range moments {
		if len(series) == 0 || isListed(m) || m.lead().origin.Source == series[0].lead().origin.Source {
			continue
		}
		nearest := series[len(series)-1]
		if m.timed() && nearest.timed() {
			span := nearest.time().Sub(series[0].time()).Abs()
			nearest = slices.MinFunc(series, func(a, b *moment) int { return cmp.Compare(a.time().Sub(m.time()).Abs(), b.time().Sub(m.time()).Abs()) })
			if nearest.time().Sub(m.time()).Abs() > span {
				found.add(m.lead().origin.Source, "was taken far in time from the series of figures, and is set beside the nearest of them; check that both are of one run")
			}
		}
		if nearest.complements(m) {
			// The series has one clock. A part is copied, since the loader may be asked again.
			for i, p := range m.parts {
				m.parts[i] = new(*p)
				m.parts[i].time = nearest.time()
			}
			nearest.absorb(m)
		}
	}
	return remaining(moments)
}
