package cni

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// legacyObject is an object beside the Network through which something else installs the same CNI.
type legacyObject struct {
	kind schema.GroupKind
	name string
}

func (l legacyObject) String() string { return l.kind.String() + "/" + l.name }

func (p *pass) findLegacyObjects(ctx context.Context) error {
	for _, legacy := range p.legacy {
		found, err := p.findLegacy(ctx, legacy)
		if err != nil {
			return fmt.Errorf("looking for the legacy installation %s: %w", legacy, err)
		}
		if found != nil {
			p.legacyFound = append(p.legacyFound, found)
		}
	}
	return nil
}

// removeLegacy comes after the chart has taken the values, so that the cluster is not left without a CNI. It reports
// progress until they have gone, which is how their controller says that it has cleaned up.
func (p *pass) removeLegacy(ctx context.Context) error {
	if len(p.legacyFound) == 0 {
		return nil
	}
	for _, found := range p.legacyFound {
		if found.GetDeletionTimestamp() != nil {
			continue
		}
		if err := actuator.Client(ctx).Delete(ctx, found); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing the legacy installation %s: %w", nameOfLegacy(found), err)
		}
		actuator.Report(ctx, legacyChange(found))
	}
	p.legacyFound = nil
	if err := p.findLegacyObjects(ctx); err != nil {
		return err
	}
	var remaining []string
	for _, found := range p.legacyFound {
		remaining = append(remaining, nameOfLegacy(found))
	}
	if len(remaining) == 0 && p.releaseIsLegacy { // The next pass sees whether it has gone with its owner.
		remaining = []string{"the Helm release " + p.release.String()}
	}
	if len(remaining) > 0 {
		return actuator.InProgress(30, "Waiting for the legacy installation to go: "+strings.Join(remaining, ", "), gatePeriod)
	}
	p.forgetFindings()
	if err := p.decide(ctx); err != nil || len(p.legacyFound) == 0 { // They may have taken objects along.
		return err
	}
	return actuator.InProgress(30, "Waiting for the legacy installation to go, which has been made again", gatePeriod)
}

func nameOfLegacy(found client.Object) string {
	return legacyObject{kind: found.GetObjectKind().GroupVersionKind().GroupKind(), name: found.GetName()}.String()
}

func legacyChange(found client.Object) actuator.Change {
	return actuator.Change{
		Action: actuator.ChangeDelete, Target: "the legacy installation " + nameOfLegacy(found),
		Disruption: "the cluster may have no CNI until the chart has been installed, which is planned once this has gone",
	}
}

// findLegacy returns nil if the object or its kind does not exist.
func (p *pass) findLegacy(ctx context.Context, legacy legacyObject) (client.Object, error) {
	seed := actuator.Client(ctx)
	mapping, err := seed.RESTMapper().RESTMapping(legacy.kind)
	switch {
	case meta.IsNoMatchError(err):
		return nil, nil
	case err != nil:
		return nil, err
	case mapping.Scope.Name() != meta.RESTScopeNameNamespace:
		return nil, fmt.Errorf("the kind %s has no namespace; the operator must correct --legacy-object", legacy.kind)
	}
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := seed.Get(ctx, client.ObjectKey{Namespace: p.network.Namespace, Name: legacy.name}, found); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}
