package secretsync

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	listTimeout = 2 * time.Minute
	// repairDelay keeps a quarrel with another controller on the seed from becoming a hot loop.
	repairDelay = 200 * time.Millisecond
	// maxKept bounds the memory for the Secrets of one seed, whose server could name new ones without end.
	// Each counts with its names and marks and secretOverhead, which leaves room for some 100,000.
	maxKept        = 128 << 20
	secretOverhead = 1 << 10
)

var errListAgain = errors.New("it is time to list again")

// round is one list of a seed's Secrets and one watch, as a reflector's source and store. It ends at the first
// failure, which the reflector would retry or log, and which we must report.
type round struct {
	*target
	ctx      context.Context
	end      context.CancelCauseFunc
	listedBy time.Time
	watched  bool
	// kept is the weight of every Secret that the list and the watch have brought.
	kept int
}

// listAndWatch returns nil when it is time to list again.
func (t *target) listAndWatch(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	r := &round{target: t, ctx: ctx, end: end, listedBy: time.Now().Add(listTimeout)}
	if err := cache.NewReflector(r, &metav1.PartialObjectMetadata{}, r, t.hub.opts.ResyncPeriod).ListAndWatchWithContext(ctx); err != nil {
		end(err)
	}
	end(errListAgain)
	if err := context.Cause(ctx); !errors.Is(err, errListAgain) && !apierrors.IsResourceExpired(err) {
		return err
	}
	return nil
}

func (r *round) fail(doing string, err error) error {
	r.end(fmt.Errorf("%s its Secrets: %w", doing, err))
	return err
}

// IsWatchListSemanticsUnSupported asks for a list in pages: a streamed one has no deadline.
func (*round) IsWatchListSemanticsUnSupported() bool { return true }

// List names no version, since at the reflector's "0" a server may answer with old news, and in one piece.
func (r *round) List(opts metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithDeadline(r.ctx, r.listedBy)
	defer cancel()
	page := fleet.SecretMetadata()
	if err := r.remote.Client().List(ctx, page, &client.ListOptions{Namespace: r.hub.opts.Namespace, Limit: opts.Limit, Continue: opts.Continue}); err != nil {
		return nil, r.fail("listing", err)
	}
	for i := range page.Items {
		if !r.keep(&page.Items[i]) {
			return nil, r.fail("listing", fmt.Errorf("their names and marks take more than the limit of %d MiB; keep fewer than 100,000 in the namespace", maxKept>>20))
		}
	}
	return page, nil
}

// keep cuts a Secret down to what the view needs, and reports whether there is room for that. All pages of a list
// are held until the last, and an annotation may hold a whole Secret.
func (r *round) keep(secret *metav1.PartialObjectMetadata) bool {
	*secret = metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: secret.Namespace, Name: secret.Name, UID: secret.UID, ResourceVersion: secret.ResourceVersion, DeletionTimestamp: secret.DeletionTimestamp,
		Annotations: labels.Merge(fleet.Marks(secret), only(secret, operation.AnnotationDeletionPolicy)),
	}}
	r.kept += secretOverhead + secret.Size()
	return r.kept <= maxKept
}

// Watch starts one watch in each round, and ends the round when the reflector asks for another. client-go turns a
// timeout into a watch that just ends, so only a new list shows whether the seed still answers.
func (r *round) Watch(opts metav1.ListOptions) (watch.Interface, error) {
	if r.watched {
		return nil, errListAgain
	}
	r.watched, opts.TimeoutSeconds = true, nil
	watcher, err := r.remote.Client().Watch(r.ctx, fleet.SecretMetadata(), &client.ListOptions{Namespace: r.hub.opts.Namespace, Raw: &opts})
	if err != nil {
		return nil, r.fail("watching", err)
	}
	watcher = watch.Filter(watcher, func(event watch.Event) (watch.Event, bool) {
		if event.Type == watch.Error {
			_ = r.fail("watching", apierrors.FromObject(event.Object))
		}
		return event, event.Type != watch.Error
	})
	context.AfterFunc(r.ctx, func() {
		for range watcher.ResultChan() { // The filter ends only when its last event has been taken.
		}
	})
	return watcher, nil
}

// Replace makes a list the view, and only then queues every name, so that no change falls between the two.
func (r *round) Replace(listed []any, _ string) error {
	onSeed := map[string]remoteSecret{}
	for _, item := range listed {
		secret := item.(metav1.Object)
		onSeed[secret.GetName()] = remoteSecretOf(secret)
	}
	isHub, err := r.isHub(r.ctx, onSeed)
	if isHub {
		r.view.suspend()
	} else if err == nil {
		err = r.resume(r.ctx, onSeed)
	}
	if err == nil {
		r.report.reached()
	}
	return err
}

func (r *round) Add(secret any) error { return r.Update(secret) }

func (r *round) Update(item any) error {
	secret := item.(*metav1.PartialObjectMetadata)
	if !r.keep(secret) { // Most changes replace a Secret, so a new list tells how many there really are.
		r.end(errListAgain)
		return nil
	}
	r.view.set(secret.GetName(), remoteSecretOf(secret))
	r.queue.AddAfter(secret.GetName(), repairDelay)
	return nil
}

func (r *round) Delete(item any) error {
	name := item.(metav1.Object).GetName()
	r.view.remove(name)
	r.queue.AddAfter(name, repairDelay)
	return nil
}

// Resync asks the seed again, in case the watch has missed something.
func (r *round) Resync() error {
	r.end(errListAgain)
	return nil
}

// isHub reports whether the seed is the hub itself, which shows in a Secret with the same UID on both; the kubeconfig's
// Secret is always one. Nothing is written there, since even a create could bring back a source that was just deleted.
func (t *target) isHub(ctx context.Context, onSeed map[string]remoteSecret) (bool, error) {
	secrets, err := t.hub.secrets(ctx)
	for i := range secrets {
		if onSeed[secrets[i].Name].uid == secrets[i].UID {
			return true, nil
		}
	}
	return false, err
}

func (t *target) resume(ctx context.Context, onSeed map[string]remoteSecret) error {
	t.view.replace(onSeed)
	secrets, err := t.hub.secrets(ctx)
	for i := range secrets {
		t.queue.Add(secrets[i].Name)
	}
	for name := range onSeed {
		t.queue.Add(name)
	}
	return err
}
