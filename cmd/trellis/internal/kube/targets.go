package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const answerTimeout = 30 * time.Second

// Namespaces is the resource of the kind Namespace.
var Namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

// Session is a cluster that has answered.
type Session struct {
	*Cluster
	Client dynamic.Interface
	Kinds  []inventory.Kind
}

// Connect learns which extension kinds the cluster has.
func (f *Flags) Connect(ctx context.Context) (*Session, error) {
	cluster, err := f.Load()
	if err != nil {
		return nil, err
	}
	s := &Session{Cluster: cluster}
	if s.Client, err = dynamic.NewForConfig(s.Config); err != nil {
		return nil, s.Blame(fmt.Errorf("its kubeconfig cannot be used: %w", err))
	}
	ctx, cancel := context.WithTimeout(ctx, max(answerTimeout, s.Config.Timeout))
	defer cancel()
	if s.Kinds, err = inventory.Kinds(ctx, s.Config); apierrors.IsForbidden(err) {
		s.Kinds, err = inventory.Shipped()
	}
	switch {
	case err != nil:
		return nil, s.Blame(fmt.Errorf("%w; check --context and the kubeconfig, and that the cluster is up", err))
	case len(s.Kinds) == 0:
		return nil, s.Blame(fmt.Errorf("no extension kind is installed; check --context, or run: trellis crds | kubectl apply --server-side -f -%s", s.connection))
	}
	return s, nil
}

// Target is one object, or without a name all of a kind.
type Target struct {
	Kind inventory.Kind
	Name string
}

func (t Target) String() string { return strings.ToLower(t.Kind.Kind) + "/" + t.Name }

// Targets reads arguments in kubectl's forms: KIND[,KIND...], KIND NAME..., and KIND/NAME...
func (s *Session) Targets(args []string) ([]Target, error) {
	if len(args) == 1 && !strings.Contains(args[0], "/") {
		args = strings.Split(args[0], ",")
	} else if len(args) > 1 && !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "/") }) {
		kind := args[0]
		args = slices.Clone(args[1:])
		for i, name := range args {
			args[i] = kind + "/" + name
		}
	}
	var targets []Target
	for _, arg := range args {
		kindName, name, named := strings.Cut(arg, "/")
		if named && (name == "" || strings.Contains(name, "/")) {
			return nil, fmt.Errorf("%q is not KIND/NAME, such as dnsrecord/www; give a namespace with -n", arg)
		}
		kind, err := s.kind(kindName)
		if err != nil {
			return nil, s.Blame(err)
		}
		targets = append(targets, Target{Kind: kind, Name: name})
	}
	return targets, nil
}

func (s *Session) kind(name string) (inventory.Kind, error) {
	var (
		matches        []inventory.Kind
		all, qualified []string
	)
	for _, kind := range s.Kinds {
		if all = append(all, strings.ToLower(kind.Kind)); kind.Called(name) {
			matches, qualified = append(matches, kind), append(qualified, kind.Resource().GroupResource().String())
		}
	}
	switch len(matches) {
	case 0:
		return inventory.Kind{}, fmt.Errorf("%q is not a kind of extension object; there are %s", name, strings.Join(all, ", "))
	case 1:
		return matches[0], nil
	}
	return inventory.Kind{}, fmt.Errorf("%q names several kinds; write %s", name, strings.Join(qualified, " or "))
}

// KindOf returns the kind of an object that the session has read.
func (s *Session) KindOf(obj *inventory.Object) inventory.Kind {
	return s.Kinds[slices.IndexFunc(s.Kinds, func(kind inventory.Kind) bool { return kind.GroupVersionKind == obj.GroupVersionKind() })]
}

// API returns where a kind's objects are, in the session's namespace if the kind has namespaces.
func (s *Session) API(kind inventory.Kind) dynamic.ResourceInterface {
	if !kind.Namespaced {
		return s.Client.Resource(kind.Resource())
	}
	return s.Client.Resource(kind.Resource()).Namespace(s.Namespace)
}

// Get reads one object.
func (s *Session) Get(ctx context.Context, target Target) (*inventory.Object, error) {
	if target.Name == "" {
		return nil, fmt.Errorf("name an object, as in %sNAME; trellis status%s lists them", target, s.Flags)
	}
	content, err := s.API(target.Kind).Get(ctx, target.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, s.Blame(s.Missing(target))
	case err != nil:
		return nil, s.Blame(err)
	}
	return &inventory.Object{Unstructured: *content}, nil
}

// Missing is the error for an object that does not exist.
func (s *Session) Missing(target Target) error {
	if !target.Kind.Namespaced || s.Namespace == "" {
		return fmt.Errorf("there is no %s; trellis status -A%s lists what there is", target, s.connection)
	}
	return fmt.Errorf("there is no %s in the namespace %s; trellis status -A%s lists what there is", target, s.Namespace, s.connection)
}

// Place returns what an object's namespace means for it, as far as the user may know.
func (s *Session) Place(ctx context.Context, obj *inventory.Object) operation.Namespace {
	read := func(resource schema.GroupVersionResource) (_ *inventory.Object, absent bool) {
		content, err := s.Client.Resource(resource).Get(ctx, obj.GetNamespace(), metav1.GetOptions{})
		if err != nil {
			return nil, apierrors.IsNotFound(err)
		}
		return &inventory.Object{Unstructured: *content}, false
	}
	namespace, _ := read(Namespaces)
	cluster, absent := read(inventory.Clusters)
	place := operation.NamespaceOf(inventory.Home(namespace, cluster))
	place.Shoot = place.Shoot && (cluster != nil || absent) // A Cluster that we may not read must not count as missing.
	return place
}
