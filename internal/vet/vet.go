// Package vet finds leaks in source code: resources that are made on a path that repeats, and never
// released. Its packages load the code (load), index it (code), decide what repeats (repeat) and
// judge each resource (check).
package vet

import (
	"bytes"
	"cmp"
	"context"
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/check"
	"github.com/caulk-dev/caulk/internal/vet/code"
	"github.com/caulk-dev/caulk/internal/vet/load"
)

// Options say what to analyse.
type Options struct {
	load.Options
	// Generated adds the findings in generated files. Calls through them are always followed.
	Generated bool
	// Config is the team's file. Empty means [ConfigName] beside go.mod, if that is there.
	Config string
	// Baseline is the file of the findings to leave out. With Rewrite, none is left out, and the file
	// need not exist.
	Baseline string
	Rewrite  bool
}

// Run analyses the packages that load. It fails only if there is nothing to analyse, or if the config
// or the baseline cannot be used.
func Run(ctx context.Context, known *catalog.Catalog, options Options) (*Result, error) {
	config, err := readConfig(options.Config, options.Dir, known)
	if err != nil {
		return nil, err
	}
	accepted, err := readBaseline(options.Baseline, options.Rewrite)
	if err != nil {
		return nil, err
	}
	source, err := load.Load(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	program := code.Index(source)
	leaks, err := check.Run(program, known, config.additions())
	if err != nil {
		return nil, err
	}
	base, _ := os.Getwd() // Without it, paths stay absolute.
	result := &Result{Schema: schema, Packages: len(source.Packages), Skipped: source.Skipped, Warnings: config.unmatched(program)}
	found := writer{program, base}.findings(leaks, options.Generated, result)

	result.Findings = []Finding{}
	for _, f := range found {
		f.Severity = cmp.Or(config.Severity[f.Kind], f.Severity)
		switch isAccepted := !options.Rewrite && accepted.take(f.accepted); {
		case f.Severity == off:
		case isAccepted:
			result.Baselined++
		default:
			result.Findings = append(result.Findings, f)
		}
	}
	if !options.Rewrite {
		result.Stale = len(accepted.Findings)
	}
	slices.SortStableFunc(result.Findings, inOrder)
	return result, nil
}

func inOrder(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
}

// findings returns one for each site, in order. What comments silence, it notes in result.
func (w writer) findings(leaks []check.Leak, generated bool, result *Result) []Finding {
	var findings []Finding
	for _, leak := range leaks {
		site := leak.Chain[len(leak.Chain)-1].Pos()
		if generated || !w.FileAt(site).Generated {
			findings = append(findings, w.finding(leak))
		}
	}
	// Each instance of a generic function, and each test variant of a package, has the site again.
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(inOrder(a, b), len(a.Chain)-len(b.Chain)) })
	seen := map[token.Position]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		if seen[w.Position(f.site)] {
			return true
		}
		seen[w.Position(f.site)] = true
		comment, hasReason := w.ignoreFor(f.site)
		if hasReason {
			result.Ignored++
		} else if comment.IsValid() {
			result.Warnings = append(result.Warnings, w.place(comment).Position()+": "+ignoreMark+" silences nothing without a reason. Add one after it")
		}
		return hasReason
	})
}

// A writer puts leaks in the terms of the source.
type writer struct {
	*code.Program
	// base is the folder that paths are relative to.
	base string
}

func (w writer) finding(leak check.Leak) Finding {
	f := Finding{
		Kind: leak.Entry.Kind, Severity: Error, Message: leak.Problem, Repeats: leak.Why,
		Fix:   cmp.Or(leak.Fix, leak.Entry.Fix),
		Chain: w.places(leak.Chain), Callers: w.places(leak.Callers),
	}
	site := leak.Chain[len(leak.Chain)-1]
	f.Place = w.place(w.start(site.Pos()))
	f.Function = code.FunctionName(code.Outermost(site.Parent()))
	if leak.Warning {
		f.Severity = Warning
	}
	if !leak.OwnFix {
		f.Fix += kitCaveat(f.Kind, w.Source)
	}
	f.site, f.accepted = site.Pos(), accepted{mark{f.Kind, f.Function, w.gist(site.Pos())}, f.Severity}
	return f
}

// places leaves out the compiler's wrappers, which have no place.
func (w writer) places(steps []ssa.Instruction) []Place {
	var places []Place
	for _, step := range steps {
		if w.FileAt(step.Pos()).Syntax != nil {
			place := w.place(w.start(step.Pos()))
			place.Function = code.FunctionName(step.Parent())
			places = append(places, place)
		}
	}
	return places
}

func (w writer) place(pos token.Pos) Place {
	position := w.Position(pos)
	if relative, err := filepath.Rel(w.base, position.Filename); err == nil && filepath.IsLocal(relative) {
		position.Filename = relative
	}
	return Place{File: position.Filename, Line: position.Line, Column: position.Column, Character: character(position)}
}

func character(position token.Position) int {
	text, _ := os.ReadFile(position.Filename) // A //line comment may name any file, and any line.
	lines := bytes.Split(text, []byte("\n"))
	if position.Line > len(lines) || position.Column < 1 || position.Column > len(lines[position.Line-1]) {
		return 0
	}
	return utf8.RuneCount(lines[position.Line-1][:position.Column-1]) + 1
}

// start moves from the bracket at which SSA places a call or a literal to where that begins, unless
// it is on an earlier line.
func (w writer) start(pos token.Pos) token.Pos {
	if nodes := w.enclosing(pos); len(nodes) > 0 && w.Position(nodes[0].Pos()).Line == w.Position(pos).Line {
		return nodes[0].Pos()
	}
	return pos
}

// enclosing returns the nodes around pos, the innermost first. The last is the file.
func (w writer) enclosing(pos token.Pos) []ast.Node {
	file := w.FileAt(pos).Syntax
	if file == nil {
		return nil
	}
	// With tests, a file that is in two variants of a package is still parsed once.
	nodes, _ := astutil.PathEnclosingInterval(file, pos, pos+1)
	return nodes
}
