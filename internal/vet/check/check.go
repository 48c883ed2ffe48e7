// Package check finds the resources that repeating code acquires and does not release: those of the
// catalogue, and goroutines, deferred calls and the entries of maps.
package check

import (
	"fmt"
	"go/types"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
	"github.com/caulk-dev/caulk/internal/vet/repeat"
)

// A Leak is a site that acquires a resource again and again.
type Leak struct {
	Entry *catalog.Entry
	// Chain runs from the entry point to the site, and Why says why its first function repeats.
	Chain []ssa.Instruction
	Why   string
	// Problem is a sentence with no full stop.
	Problem string
	// Fix replaces the entry's.
	Fix string
	// OwnFix says that Fix is no version of the entry's, but other advice.
	OwnFix bool
	// Warning says that the waste is bounded, or that the check is tentative.
	Warning bool
	// Callers are the repeating calls of the site's function that lose what it returns.
	Callers []ssa.Instruction
}

// Additions are what a team knows about its own code.
type Additions struct {
	Entries []*repeat.Entry
	// Resources are of the kind [catalog.UnclosedClient].
	Resources []catalog.Resource
}

// A site is an instruction that acquires a resource.
type site struct {
	ssa.Instruction
	entry    *catalog.Entry
	resource *catalog.Resource
}

type checker struct {
	*code.Program
	known                           *catalog.Catalog
	objects                         objects
	established, repeats, mayRepeat *repeat.Reach
	// sites are the acquisitions that repeat, and once are the others.
	sites, once []site
	// deleted holds, for each sort of metric, the origins of the vectors whose series are deleted.
	deleted map[*catalog.Resource]map[ssa.Value]bool
	// labelled holds the vectors that were reported, by function.
	labelled map[*ssa.Function]map[ssa.Value]bool
	// explained holds the defers in loops that were reported with the resource that they release.
	explained map[ssa.Instruction]bool
	// madeOften holds the names of the structs that repeating code makes, once that is asked.
	madeOften map[string]bool
}

// Kinds returns those that can be reported, in order.
func Kinds(known *catalog.Catalog) []catalog.Kind {
	var kinds []catalog.Kind
	for _, entry := range known.Entries() {
		if len(entry.Signs.Source) > 0 || entry.Kind == catalog.StuckGoroutine || entry.Kind == catalog.UnboundedGrowth {
			kinds = append(kinds, entry.Kind)
		}
	}
	return kinds
}

// Run returns the leaks of a program.
func Run(p *code.Program, known *catalog.Catalog, own Additions) ([]Leak, error) {
	reaches, err := repeat.Find(p, own.Entries...)
	if err != nil {
		return nil, err
	}
	c := &checker{
		Program: p, known: known, established: reaches.Established, repeats: reaches.Repeats, mayRepeat: reaches.MayRepeat,
		deleted: map[*catalog.Resource]map[ssa.Value]bool{}, labelled: map[*ssa.Function]map[ssa.Value]bool{},
		explained: map[ssa.Instruction]bool{},
	}
	if err := yaml.Unmarshal(objectsFile, &c.objects); err != nil {
		return nil, fmt.Errorf("objects.yaml: %w", err)
	}
	c.findSites(own.Resources)

	leaks := c.growingMaps()
	add := func(leak *Leak) {
		if leak != nil {
			leaks = append(leaks, *leak)
		}
	}
	for _, s := range c.sites {
		add(c.checkSite(s))
	}
	for instr := range c.Instructions() {
		add(c.checkStatement(instr))
	}
	return leaks, nil
}

func (c *checker) checkSite(s site) *Leak {
	switch s.resource.Check {
	case catalog.CheckConfig:
		return c.checkConfig(s)
	case catalog.CheckLabels:
		return c.checkLabels(s)
	case catalog.CheckCancel:
		return c.checkCancel(s)
	default:
		return c.checkRelease(s)
	}
}

// checkStatement judges what the language itself acquires.
func (c *checker) checkStatement(instr ssa.Instruction) *Leak {
	switch instr := instr.(type) {
	case *ssa.MakeChan:
		if c.repeats.Repeats(instr) {
			return c.checkChannel(instr)
		}
	case *ssa.Go:
		if c.repeats.Repeats(instr) {
			return c.checkWaiter(instr)
		}
	case *ssa.Defer:
		return c.checkDefer(instr)
	}
	return nil
}

// findSites collects the acquisitions.
func (c *checker) findSites(own []catalog.Resource) {
	var sorts []site
	for _, entry := range c.known.Entries() {
		for i := range entry.Signs.Source {
			sorts = append(sorts, site{entry: entry, resource: &entry.Signs.Source[i]})
		}
	}
	for i := range own {
		sorts = append(sorts, site{entry: c.entry(catalog.UnclosedClient), resource: &own[i]})
	}
	bySymbol := map[string]int{}
	for instr := range c.Instructions() {
		i := -1
		switch instr := instr.(type) {
		case *ssa.Alloc:
			if named, ok := code.Deref(instr.Type()).(*types.Named); ok && isLiteral(instr) {
				name := catalog.Symbol(code.TypeName(named))
				i = slices.IndexFunc(sorts, func(s site) bool { return s.resource.Literal == name })
			}
		case *ssa.Call:
			symbol := code.Symbol(&instr.Call)
			if _, ok := bySymbol[symbol]; !ok {
				bySymbol[symbol] = slices.IndexFunc(sorts, func(s site) bool { return s.resource.IsAcquiredBy(symbol) })
			}
			if i = bySymbol[symbol]; i < 0 {
				i = slices.IndexFunc(sorts, func(s site) bool { return c.acquiresByName(instr, s.resource) })
			}
		}
		switch {
		case i < 0 || !instr.Pos().IsValid():
		case c.repeats.Repeats(instr):
			c.sites = append(c.sites, site{instr, sorts[i].entry, sorts[i].resource})
		default:
			c.once = append(c.once, site{instr, sorts[i].entry, sorts[i].resource})
		}
	}
}

// entry returns that of a kind which the catalogue is known to have.
func (c *checker) entry(kind catalog.Kind) *catalog.Entry {
	entry, _ := c.known.Lookup(kind)
	return entry
}

// isLiteral reports whether a variable is made from nothing, and is no copy of another.
func isLiteral(alloc *ssa.Alloc) bool {
	return !slices.ContainsFunc(code.Uses(alloc), func(use ssa.Instruction) bool {
		store, ok := use.(*ssa.Store)
		return ok && store.Addr == alloc && !code.IsZero(store.Val)
	})
}

func (c *checker) acquiresByName(call *ssa.Call, r *catalog.Resource) bool {
	if !slices.Contains(r.Named, code.TargetName(&call.Call)) || c.CallsWritten(call) {
		return false
	}
	signature := call.Call.Signature()
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(signature.Params().Variables()), signature.Results().Variables()),
		func(v *types.Var) bool { return code.TypeName(v.Type()) == string(r.With) })
}

// leakAt starts a leak whose chain leads to the first of calls, and on through the rest.
func (c *checker) leakAt(s site, problem string, calls ...ssa.Instruction) *Leak {
	leak := c.warningAt(s.entry.Kind, problem, s.resource.Fix, calls...)
	leak.OwnFix = s.resource.Fix != ""
	leak.Warning = s.resource.Tentative || slices.ContainsFunc(calls, func(call ssa.Instruction) bool { return !c.established.Repeats(call) })
	return leak
}

// warningAt is leakAt for a tentative check that has no resource in the catalogue.
func (c *checker) warningAt(kind catalog.Kind, problem, fix string, calls ...ssa.Instruction) *Leak {
	reach := c.established
	if !reach.Repeats(calls[0]) {
		reach = c.repeats
	}
	chain, why := reach.Chain(calls[0])
	return &Leak{Entry: c.entry(kind), Chain: append(chain, calls[1:]...), Why: why, Problem: problem, Fix: fix, Warning: true}
}

func (c *checker) repeatingCall(call ssa.CallInstruction) bool { return c.repeats.Repeats(call) }

// fieldsSet returns the stores of anything but a zero to the fields of the struct that v points to,
// and to those of the structs inside it.
func fieldsSet(v ssa.Value) []*ssa.Store {
	var stores []*ssa.Store
	for _, use := range code.Uses(v) {
		address, ok := use.(*ssa.FieldAddr)
		if !ok {
			continue
		}
		stores = append(stores, fieldsSet(address)...)
		for _, use := range code.Uses(address) {
			if store, ok := use.(*ssa.Store); ok && store.Addr == address && !code.IsZero(store.Val) {
				stores = append(stores, store)
			}
		}
	}
	return stores
}

func findStore(stores []*ssa.Store, fields catalog.Symbols) *ssa.Store {
	for _, store := range stores {
		if fields.Match(code.FieldName(store.Addr)) {
			return store
		}
	}
	return nil
}

func allArguments(call *ssa.Call) []ssa.Value { return code.Arguments(&call.Call) }

func receiverOnly(call *ssa.Call) []ssa.Value { return []ssa.Value{code.Receiver(&call.Call)} }
