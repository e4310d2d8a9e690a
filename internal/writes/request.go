package writes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/objects"
)

type verb int

const (
	create verb = iota
	update
	remove
)

type sender = func(context.Context, client.Client) error

// request is one write.
type request struct {
	verb verb
	obj  client.Object
	// patch is nil for a write of the whole object.
	patch       client.Patch
	subresource string
	// trial marks a request that stores nothing, such as the caller's own dry run. It is sent, and not noted.
	trial bool
	send  sender
}

func (r request) mayCreate() bool {
	return r.verb == create || r.subresource == "" && r.patch != nil && r.patch.Type() == types.ApplyPatchType
}

// do sends a request and notes it. A dry run cannot go to the server if it builds on an earlier one, which the
// server has forgotten, and is then imitated.
func (c recording) do(ctx context.Context, r request) error {
	log := logOf(ctx)
	if log == nil {
		return r.send(ctx, c.Client)
	}
	ctx = passOn(ctx)
	target, err := c.targetOf(r.obj, client.ObjectKeyFromObject(r.obj))
	switch {
	case err != nil:
		return err
	case r.trial, !log.Dry && target == log.Subject:
		return r.send(ctx, c.server(log))
	case r.subresource != "" && r.subresource != "status":
		return c.doOpaque(ctx, log, target, r)
	}
	before, touched := log.pretended(target)
	if !touched && r.verb != create {
		// A real write does not depend on the right to read, or on a read that succeeds.
		if before, err = c.read(ctx, r.obj); err != nil && log.Dry {
			return fmt.Errorf("reading %s %s for the plan: %w", target.Kind.Kind, target.Name, err)
		}
	}
	if !touched {
		err = r.send(ctx, c.server(log))
	}
	// The namespace or the CRD may be one that is not there yet.
	if touched || log.Dry && r.mayCreate() && (apierrors.IsNotFound(err) || meta.IsNoMatchError(err)) {
		err = r.imitate(target, before)
	}
	if err != nil {
		return err
	}
	if log.Dry && r.verb != remove { // An optimistic lock needs one.
		r.obj.SetResourceVersion(cmp.Or(r.obj.GetResourceVersion(), "1"))
	}
	target.Name = cmp.Or(r.obj.GetName(), target.Name, r.obj.GetGenerateName())
	log.note(target, before, r.result(before))
	return nil
}

// doOpaque is for a subresource whose answer is not the object.
func (c recording) doOpaque(ctx context.Context, log *Log, target Target, r request) error {
	err := r.send(ctx, c.server(log))
	if content, _ := log.pretended(target); content != nil && apierrors.IsNotFound(err) {
		err = nil
	}
	if target.Subresource = r.subresource; err == nil {
		log.note(target, nil, nil)
	}
	return err
}

func (c recording) server(log *Log) client.Client {
	if log.Dry {
		return client.NewDryRunClient(c.Client)
	}
	return c.Client
}

func (c recording) targetOf(obj client.Object, key client.ObjectKey) (Target, error) {
	kind, err := c.GroupVersionKindFor(obj)
	if namespaced, unknown := c.IsObjectNamespaced(obj); unknown == nil && !namespaced {
		key.Namespace = ""
	}
	return Target{Cluster: c.cluster, Kind: kind.GroupKind(), ObjectKey: key}, err
}

// read returns nil for an object that does not exist. An unstructured read bypasses a manager's cache.
func (c recording) read(ctx context.Context, like client.Object) ([]byte, error) {
	stored := &unstructured.Unstructured{}
	kind, _ := c.GroupVersionKindFor(like)
	stored.SetGroupVersionKind(kind)
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(like), stored); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return stored.MarshalJSON()
}

// result is the object after a write that has succeeded. The answer's Go type may lack fields, which have not gone.
func (r request) result(before []byte) []byte {
	if r.verb == remove {
		return nil
	}
	answer, _ := json.Marshal(r.obj)
	known := objects.Blank(r.obj)
	if before == nil || json.Unmarshal(before, known) != nil {
		return answer
	}
	known.GetObjectKind().SetGroupVersionKind(r.obj.GetObjectKind().GroupVersionKind())
	asKnown, _ := json.Marshal(known)
	difference, _ := jsonpatch.CreateMergePatch(asKnown, answer)
	after, _ := jsonpatch.MergePatch(before, difference)
	return after
}

// imitate leaves in the request's object what a server would answer, short of defaults and of merging lists by key.
func (r request) imitate(target Target, current []byte) error {
	switch {
	case r.verb == create && current != nil:
		return apierrors.NewAlreadyExists(target.resource(), target.Name)
	case current == nil && !r.mayCreate():
		return apierrors.NewNotFound(target.resource(), target.Name)
	case r.patch == nil:
		return nil
	case current == nil:
		current = []byte("{}")
	}
	data, err := r.patch.Data(r.obj)
	if err == nil {
		current, err = patched(current, r.patch.Type(), data)
	}
	if err != nil {
		return err
	}
	return decode(target, current, r.obj)
}

func patched(content []byte, kind types.PatchType, patch []byte) ([]byte, error) {
	if kind == types.JSONPatchType {
		steps, err := jsonpatch.DecodePatch(patch)
		if err != nil {
			return nil, err
		}
		return steps.Apply(content)
	}
	patch, err := yaml.YAMLToJSON(patch)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(content, patch)
}

// decode replaces an object as a read would.
func decode(target Target, content []byte, into client.Object) error {
	if content == nil {
		return apierrors.NewNotFound(target.resource(), target.Name)
	}
	fresh, kind := objects.Blank(into), into.GetObjectKind().GroupVersionKind()
	if !kind.Empty() { // A typed object is encoded without its kind, which an unstructured one cannot do without.
		content, _ = jsonpatch.MergePatch(content, fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q}`, kind.GroupVersion(), kind.Kind))
	}
	if err := json.Unmarshal(content, fresh); err != nil {
		return err
	}
	objects.Assign(into, fresh)
	return nil
}

func (t Target) resource() schema.GroupResource {
	resource, _ := meta.UnsafeGuessKindToResource(t.Kind.WithVersion(""))
	return resource.GroupResource()
}
