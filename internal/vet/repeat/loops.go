package repeat

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// A loop is one that goes on for as long as the process does, as far as its form shows.
type loop struct {
	body *ast.BlockStmt
	what string
}

func (l loop) holds(pos token.Pos) bool { return l.body.Pos() <= pos && pos < l.body.End() }

// findLoops returns fn's loops over a channel, and its loops with no counter that wait for something
// or have no way out but an error. That leaves out loops that count, page or parse.
func findLoops(fn *ssa.Function, r *rules) []loop {
	if fn.Syntax() == nil {
		return nil
	}
	var loops []loop
	ast.Inspect(fn.Syntax(), func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return node == fn.Syntax()
		case *ast.RangeStmt:
			if rangesOverChannel(fn, node) {
				loops = append(loops, loop{node.Body, "loops over a channel"})
			}
		case *ast.ForStmt:
			waiting := waits(node.Body, r) || pauses(node.Body.List, r) ||
				node.Post != nil && (waits(node.Post, r) || pauses([]ast.Stmt{node.Post}, r))
			if node.Cond == nil && (waiting || !canFinish(node.Body)) || waiting && isOpenEnded(node) {
				loops = append(loops, loop{node.Body, "loops without end"})
			}
		}
		return true
	})
	return loops
}

func rangesOverChannel(fn *ssa.Function, statement *ast.RangeStmt) bool {
	for instr := range code.Instructions(fn) {
		if receive, ok := instr.(*ssa.UnOp); ok && receive.Op == token.ARROW && receive.Pos() == statement.For {
			return true
		}
	}
	return false
}

// isOpenEnded reports whether a loop's condition is true, or that a context has not ended.
func isOpenEnded(statement *ast.ForStmt) bool {
	if compare, ok := statement.Cond.(*ast.BinaryExpr); ok {
		call, ok := compare.X.(*ast.CallExpr)
		return ok && compare.Op == token.EQL && calledName(call) == "Err"
	}
	return statement.Cond != nil && types.ExprString(statement.Cond) == "true"
}

func calledName(call *ast.CallExpr) string {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.Sel.Name
	}
	return ""
}

func waits(body ast.Node, r *rules) bool {
	return contains(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.UnaryExpr:
			return node.Op == token.ARROW
		case *ast.CallExpr:
			return slices.Contains(r.Waits, calledName(node))
		}
		return false
	})
}

func pauses(statements []ast.Stmt, r *rules) bool {
	return slices.ContainsFunc(statements, func(statement ast.Stmt) bool {
		expression, ok := statement.(*ast.ExprStmt)
		if !ok {
			return false
		}
		call, ok := expression.X.(*ast.CallExpr)
		return ok && slices.Contains(r.Pauses, calledName(call))
	})
}

// canFinish reports whether a loop has a break, or a return that does not pass on an error.
func canFinish(body ast.Node) bool {
	return contains(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BranchStmt:
			return node.Tok == token.BREAK || node.Tok == token.GOTO
		case *ast.ReturnStmt:
			return len(node.Results) == 0 || !contains(node.Results[len(node.Results)-1], func(node ast.Node) bool {
				name, ok := node.(*ast.Ident)
				return ok && (name.Name == "err" || name.Name == "Err")
			})
		}
		return false
	})
}

// contains reports whether any node outside function literals matches.
func contains(root ast.Node, match func(ast.Node) bool) bool {
	found := false
	ast.Inspect(root, func(node ast.Node) bool {
		_, isLiteral := node.(*ast.FuncLit)
		found = found || match(node)
		return !found && !isLiteral
	})
	return found
}
