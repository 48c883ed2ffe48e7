package attribute

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
)

// Objects are those of the Kubernetes API, as far as the functions that decode or copy them tell.
type Objects struct {
	// Types name them, as in "v1.Secret", largest first. JSON decoding names none.
	Types []Part
	// Metadata and ManagedFields are their shares of the bytes. Metadata is known only with Types.
	Metadata, ManagedFields float64
	// Split says that there are stacks to give those shares.
	Split bool
}

// typeShare is the least part of a site that a type must have to be named.
const typeShare = 0.1

func (o *Objects) mainType() string {
	if o == nil || len(o.Types) == 0 {
		return ""
	}
	return o.Types[0].Function
}

// objectType names the outermost object that a stack decodes or copies, if there is one.
func (p *place) objectType() (name string, decodes bool) {
	for _, function := range slices.Backward(p.names) {
		if name, decodes = catalog.ObjectType(function); name != "" {
			break
		}
	}
	return name, decodes
}

// objects returns nil unless the site is an informer's, or mostly of objects whose type shows.
func (l *Site) objects() *Objects {
	whole := l.heap.growth()
	if whole <= 0 {
		return nil
	}
	o, typed := &Objects{}, 0.0
	for _, g := range groupBy(l.heap, func(t *track) string { name, _ := t.objectType(); return name }) {
		if typed += g.growth(); g.growth() >= typeShare*whole {
			o.Types = append(o.Types, Part{g.key, g.growth()})
		}
	}
	if l.Entry.Kind != catalog.InformerCache {
		if typed < majority*whole || l.Entry.Kind != catalog.UnboundedGrowth {
			return nil
		}
		return o
	}
	share := func(symbols catalog.Symbols) float64 {
		return min(max(l.heap.where(func(t *track) bool { return t.under(symbols) }).growth()/whole, 0), 1)
	}
	o.Metadata, o.ManagedFields, o.Split = share(l.Entry.Signs.Metadata), share(l.Entry.Signs.ManagedFields), true
	return o
}

// rowObjects finds the types in the rows of a table.
func rowObjects(rows []evidence.Row) *Objects {
	o := &Objects{}
	for _, row := range rows {
		name, _ := catalog.ObjectType(catalog.Normalize(row.Function))
		if name != "" && !slices.ContainsFunc(o.Types, func(p Part) bool { return p.Function == name }) && row.Cum >= typeShare*rows[0].Cum {
			o.Types = append(o.Types, Part{name, row.Cum})
		}
	}
	return o
}
