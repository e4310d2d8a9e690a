package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Operation is what a story disturbs.
type Operation string

const (
	create    Operation = "create"
	reconcile Operation = "reconcile"
	remove    Operation = "delete"
	migrate   Operation = "migrate"
	restore   Operation = "restore"
)

// operations are tried in this order, the simplest first, so that the first finding is the easiest to read.
var operations = []Operation{create, reconcile, remove, migrate, restore}

// ParseOperations takes names in any case and order. None stands for all.
func ParseOperations(names []string) (chosen []Operation, err error) {
	for _, name := range names {
		op := Operation(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(operations, op) {
			return nil, fmt.Errorf("%q is no operation; choose from create, reconcile, delete, migrate and restore", name)
		}
		chosen = append(chosen, op)
	}
	return chosen, nil
}

func (op Operation) moves() bool { return op == migrate || op == restore }

// course is the shortest life of an object that has the operation in it.
func (op Operation) course() []Operation {
	switch {
	case op == reconcile:
		return []Operation{create, reconcile, remove}
	case op.moves():
		return []Operation{create, migrate, restore, remove}
	}
	return []Operation{create, remove}
}

type fault string

const (
	killBefore fault = "kill-before"
	killAfter  fault = "kill-after"
	loseReply  fault = "lose-reply"
)

var faults = []fault{killBefore, killAfter, loseReply}

// Story is one life of the object, with a fault at the nth write of one operation. Without a fault it is a rehearsal.
type Story struct {
	operation Operation
	fault     fault
	nth       int
}

// ParseStory is the opposite of [Story.String].
func ParseStory(name string) (Story, error) {
	parts := strings.Split(strings.ToLower(strings.TrimSpace(name)), "/")
	story := Story{operation: Operation(parts[0])}
	if len(parts) == 3 {
		story.fault = fault(parts[1])
		story.nth, _ = strconv.Atoi(parts[2])
	}
	if !slices.Contains(operations, story.operation) || len(parts) > 1 && (!slices.Contains(faults, story.fault) || story.nth < 1) {
		return Story{}, fmt.Errorf("%q names no story; copy the name that a finding has, such as reconcile/kill-after/1", name)
	}
	return story, nil
}

func (s Story) String() string {
	if s.fault == "" {
		return string(s.operation)
	}
	return fmt.Sprintf("%s/%s/%d", s.operation, s.fault, s.nth)
}
