package port

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
)

// method is one of an actuator's methods, in the shape that Gardener's library asks for.
type method struct {
	*ast.FuncDecl
	receiverType, kind string
}

var methodNames = []string{"Reconcile", "Restore", "Migrate", "Delete", "ForceDelete"}

// methodsOf returns the file's methods that take a context, a logger and an extension object.
func methodsOf(f *sourceFile) (methods []method) {
	for _, decl := range f.syntax.Decls {
		function, ok := decl.(*ast.FuncDecl)
		if !ok || function.Recv.NumFields() != 1 || function.Body == nil || !slices.Contains(methodNames, function.Name.Name) || len(function.Type.Params.List) < 3 {
			continue
		}
		params := function.Type.Params.List
		pointer, ok := params[2].Type.(*ast.StarExpr)
		if _, logger := f.imported(params[1].Type); !ok || logger != "Logger" {
			continue
		}
		if pkgPath, kind := f.imported(pointer.X); pkgPath == replacements().imports["extensionsv1alpha1"] {
			methods = append(methods, method{function, strings.TrimPrefix(source(function.Recv.List[0].Type), "*"), kind})
		}
	}
	return methods
}

func (m method) lacksCluster() bool { return len(m.Type.Params.List) == 3 }

// returnsMore is true of Reconcile and Restore, for a ControlPlane and an OperatingSystemConfig.
func (m method) returnsMore() bool {
	return m.kind == "ControlPlane" && m.Type.Results.NumFields() == 2 || m.kind == "OperatingSystemConfig" && m.Type.Results.NumFields() == 5
}

// actuators returns the methods of the package's types that have both Reconcile and Delete, by type and name.
func (x *fixer) actuators() map[string]map[string]method {
	found := map[string]map[string]method{}
	for _, f := range x.file.pkg.files {
		for _, m := range methodsOf(f) {
			if found[m.receiverType] == nil {
				found[m.receiverType] = map[string]method{}
			}
			found[m.receiverType][m.Name.Name] = m
		}
	}
	for name, methods := range found {
		// One that wraps another actuator may have a single method of its own.
		if reconcile := methods["Reconcile"]; reconcile.FuncDecl == nil || methods["Delete"].FuncDecl == nil && !reconcile.returnsMore() {
			delete(found, name)
		}
	}
	return found
}

func (x *fixer) fixActuators() {
	actuators := x.actuators()
	for _, m := range methodsOf(x.file) {
		siblings := actuators[m.receiverType]
		if siblings == nil {
			continue
		}
		clusterName := x.fixCalls(m, siblings)
		if m.returnsMore() {
			x.wrap(m)
		} else if m.lacksCluster() {
			x.addCluster(m, clusterName)
		}
		if m.Name.Name == "Delete" && (m.kind == "BackupBucket" || m.kind == "Bastion") {
			x.complete(m, siblings)
		}
	}
}

// fixCalls adapts a method's calls of its siblings, and returns the name that its Cluster needs for that.
func (x *fixer) fixCalls(m method, siblings map[string]method) string {
	clusterName := "_"
	for n := range ast.Preorder(m.Body) {
		call, ok := n.(*ast.CallExpr)
		if !ok {
			continue
		}
		selector, ok := call.Fun.(*ast.SelectorExpr)
		if names := m.Recv.List[0].Names; !ok || len(names) == 0 || source(selector.X) != names[0].Name {
			continue
		}
		switch callee := siblings[selector.Sel.Name]; {
		case callee.FuncDecl == nil:
		case callee.returnsMore():
			x.edits[selector.Sel] = func() string { return x.innerName(callee) }
		case callee.lacksCluster() && m.lacksCluster() && !m.returnsMore() && len(call.Args) == 3:
			clusterName = fresh("c", func(name string) bool { return mentions(m.FuncDecl, name) })
			x.edits[call.Args[2]] = func() string { return x.text(call.Args[2]) + ", " + clusterName }
		}
	}
	return clusterName
}

func mentions(root ast.Node, name string) bool {
	for n := range ast.Preorder(root) {
		if ident, ok := n.(*ast.Ident); ok && ident.Name == name {
			return true
		}
	}
	return false
}

func (x *fixer) addCluster(m method, name string) {
	last := m.Type.Params.List[2]
	if len(last.Names) == 0 {
		name = ""
	}
	x.edits[last] = func() string { return x.text(last) + ", " + name + x.qualify(" *cluster.Cluster") }
}

// innerName is what a method with further results is renamed to.
func (x *fixer) innerName(m method) string {
	return fresh(strings.ToLower(m.Name.Name)+m.kind, func(name string) bool {
		return slices.ContainsFunc(x.file.pkg.files, func(f *sourceFile) bool { return mentions(f.syntax, name) })
	})
}

// The bodies of the methods that stand before a renamed one, whose name they take.
var wrappers = map[string]string{
	"ControlPlane": `if repeat, err := a.%s(ctx, log, obj, c); err != nil || !repeat {
		return err
	}
	return actuator.RepeatAfter(2 * time.Second)`,
	"OperatingSystemConfig": `userData, units, files, inPlaceUpdates, err := a.%s(ctx, log, obj)
	if err != nil {
		return err
	}
	obj.Status.ExtensionUnits, obj.Status.ExtensionFiles, obj.Status.InPlaceUpdates = units, files, inPlaceUpdates
	return actuator.SetUserData(ctx, obj, userData)`,
}

// wrap leaves a method's body and results as they are, under another name, and adds one that hands the results on.
func (x *fixer) wrap(m method) {
	x.edits[m.Name] = func() string { return x.innerName(m) }
	x.declare(m, m.Name.Name, "", fmt.Sprintf(wrappers[m.kind], x.innerName(m)))
}

// complete adds the methods that Gardener's interface lacks for a kind that does not move.
func (x *fixer) complete(m method, siblings map[string]method) {
	for _, name := range []string{"Restore", "Migrate"} {
		if siblings[name].FuncDecl == nil {
			x.declare(m, name, "// "+name+" is never called for a "+m.kind+".\n", "return nil")
		}
	}
}

// declare appends a method with the receiver and the parameters of another.
func (x *fixer) declare(like method, name, comment, body string) {
	params := like.Type.Params.List
	x.appended += fmt.Sprintf("\n%sfunc (a %s) %s(ctx %s, log %s, obj %s, c %s) error {\n%s\n}\n", comment, source(like.Recv.List[0].Type), name,
		source(params[0].Type), source(params[1].Type), source(params[2].Type), x.qualify("*cluster.Cluster"), x.qualify(body))
}
