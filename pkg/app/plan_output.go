package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/linediff"
	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// wholePlan is what --plan-format=json prints.
type wholePlan struct {
	Version int          `json:"version"`
	Seed    string       `json:"seed"`
	Objects []objectPlan `json:"objects"`
	// NotServed names the manifests that are for others.
	NotServed []string `json:"notServed,omitempty"`
}

type objectPlan struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	controller.Plan
	Error  string `json:"error,omitempty"`
	NoPlan bool   `json:"noPlan,omitempty"`
}

func newObjectPlan(kind string, obj client.Object, plan controller.Plan, err error) objectPlan {
	o := objectPlan{Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), Plan: plan, NoPlan: errors.Is(err, controller.ErrNoPlan)}
	if err != nil {
		o.Error = err.Error()
	}
	return o
}

func (o objectPlan) String() string { return nameOf(o.Kind, o.Namespace, o.Name) }

func (o objectPlan) failed() bool { return o.Error != "" }

func (o objectPlan) changes() bool {
	return slices.ContainsFunc(o.Changes, func(c actuator.Change) bool { return c.Action != actuator.ChangeAdopt })
}

func (o objectPlan) disrupts() bool {
	return slices.ContainsFunc(o.Changes, func(c actuator.Change) bool { return c.Disruption != "" })
}

func (w wholePlan) print(out io.Writer, format string) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(w)
	}
	var lines []string
	for _, o := range w.Objects {
		if details := o.details(); len(details) > 0 {
			lines = append(append(append(lines, o.String()), details...), "")
		}
	}
	if len(w.NotServed) > 0 {
		lines = append(lines, "Not served by this extension: "+strings.Join(w.NotServed, ", "))
	}
	lines = append(lines, fmt.Sprintf("Seed %s: of %s, %d would change something (%d disruptive), and %d have no complete plan.",
		w.Seed, phrase.Count(len(w.Objects), "object"), w.count(objectPlan.changes), w.count(objectPlan.disrupts), w.count(objectPlan.failed)))
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, redact.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}

func (w wholePlan) count(holds func(objectPlan) bool) (n int) {
	for _, o := range w.Objects {
		if holds(o) {
			n++
		}
	}
	return n
}

func (o objectPlan) details() (lines []string) {
	for _, c := range o.Changes {
		heading := fmt.Sprintf("  %s %s", c.Action, c.Target)
		if c.Disruption != "" {
			heading += " (DISRUPTIVE: " + c.Disruption + ")"
		}
		lines = append(lines, heading)
		for _, line := range linediff.Marked(linediff.Lines(c.Before), linediff.Lines(c.After)) {
			lines = append(lines, "    "+line)
		}
	}
	for _, note := range o.Notes {
		lines = append(lines, "  "+note)
	}
	if o.failed() {
		lines = append(lines, "  error: "+o.Error)
	}
	return lines
}
