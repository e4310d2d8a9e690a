package migration

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
)

// need is a permission that a run uses, and that the checks' own reads have not proved.
type need struct {
	verb        string
	kind        schema.GroupVersionKind
	subresource string
}

func (m *move) checkPermissions(ctx context.Context, companions []*pair) error {
	source := []need{{"patch", namespaceKind, ""}}
	target := []need{{"patch", namespaceKind, ""}}
	if m.to.home == nil {
		target = append(target, need{"create", namespaceKind, ""})
	}
	for _, p := range m.pairs {
		target = appendNew(target, need{"patch", p.kind, ""})
		if p.source != nil {
			source = appendNew(source, need{"patch", p.kind, ""}, need{"delete", p.kind, ""})
			target = appendNew(target, need{"create", p.kind, ""}, need{"patch", p.kind, "status"})
		}
	}
	for _, p := range slices.DeleteFunc(slices.Clone(companions), m.isOutside) {
		if p.target == nil {
			target = appendNew(target, need{"create", p.kind, ""})
		} else if !m.copied(p) {
			target = appendNew(target, need{"patch", p.kind, ""})
		}
	}
	if m.from == nil || m.from.home == nil {
		return m.to.checkPermissions(ctx, target)
	}
	return errors.Join(m.from.checkPermissions(ctx, source), m.to.checkPermissions(ctx, target))
}

func (s *site) checkPermissions(ctx context.Context, needs []need) error {
	c, err := authorizationclient.NewForConfig(s.Config)
	if err != nil {
		return s.blame(err)
	}
	denied := make([]string, len(needs))
	group, ctx := errgroup.WithContext(ctx)
	for i, n := range needs {
		group.Go(func() (err error) {
			denied[i], err = s.refusal(ctx, c, n)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return s.errorf("checking permissions: %w", err)
	}
	if denied = slices.DeleteFunc(denied, func(text string) bool { return text == "" }); len(denied) > 0 {
		return s.errorf("these credentials may not %s; grant that for the namespace %s, or use others", strings.Join(denied, ", "), s.namespace)
	}
	return nil
}

// refusal describes the need if it is not granted.
func (s *site) refusal(ctx context.Context, c authorizationclient.AuthorizationV1Interface, n need) (string, error) {
	resource, err := s.resourceOf(n.kind)
	if err != nil {
		return "", err
	}
	asked := &authorizationv1.ResourceAttributes{Verb: n.verb, Group: resource.Group, Resource: resource.Resource, Subresource: n.subresource}
	if s.grantsEverywhere(ctx, c, n, *asked) {
		return "", nil
	}
	if clusterScoped(n.kind) && n.verb != "create" && n.kind != backupEntryKind {
		asked.Name = s.namespace
	}
	if !clusterScoped(n.kind) || n.kind == namespaceKind && n.verb != "create" {
		asked.Namespace = s.namespace
	}
	if granted, err := allowed(ctx, c, *asked); err != nil || granted {
		return "", err
	}
	return strings.TrimSuffix(n.verb+" "+resource.GroupResource().String()+"/"+n.subresource, "/"), nil
}

// grantsEverywhere asks once for all the namespaces that share the connection. It is false if in doubt.
func (s *site) grantsEverywhere(ctx context.Context, c authorizationclient.AuthorizationV1Interface, n need, asked authorizationv1.ResourceAttributes) bool {
	if s.shared == nil {
		return false
	}
	known := s.grants.at(n)
	known.once.Do(func() { known.everywhere, _ = allowed(ctx, c, asked) })
	return known.everywhere
}

func allowed(ctx context.Context, c authorizationclient.AuthorizationV1Interface, asked authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}}
	review, err := c.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
