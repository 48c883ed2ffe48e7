package vet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/caulk-dev/caulk/internal/catalog"
)

// baselineFormat is the version of the file.
const baselineFormat = 1

// A baseline lists the findings that a team has accepted for now, one item for each.
type baseline struct {
	Format   int        `yaml:"caulk_vet_baseline"`
	Findings []accepted `yaml:"findings"`
}

// A mark tells a finding from others, and has no file or line in it.
type mark struct {
	Kind     catalog.Kind `yaml:"kind"`
	Function string       `yaml:"function"`
	// Code is the gist of the site, such as "grpc.NewClient".
	Code string `yaml:"code"`
}

type accepted struct {
	mark `yaml:",inline"`
	// Severity is the check's own, whatever the config makes of it.
	Severity Severity `yaml:"severity"`
}

// readBaseline gives an empty baseline for no path, and for a file that is about to be written and is
// missing or empty. Any other file must be a baseline, so that none is overwritten by mistake.
func readBaseline(path string, rewriting bool) (*baseline, error) {
	b := &baseline{}
	if path == "" {
		return b, nil
	}
	err := readYAML(path, b)
	isMissing := errors.Is(err, fs.ErrNotExist)
	switch {
	case rewriting && (isMissing || err == nil && b.Format == 0 && b.Findings == nil):
		return b, nil
	case isMissing:
		return nil, fmt.Errorf("there is no baseline %s. Add --write-baseline to make it", path)
	case b.Format > baselineFormat:
		return nil, fmt.Errorf("the baseline %s has format %d, which needs a newer caulk", path, b.Format)
	case err == nil && b.Format != baselineFormat:
		err = errors.New("it has no line caulk_vet_baseline: 1")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the baseline %s: %w. Mend it, or remove it and add --write-baseline", path, err)
	}
	return b, nil
}

// take reports whether the baseline has a finding, and uses that item up. An accepted warning does not
// cover the error that it has since become.
func (b *baseline) take(f accepted) bool {
	i := slices.Index(b.Findings, f)
	if i < 0 {
		i = slices.Index(b.Findings, accepted{f.mark, Error})
	}
	if i >= 0 {
		b.Findings = slices.Delete(b.Findings, i, i+1)
	}
	return i >= 0
}

// Baseline returns the text of a baseline that accepts every finding.
func (r *Result) Baseline() ([]byte, error) {
	b := baseline{Format: baselineFormat, Findings: []accepted{}}
	for _, f := range r.Findings {
		b.Findings = append(b.Findings, f.accepted)
	}
	slices.SortFunc(b.Findings, func(x, y accepted) int {
		return cmp.Or(cmp.Compare(x.Function, y.Function), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Code, y.Code), cmp.Compare(x.Severity, y.Severity))
	})
	text := bytes.NewBufferString("# Findings that caulk vet does not report. Rewrite it with --write-baseline.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(b), encoder.Close())
	return text.Bytes(), err
}

// gist names what is called, made, sent on or indexed at a site. It leaves out arguments and bodies,
// which change more often.
func (w writer) gist(site token.Pos) string {
	for _, node := range w.enclosing(site) {
		switch node := node.(type) {
		case *ast.CallExpr:
			return types.ExprString(node.Fun)
		case *ast.CompositeLit:
			if node.Type != nil {
				return types.ExprString(node.Type) + "{}"
			}
		case *ast.IndexExpr:
			return types.ExprString(node.X) + "[]"
		case *ast.SendStmt:
			return types.ExprString(node.Chan) + " <-"
		case *ast.UnaryExpr:
			if node.Op == token.ARROW {
				return types.ExprString(node)
			}
		case *ast.GoStmt:
			return "go " + types.ExprString(node.Call.Fun)
		case *ast.DeferStmt:
			return "defer " + types.ExprString(node.Call.Fun)
		case ast.Stmt:
			return ""
		}
	}
	return ""
}
