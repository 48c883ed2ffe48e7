package check

import (
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// checkConfig judges a client that is built on a repeating path by the fields of its configuration.
// Such a client has no Close, so what is done with it later does not matter.
func (c *checker) checkConfig(s site) *Leak {
	r := s.resource
	stores := c.configured(s.Instruction.(*ssa.Call), r)
	if findStore(stores, r.Harmless) != nil {
		return nil
	}
	fields := r.Config.In(c.Versions)
	unique, bypass := findStore(stores, fields.Unique), findStore(stores, fields.Bypass)
	reloaded := findStore(stores, r.Config.Reloaded)
	problem := r.What + " is built on a path that repeats"
	switch {
	case bypass != nil && reloaded == nil:
		return nil
	case bypass != nil:
		problem += ", with " + fieldOf(bypass) + " and " + fieldOf(reloaded) + " set, so each starts goroutines to reload its certificate"
	case unique != nil:
		problem += ", with " + fieldOf(unique) + " set, so each adds a transport to the cache"
	case slices.ContainsFunc(stores, func(store *ssa.Store) bool { return c.isIssued(store, r.Config) }):
		problem += ", with a new certificate, so each adds a transport to the cache"
	case findStore(stores, slices.Concat(r.Config.Keyed, r.Config.Reloaded, r.Config.Indirect)) == nil && c.isInSight(s.Instruction.(*ssa.Call), r, stores):
		return nil
	default:
		leak := c.leakAt(s, problem+"; that leaks if its certificate changes or its config has a dialer", s.Instruction)
		leak.Warning, leak.Fix = true, "Keep one client for each cluster and reuse it (kit/clientpool)."
		return leak
	}
	leak := c.leakAt(s, problem, s.Instruction)
	if advice, ok := s.entry.Advise(c.Versions); ok {
		leak.Problem += "; " + advice.Note
		leak.Fix, leak.Warning = advice.Fix, leak.Warning || advice.Bounded
	}
	return leak
}

func fieldOf(store *ssa.Store) string {
	field, _ := code.Field(store.Addr)
	return field.Name()
}

// configured returns the stores to the fields of a call's arguments, wherever those were made, copied
// or changed.
func (c *checker) configured(call *ssa.Call, r *catalog.Resource) []*ssa.Store {
	var stores []*ssa.Store
	changed := map[ssa.Value]bool{}
	// note adds what is stored through v, by its own function and by those that v is passed to.
	var note func(v ssa.Value)
	note = func(v ssa.Value) {
		if changed[v] {
			return
		}
		changed[v] = true
		stores = append(stores, fieldsSet(v)...)
		for _, use := range code.Uses(v) {
			if site, ok := use.(ssa.CallInstruction); ok && code.TypeName(v.Type()) == string(r.With) {
				index := slices.Index(code.Arguments(site.Common()), v)
				for _, callee := range c.Callees(site) {
					if index >= 0 && index < len(callee.Params) {
						note(callee.Params[index])
					}
				}
			}
		}
	}
	trace := code.Trace{
		Caller: c.repeatingCall,
		// A library function that takes a configuration and gives one copies it.
		Through: func(call *ssa.Call) []ssa.Value { return configsOf(call, r) },
		Visit: func(v ssa.Value) bool {
			note(v)
			for _, alias := range c.otherReads(v) {
				note(alias)
			}
			return true
		},
	}
	c.Trace(trace, call.Call.Args...)
	// A struct inside the configuration may be assigned whole.
	for _, store := range slices.Clone(stores) {
		if load, ok := store.Val.(*ssa.UnOp); ok {
			stores = append(stores, fieldsSet(load.X)...)
		}
	}
	return stores
}

func configsOf(call *ssa.Call, r *catalog.Resource) []ssa.Value {
	return slices.DeleteFunc(slices.Clone(call.Call.Args), func(v ssa.Value) bool { return code.TypeName(v.Type()) != string(r.With) })
}

// isInSight reports whether stores are all that a call's configuration has: it starts as a literal or
// comes from a plain source, and so does each struct that is assigned to it whole.
func (c *checker) isInSight(call *ssa.Call, r *catalog.Resource, stores []*ssa.Store) bool {
	parts := configsOf(call, r)
	for _, store := range stores {
		if field, _ := code.Field(store.Addr); field.Embedded() {
			parts = append(parts, store.Val)
		}
	}
	trace := code.Trace{Caller: c.repeatingCall, Through: func(call *ssa.Call) []ssa.Value { return configsOf(call, r) }}
	return !slices.ContainsFunc(c.Trace(trace, parts...), func(end ssa.Value) bool {
		_, isLiteral := end.(*ssa.Alloc)
		source, _ := code.CallOf(end)
		return !isLiteral && !code.IsZero(end) && (source == nil || !r.Config.Plain.Match(code.Symbol(&source.Call)))
	})
}

// otherReads returns every load of the variable, or of the user's field, that v is the address of.
func (c *checker) otherReads(v ssa.Value) []ssa.Value {
	addresses := []ssa.Value{v}
	if field, _ := code.Field(v); field != nil && c.Owns(field.Pkg()) {
		addresses = c.Reads(code.Cell{Field: field})
	} else if _, isGlobal := v.(*ssa.Global); isGlobal {
		return c.Reads(code.Cell{Variable: v})
	}
	reads := slices.Clone(addresses)
	for _, address := range addresses {
		for _, use := range code.Uses(address) {
			if load, ok := use.(*ssa.UnOp); ok {
				reads = append(reads, load)
			}
		}
	}
	return reads
}

// isIssued reports whether a store gives a keyed field a value that repeating code has just issued.
func (c *checker) isIssued(store *ssa.Store, fields catalog.ConfigFields) bool {
	if !fields.Keyed.Match(code.FieldName(store.Addr)) || !c.repeats.Repeats(store) {
		return false
	}
	issued := false
	var visit func(ssa.Value) bool
	seen := map[ssa.Value]bool{}
	visit = func(v ssa.Value) bool {
		if seen[v] || issued {
			return false
		}
		seen[v] = true
		if call, _ := code.CallOf(v); call != nil {
			issued = fields.Issuers.Match(code.Symbol(&call.Call)) && c.repeats.Repeats(call)
		}
		// Certificates pass through library structs, such as a PEM block.
		if strings.HasPrefix(code.TypeName(v.Type()), "encoding/") {
			for _, part := range fieldsSet(v) {
				c.Trace(code.Trace{Visit: visit, Through: allArguments}, part.Val)
			}
		}
		return true
	}
	c.Trace(code.Trace{Visit: visit, Through: allArguments, Caller: c.repeatingCall}, store.Val)
	return issued
}
