package chart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template/parse"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// checkTemplates finds bad syntax, unknown functions, and helpers that were not embedded.
func checkTemplates(root *helmchart.Chart, dir string) error {
	// The engine parses every template before it runs one. Without values, running may well fail.
	if _, err := renderer.RenderWithContext(context.Background(), root, nil); err != nil && strings.HasPrefix(err.Error(), "parse error") {
		return fmt.Errorf("%w; correct the template", err)
	}
	trees, hasHelpers := map[string]*parse.Tree{}, false
	for _, c := range withSubcharts(root) {
		for _, file := range c.Templates {
			hasHelpers = hasHelpers || strings.HasPrefix(path.Base(file.Name), "_")
			tree, defined := parse.New(path.Join(c.ChartFullPath(), file.Name)), map[string]*parse.Tree{}
			tree.Mode = parse.SkipFuncCheck
			if _, err := tree.Parse(string(file.Data), "", "", defined); err != nil {
				return fmt.Errorf("%w; correct the template", err)
			}
			maps.Copy(trees, defined)
		}
	}
	if len(trees) == 0 {
		return errors.New("there is nothing in templates/; embed the whole folder, with //go:embed all:" + dir)
	}
	if hasHelpers { // Then an unknown name may be in a branch that is never taken.
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		for _, used := range included(trees[name].Root) {
			if isFile := name == trees[name].ParseName; isFile && trees[used] == nil {
				return fmt.Errorf("%s includes %q, which no file defines; if _helpers.tpl does, write //go:embed all:%s, "+
					`since Go otherwise leaves out files that begin with "_"`, name, used, dir)
			}
		}
	}
	return nil
}

// included returns the templates that a node calls by a literal name.
func included(node parse.Node) (names []string) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			return includedInAll(n.Nodes)
		}
	case *parse.ActionNode:
		return included(n.Pipe)
	case *parse.IfNode:
		return includedInBranch(n.BranchNode)
	case *parse.RangeNode:
		return includedInBranch(n.BranchNode)
	case *parse.WithNode:
		return includedInBranch(n.BranchNode)
	case *parse.TemplateNode:
		return []string{n.Name}
	case *parse.PipeNode:
		return includedInAll(n.Cmds)
	case *parse.CommandNode:
		if len(n.Args) > 1 && n.Args[0].String() == "include" {
			if name, literal := n.Args[1].(*parse.StringNode); literal {
				names = append(names, name.Text)
			}
		}
		return append(names, includedInAll(n.Args)...)
	}
	return nil
}

func includedInBranch(branch parse.BranchNode) []string {
	return includedInAll([]parse.Node{branch.Pipe, branch.List, branch.ElseList})
}

func includedInAll[N parse.Node](nodes []N) (names []string) {
	for _, node := range nodes {
		names = append(names, included(node)...)
	}
	return names
}
