package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objectfile"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/app/internal/manifests"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// manifest is an object in a file of --plan.
type manifest struct {
	written, applied *unstructured.Unstructured
	// paused says that applied has had a pause taken off: whoever asks about one object wants to see past that.
	paused bool
}

func (m *manifest) String() string {
	return nameOf(m.written.GetKind(), m.written.GetNamespace(), m.written.GetName())
}

func nameOf(kind, namespace, name string) string {
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}

func readManifests(paths []string) (all []*manifest, err error) {
	for _, path := range paths {
		read, err := objectfile.Read(path)
		if err != nil {
			return nil, fmt.Errorf("--plan=%s: %w", path, err)
		}
		if len(read) == 0 {
			return nil, fmt.Errorf("--plan=%s has no objects; check the file, or the command that feeds it", path)
		}
		for _, obj := range read {
			all = append(all, &manifest{written: obj})
		}
	}
	return all, nil
}

// suppose returns a context in which reads find the manifests applied, so that an object may come with its Secret.
func (p *planning) suppose(ctx context.Context, given []*manifest, namespace string) (context.Context, error) {
	supposed, seen := &writes.Log{Dry: true}, map[writes.Target]bool{}
	for _, m := range given {
		if err := p.apply(ctx, m, namespace); err != nil {
			return nil, fmt.Errorf("%s: %w", m, err)
		}
		target := writes.Target{Kind: m.applied.GroupVersionKind().GroupKind(), ObjectKey: client.ObjectKeyFromObject(m.applied)}
		if seen[target] && m.written.GetGenerateName() == "" {
			return nil, fmt.Errorf("%s is in the manifests twice; remove one", m)
		}
		seen[target] = true
		if err := supposed.Pretend(target, m.applied); err != nil {
			return nil, err
		}
	}
	p.manifests = given
	return supposed.Into(ctx), nil
}

func (p *planning) apply(ctx context.Context, m *manifest, namespace string) error {
	stored, err := p.locate(ctx, m.written, namespace)
	if err != nil {
		return err
	}
	if m.applied, err = manifests.Applied(m.written, stored); err != nil {
		return err
	}
	if m.paused, _ = operation.Switch(m.applied, operation.AnnotationPaused); m.paused {
		unstructured.RemoveNestedField(m.applied.Object, "metadata", "annotations", operation.AnnotationPaused)
	}
	return nil
}

// locate completes a manifest's name, and returns the stored object of that name or nil.
func (p *planning) locate(ctx context.Context, written *unstructured.Unstructured, namespace string) (*unstructured.Unstructured, error) {
	kind := written.GroupVersionKind()
	written.SetName(cmp.Or(written.GetName(), written.GetGenerateName()+"xxxxx"))
	known := p.live.Scheme().Recognizes(kind)
	for served := range p.kinds {
		known = known || strings.EqualFold(served.Kind, kind.Kind)
	}
	switch namespaced, err := p.live.IsObjectNamespaced(written); {
	case meta.IsNoMatchError(err) && (known || kind.Group == extensionsv1alpha1.SchemeGroupVersion.Group):
		return nil, fmt.Errorf("%w; correct its kind and apiVersion, or install the CRD: trellis crds | kubectl apply --server-side -f -", err)
	case meta.IsNoMatchError(err): // It is someone else's, and may come with its CRD.
		return nil, nil
	case err != nil:
		return nil, err
	case namespaced:
		written.SetNamespace(cmp.Or(written.GetNamespace(), namespace))
	default:
		written.SetNamespace("")
	}
	stored := objects.Blank(written)
	err := p.live.Get(ctx, client.ObjectKeyFromObject(written), stored)
	// A file may hold much that the extension has no right to read, and no need to.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && !p.kinds[kind.GroupKind()] {
		return nil, nil
	}
	return stored, err
}
