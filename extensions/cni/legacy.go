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

// removeLegacy reports progress until they have gone, which is how their controller says that it has cleaned up.
func (p *pass) removeLegacy(ctx context.Context) error {
	var remaining []string
	for _, legacy := range p.legacy {
		found, err := p.findLegacy(ctx, legacy)
		if found != nil && found.GetDeletionTimestamp() == nil {
			if err = p.deleteLegacy(ctx, found); err == nil {
				found, err = p.findLegacy(ctx, legacy)
			}
		}
		if err != nil {
			return fmt.Errorf("removing the legacy installation %s: %w", legacy, err)
		}
		if found != nil {
			remaining = append(remaining, legacy.String())
		}
	}
	if p.releaseIsLegacy && len(remaining) == 0 { // The next pass sees whether it has gone with its owner.
		remaining = []string{"the Helm release " + p.release.String()}
	}
	if len(remaining) > 0 {
		return actuator.InProgress(30, "Waiting for the legacy installation to go: "+strings.Join(remaining, ", "), gatePeriod)
	}
	return nil
}

// deleteLegacy first makes sure of the chart and its values, so that the cluster is not left without a CNI.
func (p *pass) deleteLegacy(ctx context.Context, found client.Object) error {
	loaded, err := p.loadCharts(ctx)
	if err != nil {
		return err
	}
	if err := p.release.Try(ctx, loaded, p.values); err != nil {
		return err
	}
	p.release.Log.Info("Deleting a legacy installation", "kind", found.GetObjectKind().GroupVersionKind().Kind, "legacyName", found.GetName())
	return client.IgnoreNotFound(actuator.Client(ctx).Delete(ctx, found))
}

func (p *pass) hasLegacy(ctx context.Context) (bool, error) {
	for _, legacy := range p.legacy {
		if found, err := p.findLegacy(ctx, legacy); found != nil || err != nil {
			return found != nil, err
		}
	}
	return false, nil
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
