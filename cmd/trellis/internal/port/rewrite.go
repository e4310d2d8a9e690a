package port

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"
)

// rewrite replaces the code that matches a pattern; replacements.txt has the notation.
type rewrite struct {
	pattern  ast.Node
	template string
	// dropsClient says that the result takes its client from the context.
	dropsClient bool
}

func parseRewrite(text string) (rewrite, error) {
	pattern, template, _ := strings.Cut(text, " => ")
	function, err := parser.ParseExpr("func() {" + pattern + "}")
	if err != nil || template == "" {
		return rewrite{}, fmt.Errorf("%q is not PATTERN => REWRITE", text)
	}
	r := rewrite{pattern: function.(*ast.FuncLit).Body.List[0], template: template, dropsClient: strings.Contains(pattern, ", c,")}
	if statement, ok := r.pattern.(*ast.ExprStmt); ok {
		r.pattern = statement.X
	}
	return r, nil
}

// head returns the part of a node that may name a symbol of Gardener's library, such as the function of a call. A
// pattern writes that part as F.
func head(n ast.Node) ast.Node {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return head(n.Rhs[0])
	case *ast.UnaryExpr:
		return head(n.X)
	case *ast.CallExpr:
		return n.Fun
	case *ast.CompositeLit:
		return n.Type
	}
	return n
}

// bindings are the expressions that a pattern's letters stand for.
type bindings map[string]ast.Expr

var flagLiteral = regexp.MustCompile(`^"--[\w-]+="$`)

func (b bindings) match(pattern, n ast.Node) bool {
	switch p := pattern.(type) {
	case *ast.Ident:
		e, ok := n.(ast.Expr)
		return ok && b.bind(p.Name, e)
	case *ast.BasicLit:
		e, ok := n.(*ast.BasicLit)
		return ok && e.Value == p.Value
	case *ast.SelectorExpr:
		e, ok := n.(*ast.SelectorExpr)
		return ok && e.Sel.Name == p.Sel.Name && b.match(p.X, e.X)
	case *ast.UnaryExpr:
		e, ok := n.(*ast.UnaryExpr)
		return ok && e.Op == p.Op && b.match(p.X, e.X)
	case *ast.KeyValueExpr:
		e, ok := n.(*ast.KeyValueExpr)
		return ok && source(e.Key) == source(p.Key) && b.match(p.Value, e.Value)
	case *ast.CompositeLit:
		e, ok := n.(*ast.CompositeLit)
		return ok && b.matchAll(p.Elts, e.Elts)
	case *ast.CallExpr:
		e, ok := n.(*ast.CallExpr)
		return ok && !e.Ellipsis.IsValid() && b.matchAll(p.Args, e.Args)
	case *ast.AssignStmt:
		s, ok := n.(*ast.AssignStmt)
		return ok && s.Tok == token.ASSIGN && b.matchAll(p.Lhs, s.Lhs) && b.matchAll(p.Rhs, s.Rhs)
	}
	return false
}

func (b bindings) matchAll(patterns, list []ast.Expr) bool {
	if len(patterns) != len(list) {
		return false
	}
	for i := range list {
		if !b.match(patterns[i], list[i]) {
			return false
		}
	}
	return true
}

func (b bindings) bind(name string, e ast.Expr) bool {
	switch {
	case name == "F":
		_, ok := e.(*ast.SelectorExpr)
		return ok
	case b[name] != nil:
		return source(b[name]) == source(e)
	case name == "flag" && !flagLiteral.MatchString(source(e)):
		return false
	case name == "true":
		return source(e) == name
	}
	b[name] = e
	return true
}

func source(e ast.Expr) string { return types.ExprString(e) }

// placeholder matches a letter of a template, and shows whether an operator or selector binds to it.
var placeholder = regexp.MustCompile(`([&+]?)\$(\w+)(\.\w)?`)

// fill returns a template with the text of each expression in place of its letter.
func (b bindings) fill(template string, text func(ast.Node) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(found string) string {
		parts := placeholder.FindStringSubmatch(found)
		value := text(b[parts[2]])
		switch b[parts[2]].(type) {
		case *ast.UnaryExpr, *ast.StarExpr, *ast.BinaryExpr:
			if parts[1]+parts[3] != "" {
				value = "(" + value + ")"
			}
		}
		return parts[1] + value + parts[3]
	})
}
