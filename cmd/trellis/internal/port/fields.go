package port

import (
	"go/ast"
	"slices"
)

// keepFields handles code that uses the fields of Gardener's Cluster struct, which are methods in cluster.Cluster. In a
// literal, and in the parameter of a function that only reads fields, the type becomes cluster.Contents, which has the
// same fields. An actuator's methods are left out, since they must take a cluster.Cluster.
func (x *fixer) keepFields() {
	contents := func() string { return x.qualify("cluster.Contents") }
	methods := methodsOf(x.file)
	for n := range ast.Preorder(x.file.syntax) {
		switch n := n.(type) {
		case *ast.CompositeLit:
			if x.isCluster(n.Type) {
				x.edits[n.Type] = contents
			}
		case *ast.FuncDecl:
			if n.Body == nil || slices.ContainsFunc(methods, func(m method) bool { return m.FuncDecl == n }) {
				continue
			}
			for _, param := range n.Type.Params.List {
				if pointer, ok := param.Type.(*ast.StarExpr); ok && x.isCluster(pointer.X) && len(param.Names) == 1 && x.onlyReads(n.Body, param.Names[0].Name) {
					x.edits[pointer.X] = contents
				}
			}
		}
	}
}

func (x *fixer) isCluster(e ast.Expr) bool {
	s, ok := x.file.symbolOf(e)
	return ok && s.name == "Cluster" && (s.pkg == controllerPackage || s.pkg == "pkg/extensions")
}

// onlyReads reports whether a body reads a variable's fields, and does not hand it to Gardener's library, whose
// replacements take a cluster.Cluster.
func (x *fixer) onlyReads(body *ast.BlockStmt, name string) (reads bool) {
	isVariable := func(e ast.Expr) bool { return source(e) == name }
	for n := range ast.Preorder(body) {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			reads = reads || isVariable(n.X)
		case *ast.CallExpr:
			if _, ok := x.file.symbolOf(n.Fun); ok && slices.ContainsFunc(n.Args, isVariable) {
				return false
			}
		}
	}
	return reads
}
