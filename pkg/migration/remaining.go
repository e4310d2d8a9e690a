package migration

import (
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/internal/inventory"
)

// LeftBehind names what the namespace holds in the cluster that the objects come from, as far as the credentials
// may list it. Events, and what Kubernetes puts into every namespace, are left out.
func (p *Plan) LeftBehind(ctx context.Context) ([]string, error) {
	s := p.move.from
	if s == nil || s.home == nil {
		return nil, nil
	}
	resources, err := s.listable(s.discovery.ServerPreferredNamespacedResources)
	if err != nil {
		return nil, s.errorf("listing its resources: %w", err)
	}
	c, err := metadata.NewForConfig(s.quietConfig())
	if err != nil {
		return nil, s.blame(err)
	}
	var (
		mu    sync.Mutex
		names []string
	)
	err = each(ctx, p.move.opts, resources, func(ctx context.Context, resource inventory.Kind) error {
		list, err := c.Resource(resource.Resource()).Namespace(s.namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return s.errorf("listing %s: %w", resource.Plural, err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, item := range list.Items {
			names = append(names, ref{resource.GroupVersionKind, item.Name}.String())
		}
		return nil
	})
	slices.Sort(names)
	return slices.DeleteFunc(names, builtIn), err
}

// builtIn reports whether Kubernetes itself puts an object of that name into every namespace.
func builtIn(name string) bool {
	return name == "serviceaccount/default" || name == "configmap/kube-root-ca.crt"
}

func (s *site) listable(discover func() ([]*metav1.APIResourceList, error)) ([]inventory.Kind, error) {
	groups, err := discover()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // A broken metrics server must not hide the rest.
		return nil, err
	}
	var resources []inventory.Kind
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			if resource.Name != "events" && !strings.Contains(resource.Name, "/") {
				resources = append(resources, inventory.Kind{GroupVersionKind: schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind), Plural: resource.Name})
			}
		}
	}
	return resources, nil
}

// quietConfig is for listing every resource, where the API server would warn of deprecated ones that nobody asked for.
func (s *site) quietConfig() *rest.Config {
	quiet := rest.CopyConfig(s.Config)
	quiet.WarningHandlerWithContext = rest.NoWarnings{}
	return quiet
}
