package secretsync

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	secretsPerPage = 500
	listTimeout    = 2 * time.Minute
	// repairDelay keeps a quarrel with another controller on the seed from becoming a hot loop.
	repairDelay = 200 * time.Millisecond
)

// listAndWatch returns nil when it is time to list again. An informer would hide the failures that we must report.
func (t *target) listAndWatch(ctx context.Context) error {
	residents, version, err := t.list(ctx)
	if err != nil {
		return fmt.Errorf("listing its Secrets: %w", err)
	}
	isHub, err := t.isHub(ctx, residents)
	if err == nil && !isHub {
		err = t.resume(ctx, residents)
	}
	if err != nil {
		return err
	}
	t.report.reached()
	if resync := t.hub.opts.ResyncPeriod; resync > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, resync)
		defer cancel()
	}
	if isHub {
		t.view.suspend()
		<-ctx.Done()
	} else if err := t.watch(ctx, version); err != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
		return fmt.Errorf("watching its Secrets: %w", err)
	}
	return nil
}

func secretMetadata() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	return list
}

func (t *target) list(ctx context.Context) (residents map[string]resident, version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	residents = map[string]resident{}
	for next := ""; ; {
		page := secretMetadata()
		err := t.remote.Client().List(ctx, page, client.InNamespace(t.hub.opts.Namespace), client.Limit(secretsPerPage), client.Continue(next))
		if err != nil {
			return nil, "", err
		}
		for i := range page.Items {
			residents[page.Items[i].Name] = residentOf(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return residents, page.ResourceVersion, nil
		}
	}
}

// isHub holds for a seed that shares any Secret with the hub, as the hub shares the kubeconfig with itself.
// Nothing is written there, since even a create could revive a source that was just deleted.
func (t *target) isHub(ctx context.Context, residents map[string]resident) (bool, error) {
	secrets, err := t.hub.secrets(ctx)
	for i := range secrets {
		if residents[secrets[i].Name].uid == secrets[i].UID {
			return true, nil
		}
	}
	return false, err
}

// resume makes a list the view, and only then queues every name, so that no change falls between the two.
func (t *target) resume(ctx context.Context, residents map[string]resident) error {
	t.view.replace(residents)
	secrets, err := t.hub.secrets(ctx)
	for i := range secrets {
		t.queue.Add(secrets[i].Name)
	}
	for name := range residents {
		t.queue.Add(name)
	}
	return err
}

func (t *target) watch(ctx context.Context, version string) error {
	watcher, err := t.remote.Client().Watch(ctx, secretMetadata(),
		&client.ListOptions{Namespace: t.hub.opts.Namespace, Raw: &metav1.ListOptions{ResourceVersion: version}})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		secret, ok := event.Object.(*metav1.PartialObjectMetadata)
		switch {
		case !ok:
			return apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			t.view.remove(secret.Name)
		default:
			t.view.set(secret.Name, residentOf(secret))
		}
		t.queue.AddAfter(secret.Name, repairDelay)
	}
	return nil
}
