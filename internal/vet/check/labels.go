package check

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// checkLabels reports a metric vector that is given an object's name or UID as a label, if no code
// deletes any of its series. A function that uses one vector many times has one finding.
func (c *checker) checkLabels(s site) *Leak {
	call := &s.Instruction.(*ssa.Call).Call
	vector := code.Receiver(call)
	if vector == nil {
		return nil
	}
	id := c.identityIn(code.Arguments(call)[1:]...)
	if id.part == "" || c.isMadeEachTime(vector) {
		return nil
	}
	origins := c.origins(vector)
	if len(origins) == 0 || overlap(origins, c.deletedVectors(s.resource)) || overlap(origins, c.labelled[s.Parent()]) {
		return nil
	}
	if c.labelled[s.Parent()] == nil {
		c.labelled[s.Parent()] = map[ssa.Value]bool{}
	}
	maps.Copy(c.labelled[s.Parent()], origins)
	leak := c.leakAt(s, "a metric is labelled with "+id.String()+" on a path that repeats, and its series are never deleted", s.Instruction)
	if id.lasting {
		leak.Problem += "; it grows only as those are replaced"
		leak.Warning = true
	}
	return leak
}

// origins returns the globals that a vector may be, and the calls that may have made it.
func (c *checker) origins(vectors ...ssa.Value) map[ssa.Value]bool {
	origins := map[ssa.Value]bool{}
	c.Trace(code.Trace{Through: func(call *ssa.Call) []ssa.Value {
		if strings.HasSuffix(code.TargetName(&call.Call), "CurryWith") {
			return receiverOnly(call)
		}
		origins[call] = true
		return nil
	}, Visit: func(v ssa.Value) bool {
		if global, ok := v.(*ssa.Global); ok && c.Owns(global.Pkg.Pkg) {
			origins[v] = true
		}
		// A vector's methods may be those of a struct that it embeds.
		if field, base := code.Field(v); field != nil && field.Embedded() && !c.Owns(field.Pkg()) {
			maps.Copy(origins, c.origins(base))
		}
		return true
	}}, vectors...)
	return origins
}

func (c *checker) deletedVectors(r *catalog.Resource) map[ssa.Value]bool {
	if deleted, ok := c.deleted[r]; ok {
		return deleted
	}
	var vectors []ssa.Value
	for instr := range c.Instructions() {
		site, ok := instr.(ssa.CallInstruction)
		if !ok || !slices.Contains(r.Release, code.TargetName(site.Common())) {
			continue
		}
		// The vector is the receiver, or the argument of a registry's method.
		vectors = append(vectors, code.Arguments(site.Common())...)
	}
	c.deleted[r] = c.origins(vectors...)
	return c.deleted[r]
}

func overlap[K comparable](a, b map[K]bool) bool {
	for v := range a {
		if b[v] {
			return true
		}
	}
	return false
}
