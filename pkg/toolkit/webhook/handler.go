package webhook

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Request is one create or update. With the context that comes with it, actuator.Client and actuator.Secret reach the
// cluster that the extension works on, and the credentials that they read are masked in denials and logs.
type Request[T client.Object] struct {
	// New is what would be stored. A mutator changes it in place.
	New T
	// Old is what is stored now. It is nil for a create.
	Old T
	// Admission is the request as it came, with the namespace, the user and whether it is a dry run. Do not change it.
	Admission *admissionv1.AdmissionRequest
}

// Cluster returns the Cluster of the shoot that the request belongs to, from the cache. It is nil outside a shoot's
// namespace.
func (Request[T]) Cluster(ctx context.Context) (*cluster.Cluster, error) {
	c, err := callOf(ctx)
	if err != nil {
		return nil, err
	}
	return c.cluster(ctx)
}

// ShootNamespace returns the seed's namespace that the request belongs to. For a webhook in shoots it is that of the
// API server's Pod which has the caller's IP address, and otherwise the object's own.
func (Request[T]) ShootNamespace(ctx context.Context) (string, error) {
	c, err := callOf(ctx)
	if err != nil {
		return "", err
	}
	return c.shootNamespace(ctx)
}

// Handler is a function for one kind. Make it with [Mutate] or [Validate].
type Handler struct {
	mutates     bool
	kind        schema.GroupVersionKind
	subresource string
	empty       func() client.Object
	call        func(ctx context.Context, req *admissionv1.AdmissionRequest, obj, old client.Object) error
}

// Mutate returns a handler whose changes to New are sent as a patch, so fields that T does not know survive. An error
// or a panic denies the request. The function also gets objects that it has changed before, and must leave them so.
//
// T is a pointer to a type in the App's scheme. An internal type is converted from and to whichever version is sent.
func Mutate[T client.Object](mutate func(ctx context.Context, req Request[T]) error) Handler {
	h := Validate(mutate)
	h.mutates = true
	return h
}

// Validate returns a handler whose error or panic denies the request. To name the field, return a *field.Error, or a
// field.ErrorList's ToAggregate. T is as for [Mutate].
func Validate[T client.Object](validate func(ctx context.Context, req Request[T]) error) Handler {
	if validate == nil {
		return Handler{}
	}
	return Handler{
		empty: func() client.Object { return objects.New[T]() },
		call: func(ctx context.Context, req *admissionv1.AdmissionRequest, obj, old client.Object) error {
			typed := Request[T]{Admission: req}
			typed.New, _ = obj.(T)
			typed.Old, _ = old.(T)
			return validate(ctx, typed)
		},
	}
}

// For names the handler's kind, so that the App's scheme need not know its Go type. With For, the handler can also take
// an *unstructured.Unstructured.
func (h Handler) For(kind schema.GroupVersionKind) Handler {
	h.kind = kind
	return h
}

// Subresource has the handler called for a subresource that carries the whole object, such as status, and not for the
// object itself.
func (h Handler) Subresource(name string) Handler {
	h.subresource = name
	return h
}
