// Package secretsync copies each Secret that is annotated trellis.dev/secret-type to every Seed of its namespace.
//
// Each seed has its own queue, workers and watch, so one that hangs delays no other. Sources carry no finalizer:
// the watch shows which of a seed's Secrets are our copies, and those whose source has gone are deleted, or under
// the policy orphan lose their marks.
package secretsync

import (
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// defaultWorkers is for each seed.
	defaultWorkers = 16
	defaultResync  = 5 * time.Minute

	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second
)

// Register adds to an App the synchronizer and its flags. It confines the App to one namespace.
func Register(a *app.App) {
	namespace := fleet.Confine(a)
	var remote clientmap.Options
	remote.AddFlags(a.Flags())
	a.Flags().Lookup("max-concurrent-reconciles").DefValue = fmt.Sprint(defaultWorkers)
	a.Flags().Lookup("resync-period").DefValue = defaultResync.String()
	served := &hubNamespace{turn: semaphore.NewWeighted(1)}
	h := &hub{home: served}
	a.Configure(func(opts *manager.Options) {
		opts.Cache.ByObject[&corev1.Secret{}] = cache.ByObject{Transform: func(obj any) (any, error) {
			served.changedAt.Store(new(time.Now())) // Here, since no worker can see the change before the cache has it.
			if secret, ok := obj.(*corev1.Secret); ok {
				h.policies.note(secret)
			}
			return keepOnlySources(obj)
		}}
	})
	a.Setup(func(ctx context.Context, mgr manager.Manager) error {
		if _, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.Seed{}); meta.IsNoMatchError(err) {
			return fmt.Errorf("the CRD for Seed.%s is not installed; run: trellis crds | kubectl apply --server-side -f -", v1alpha1.SchemeGroupVersion.Group)
		}
		h.opts = a.Options(controller.Options{Namespace: namespace.String(), Workers: defaultWorkers, ResyncPeriod: defaultResync})
		served.live, served.key = mgr.GetAPIReader(), client.ObjectKey{Name: h.opts.Namespace}
		h.cache, h.events = mgr.GetCache(), mgr.GetEventRecorder(fleet.SecretSync)
		return addSupervisor(ctx, mgr, h, fleet.NewClients(remote))
	})
}

func isSource(secret client.Object) bool {
	_, annotated := secret.GetAnnotations()[v1alpha1.AnnotationSecretType]
	return annotated && fleet.CopiedFrom(secret) == "" && secret.GetDeletionTimestamp() == nil
}

// keepOnlySources lets the cache hold what is copied, and of any other Secret only its name and version.
func keepOnlySources(obj any) (any, error) {
	secret, ok := obj.(*corev1.Secret)
	if !ok {
		return obj, nil
	}
	kept := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: secret.Namespace, Name: secret.Name, UID: secret.UID, ResourceVersion: secret.ResourceVersion,
	}}
	if isSource(secret) {
		kept.Type, kept.Immutable, kept.Data = secret.Type, secret.Immutable, secret.Data
		kept.Labels, kept.Annotations = fleet.Portable(secret.Labels), fleet.Portable(secret.Annotations)
		maps.Copy(kept.Annotations, only(secret, operation.AnnotationAdopt))
		maps.Copy(kept.Annotations, only(secret, operation.AnnotationDeletionPolicy))
	}
	return kept, nil
}

// only returns one of an object's annotations, or nil.
func only(obj metav1.Object, key string) map[string]string {
	if value, found := obj.GetAnnotations()[key]; found {
		return map[string]string{key: value}
	}
	return nil
}
