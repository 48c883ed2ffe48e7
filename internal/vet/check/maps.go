package check

import (
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// growingMaps reports each lasting map that repeating code writes under an object's name or UID, if
// no code deletes from it or replaces it. Guards do not count, since each new key passes them.
func (c *checker) growingMaps() []Leak {
	var leaks []Leak
	var settled map[code.Cell]bool
	for instr := range c.Instructions() {
		table, key := c.insertion(instr)
		if table == nil || !instr.Pos().IsValid() || !c.mayRepeat.Repeats(instr) || c.isMadeAnew(table) || isTestDouble(instr.Parent()) {
			continue
		}
		cells := c.cellsBehind(table)
		if len(cells) == 0 || !c.areLasting(cells) || c.endsWithItsLoop(instr, cells) {
			continue
		}
		if settled == nil {
			settled = c.prunedMaps()
		}
		if overlap(cells, settled) {
			continue
		}
		id := c.keyIdentityIn(key)
		if id.part == "" || id.lasting {
			continue
		}
		maps.Copy(settled, cells) // One finding for each map.
		chain, why := c.mayRepeat.Chain(instr)
		leaks = append(leaks, Leak{
			Entry: c.entry(catalog.UnboundedGrowth), Chain: chain, Why: why, Warning: true,
			Problem: "a map gains an entry under " + id.String() + " on a path that repeats, and none is ever deleted",
			Fix:     "Delete the entry when its object goes, or use a cache with a size limit or an expiry.",
		})
	}
	return leaks
}

// insertion returns the map, sync.Map or library's set that instr adds a key to, and the key.
func (c *checker) insertion(instr ssa.Instruction) (table, key ssa.Value) {
	switch instr := instr.(type) {
	case *ssa.MapUpdate:
		return instr.Map, instr.Key
	case *ssa.Call:
		receiver := code.Receiver(&instr.Call)
		if receiver != nil && isTable(receiver.Type()) && len(instr.Call.Args) > 1 && !c.CallsWritten(instr) &&
			slices.Contains([]string{"Store", "LoadOrStore", "Insert"}, code.TargetName(&instr.Call)) {
			return receiver, instr.Call.Args[1]
		}
	}
	return nil, nil
}

func isTable(t types.Type) bool {
	_, isMap := code.Deref(t).Underlying().(*types.Map)
	return isMap || code.TypeName(t) == "sync.Map"
}

// isTestDouble reports whether fn is a method of a fake or a mock, whose job is to record its calls.
func isTestDouble(fn *ssa.Function) bool {
	receiver := code.Outermost(fn).Signature.Recv()
	if receiver == nil {
		return false
	}
	name := strings.ToLower(path.Ext(code.TypeName(receiver.Type())))
	return strings.HasPrefix(name, ".fake") || strings.HasPrefix(name, ".mock")
}

// isMadeAnew spares most maps a trace.
func (c *checker) isMadeAnew(table ssa.Value) bool {
	made, ok := table.(*ssa.MakeMap)
	return ok && c.repeats.Repeats(made)
}

// cellsBehind returns the places that a map may be kept in, and those that may have made it.
func (c *checker) cellsBehind(tables ...ssa.Value) map[code.Cell]bool {
	cells := map[code.Cell]bool{}
	c.Trace(code.Trace{Visit: func(v ssa.Value) bool {
		// The values of a map are not that map, though a map of maps is one place.
		if !mayHaveTable(v.Type()) {
			return false
		}
		switch v.(type) {
		case *ssa.Field, *ssa.FieldAddr, *ssa.Global, *ssa.MakeMap:
			cells[c.CellOf(v)] = true
		case *ssa.Alloc:
			if code.TypeName(v.Type()) == "sync.Map" {
				cells[c.CellOf(v)] = true
			}
		}
		_, isMade := v.(*ssa.MakeMap)
		return !isMade
	}}, tables...)
	return cells
}

// mayHaveTable reports whether a map may be read from a value of type t without a field.
func mayHaveTable(t types.Type) bool {
	switch inner := t.Underlying().(type) {
	case *types.Pointer:
		return isTable(t) || isTable(inner.Elem())
	case *types.Slice:
		return isTable(inner.Elem())
	case *types.Tuple:
		return true
	case *types.Basic:
		return inner.Kind() == types.Invalid // the iterator of a range statement
	}
	return isTable(t)
}

// areLasting reports whether all the places of a map outlive a repetition: globals, fields of structs
// that only start-up code makes, and maps that are made once.
func (c *checker) areLasting(cells map[code.Cell]bool) bool {
	for cell := range cells {
		switch variable := cell.Variable.(type) {
		case *ssa.Global:
			if !c.Owns(variable.Pkg.Pkg) {
				return false
			}
		case ssa.Instruction:
			// Behind a guard, it is made once only if it goes into a field or a global.
			if c.repeats.Repeats(variable) || areLocal(cells) && c.mayRepeat.Repeats(variable) {
				return false
			}
		default:
			if !c.Owns(cell.Field.Pkg()) || slices.ContainsFunc(c.Reads(cell), c.isInPassingStruct) {
				return false
			}
		}
	}
	return true
}

func areLocal(cells map[code.Cell]bool) bool {
	for cell := range cells {
		if _, isLocal := cell.Variable.(ssa.Instruction); !isLocal {
			return false
		}
	}
	return true
}

// endsWithItsLoop reports whether a map is a variable of a loop that finishes, as a wait for a state does.
func (c *checker) endsWithItsLoop(write ssa.Instruction, cells map[code.Cell]bool) bool {
	return areLocal(cells) && c.mayRepeat.Looped(write) && c.canFinishAfter(write)
}

// isInPassingStruct reports whether a field's struct is data, or is of a type that repeating code makes.
func (c *checker) isInPassingStruct(selection ssa.Value) bool {
	if c.madeOften == nil {
		c.madeOften = map[string]bool{}
		for instr := range c.Instructions() {
			if alloc, ok := instr.(*ssa.Alloc); ok && isLiteral(alloc) && c.mayRepeat.Repeats(alloc) {
				c.noteMade(code.Deref(alloc.Type()))
			}
		}
	}
	field, base := code.Field(selection)
	return code.IsSerialised(base.Type(), field) || c.madeOften[code.TypeName(base.Type())]
}

// noteMade notes a struct, and those that it has inside.
func (c *checker) noteMade(t types.Type) {
	if structure, ok := t.Underlying().(*types.Struct); ok && !c.madeOften[code.TypeName(t)] {
		c.madeOften[code.TypeName(t)] = true
		for field := range structure.Fields() {
			c.noteMade(field.Type())
		}
	}
}

// prunedMaps returns the places of the maps that some code deletes from or replaces.
func (c *checker) prunedMaps() map[code.Cell]bool {
	var tables []ssa.Value
	filled := map[code.Cell]bool{}
	for instr := range c.Instructions() {
		switch instr := instr.(type) {
		case ssa.CallInstruction:
			name := strings.ToLower(code.Builtin(instr) + code.TargetName(instr.Common()))
			removes := slices.ContainsFunc([]string{"delete", "clear", "remove", "pop"}, func(verb string) bool { return strings.Contains(name, verb) })
			if arguments := code.Arguments(instr.Common()); removes && !c.CallsWritten(instr) && len(arguments) > 0 && isTable(arguments[0].Type()) {
				tables = append(tables, arguments[0])
			}
		case *ssa.Store:
			// The first store makes the map, unless it repeats. Any other replaces it.
			if cell := c.CellOf(instr.Addr); cell.Known() && isTable(instr.Val.Type()) {
				_, isMap := instr.Val.Type().Underlying().(*types.Map)
				_, base := code.Field(instr.Addr)
				_, isNew := base.(*ssa.Alloc)
				if !isNew && (filled[cell] || c.repeats.Repeats(instr) || !isMap && code.IsZero(instr.Val) || c.isSetByConstructor(cell)) {
					tables = append(tables, instr.Addr)
				}
				filled[cell] = filled[cell] || !isNew
			}
		}
	}
	return c.cellsBehind(tables...)
}

// isSetByConstructor reports whether a field is given a value in a composite literal.
func (c *checker) isSetByConstructor(cell code.Cell) bool {
	return cell.Field != nil && slices.ContainsFunc(c.Reads(cell), func(selection ssa.Value) bool {
		_, base := code.Field(selection)
		_, isNew := base.(*ssa.Alloc)
		return isNew && slices.ContainsFunc(code.Uses(selection), func(use ssa.Instruction) bool { _, ok := use.(*ssa.Store); return ok })
	})
}
