package webhook

import (
	"context"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"golang.org/x/sync/errgroup"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

const shootWorkers = 8

// ShootResource returns the ManagedResource that registers the webhooks in the shoot of a namespace. An actuator applies
// and deletes it with its others, and in between the leader keeps its CA current. Apply it whole and add nothing, since the leader
// writes it too. It has no objects if there is no webhook for shoots, or if the shoot is the self-hosted cluster itself,
// which has them in the seed's registration. In a process that serves no webhooks, it is what already stands.
//
// The context is that of the actuator's call. The result is in progress until the CA is known.
func (s *Server) ShootResource(ctx context.Context, namespace string) (managedresource.Resource, error) {
	if !s.inShoots || s.runtime || s.selfHosted && namespace == metav1.NamespaceSystem {
		return s.emptyResource(), nil
	}
	c, err := scope.Client(ctx)
	switch bundle := s.bundle.Load(); {
	case err != nil:
		return s.emptyResource(), err
	case !s.addressed() || len(s.webhooks) == 0: // Another process may serve them. If none does, the leader removes them.
		standing := s.emptyResource()
		held, err := managedresource.Objects(ctx, namespace, standing.Name)
		standing.Objects = held
		return standing, client.IgnoreNotFound(err)
	case bundle != nil:
		return s.shootResource(c, *bundle)
	case s.home != nil:
		return s.emptyResource(), actuator.InProgress(0, "Waiting for the webhooks' CA", time.Second)
	case s.namespace == "":
		return s.shootResource(c, nil)
	}
	// A plan has no leader.
	stored, err := s.secrets(c).Newest(ctx, s.caName()+"-bundle")
	if apierrors.IsNotFound(err) {
		return s.shootResource(c, nil)
	} else if err != nil {
		return s.emptyResource(), err
	}
	return s.shootResource(c, stored.Data[secrets.BundleKey])
}

// ShootResourceName returns the name of [Server.ShootResource].
func (s *Server) ShootResourceName() string { return s.opts.ShootResource }

func (s *Server) emptyResource() managedresource.Resource {
	return managedresource.Resource{Name: s.opts.ShootResource, NoSecretPrefix: true, InjectLabels: map[string]string{}}
}

func (s *Server) shootResource(c client.Client, bundle []byte) (managedresource.Resource, error) {
	resource := s.emptyResource()
	for kind, obj := range map[configuration]client.Object{
		mutating: &admissionregistrationv1.MutatingWebhookConfiguration{}, validating: &admissionregistrationv1.ValidatingWebhookConfiguration{},
	} {
		entries, err := s.entries(c, kind, Shoot, bundle)
		if err != nil {
			return resource, err
		} else if len(entries) == 0 {
			continue
		}
		config := kind.named(s.service + "-shoot")
		exempt(config)
		if config.Object["webhooks"], err = unstructuredEntries(entries); err != nil {
			return resource, err
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(config.Object, obj); err != nil {
			return resource, err
		}
		resource.Objects = append(resource.Objects, obj)
	}
	return resource, nil
}

// updateShoots puts the bundle into each shoot's ManagedResource for the webhooks. It never creates one: the actuator
// may just have deleted it, and a new one would block the shoot's deletion. With applied set, it also returns an error
// for a shoot that is awake and has not yet applied the change.
func (s *Server) updateShoots(ctx context.Context, bundle []byte, applied bool) error {
	// A process with neither webhooks nor a namespace runs on a developer's machine, and must leave the shoots to the
	// deployed extension.
	if !s.inShoots || s.runtime || len(s.webhooks) == 0 && s.namespace == "" {
		return nil
	}
	resource, err := s.shootResource(s.home, bundle)
	if err != nil {
		return err
	}
	var namespaces corev1.NamespaceList
	if err := s.home.List(ctx, &namespaces, client.MatchingLabels(labels.Merge(s.opts.ShootNamespaces, labels.Set{constants.GardenRole: constants.GardenRoleShoot}))); err != nil {
		return fmt.Errorf("the shoots' namespaces cannot be listed: %w", err)
	}
	var workers errgroup.Group // It goes on after a failure, and returns the first.
	workers.SetLimit(shootWorkers)
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp != nil {
			continue
		}
		workers.Go(func() error {
			if err := s.updateShoot(ctx, namespace.Name, resource, applied); err != nil {
				return fmt.Errorf("namespace %s: %w", namespace.Name, err)
			}
			return nil
		})
	}
	return workers.Wait()
}

func (s *Server) updateShoot(ctx context.Context, namespace string, resource managedresource.Resource, applied bool) error {
	stored := objects.Named(resourcesv1alpha1.SchemeGroupVersion.WithKind("ManagedResource"), client.ObjectKey{Namespace: namespace, Name: resource.Name})
	switch err := s.home.Get(ctx, client.ObjectKeyFromObject(stored), stored); {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err), stored.GetDeletionTimestamp() != nil:
		return nil
	case err != nil:
		return err
	}
	if err := resource.Update(ctx, namespace); err != nil || !applied {
		return err
	}
	if shoot, _ := s.env.cluster(ctx, namespace); shoot.HibernationEnabled() { // One that cannot be read counts as awake.
		return nil
	}
	return managedresource.Applied(ctx, namespace, resource.Name)
}
