package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const concurrentReads = 8

type object = unstructured.Unstructured

var workloadKinds = []string{"DaemonSet", "Deployment", "StatefulSet"}

func isWorkload(obj *object) bool { return slices.Contains(workloadKinds, obj.GetKind()) }

// contentOf returns nil for nil.
func contentOf(obj *object) values.Values {
	if obj == nil {
		return nil
	}
	return obj.Object
}

// manifest is one object as JSON, which takes a fraction of the memory of its tree.
type manifest struct {
	kind    string
	encoded json.RawMessage
}

// manifestLimits leave room for a chart that has all of Calico's CRDs among its templates.
var manifestLimits = yamlfile.Limits{Text: 16 << 20, Values: 500_000}

// manifestsOf takes YAML that a tenant has had a hand in only once it has been checked against [manifestLimits].
func manifestsOf(documents string) ([]manifest, error) {
	var manifests []manifest
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(documents)); ; {
		var encoded json.RawMessage
		switch err := decoder.Decode(&encoded); {
		case errors.Is(err, io.EOF):
			return manifests, nil
		case err != nil:
			return nil, err
		case len(encoded) == 0 || string(encoded) == "null":
			continue
		}
		if err := yamlfile.Check(encoded, manifestLimits); err != nil { // The nesting, if Helm would see a string here.
			return nil, err
		}
		var obj object
		if err := obj.UnmarshalJSON(encoded); err != nil {
			return nil, errors.New("a document is not a Kubernetes object") // The error would quote it.
		}
		manifests = append(manifests, manifest{kind: obj.GetKind(), encoded: encoded})
	}
}

// decode returns new objects, of the given kinds or of all.
func decode(manifests []manifest, kinds ...string) []*object {
	var objects []*object
	for _, m := range manifests {
		if len(kinds) == 0 || slices.Contains(kinds, m.kind) {
			obj := &object{}
			_ = obj.UnmarshalJSON(m.encoded) // It has been decoded before.
			objects = append(objects, obj)
		}
	}
	return objects
}

func newObject(apiVersion, kind, namespace, name string) *object {
	obj := &object{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

func nameOf(obj *object) string {
	return obj.GetKind() + " " + strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/")
}

// pair is an object as we want it, and as the cluster has it. live is nil if it is missing.
type pair struct{ wanted, live *object }

// fetch reads the objects, and puts the wanted ones in the namespace where Helm puts them.
func (r *Release) fetch(ctx context.Context, wanted []*object) ([]pair, error) {
	pairs := make([]pair, len(wanted))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for i, obj := range wanted {
		pairs[i].wanted = obj
		group.Go(func() (err error) {
			pairs[i].live, err = r.get(ctx, obj)
			return err
		})
	}
	return pairs, group.Wait()
}

func (r *Release) get(ctx context.Context, wanted *object) (*object, error) {
	live := newObject(wanted.GetAPIVersion(), wanted.GetKind(), "", "")
	err := r.place(wanted)
	if err == nil {
		err = r.Remote.Client().Get(ctx, client.ObjectKeyFromObject(wanted), live)
	}
	switch {
	case isAbsent(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", nameOf(wanted), err)
	}
	return live, nil
}

func (r *Release) place(obj *object) error {
	switch namespaced, err := r.Remote.Client().IsObjectNamespaced(obj); {
	case err != nil:
		return err
	case !namespaced:
		obj.SetNamespace("")
	case obj.GetNamespace() == "":
		obj.SetNamespace(r.Namespace)
	}
	return nil
}

// isAbsent holds for a missing object, namespace or kind.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// apply returns the object as the server has it afterwards.
func (r *Release) apply(ctx context.Context, wanted *object, opts ...client.ApplyOption) (*object, error) {
	applied := wanted.DeepCopy()
	err := r.place(applied)
	if err == nil {
		opts = append(opts, client.FieldOwner(Manager), client.ForceOwnership)
		err = r.Remote.Client().Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), opts...)
	}
	if err != nil {
		return nil, fmt.Errorf("applying %s: %w", nameOf(wanted), err)
	}
	return applied, nil
}

func (r *Release) remove(ctx context.Context, live *object) error {
	err := r.Remote.Client().Delete(ctx, live, client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: new(live.GetUID())})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", nameOf(live), err)
	}
	return nil
}

// refuseHeld keeps us from fighting over an object with Gardener's resource manager.
func refuseHeld(pairs []pair) error {
	for _, p := range pairs {
		if p.live == nil {
			continue
		}
		if origin := p.live.GetAnnotations()[resourcesv1alpha1.OriginAnnotation]; origin != "" {
			return misconfigured(fmt.Errorf("%s is held by Gardener's ManagedResource %s; delete that first, "+
				"and if it kept its objects, remove their annotation %s", nameOf(p.live), origin, resourcesv1alpha1.OriginAnnotation))
		}
	}
	return nil
}
