package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/test/gardener/bench/noop"
	"github.com/trellis-kit/trellis/test/gardener/internal/clusters"
)

// work is what a contestant finds when it starts.
type work struct {
	records, namespaces, profileKB int
}

func (w work) String() string { return fmt.Sprintf("%d, %d KB", w.records, w.profileKB) }

func namespaceName(i int) string { return fmt.Sprintf("shoot--bench--s%04d", i) }

// newRecord returns a record as gardenlet creates it.
func (w work) newRecord(i int) *record {
	namespace, name := namespaceName(i*w.namespaces/w.records), fmt.Sprint("record-", i)
	return &record{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{
			constants.GardenerOperation: constants.GardenerOperationReconcile,
			constants.GardenerTimestamp: time.Now().UTC().Format(time.RFC3339Nano),
		}},
		Spec: extensionsv1alpha1.DNSRecordSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: noop.Type},
			SecretRef:   corev1.SecretReference{Namespace: namespace, Name: "dns"},
			Name:        name + ".example.test",
			RecordType:  extensionsv1alpha1.DNSRecordTypeA,
			Values:      []string{"192.0.2.1"},
		},
	}
}

// prepare leaves the seed with the work's shoots, and with records that no controller has seen.
// The number of records may grow from one call to the next, but not shrink.
func (b *bench) prepare(ctx context.Context, w work) error {
	if err := b.resetRecords(ctx); err != nil || w == b.prepared {
		return err
	}
	if err := b.makeShoots(ctx, w); err != nil {
		return err
	}
	err := inParallel(w.records, func(i int) error {
		if i < len(b.untouched) {
			return nil
		}
		return b.client.Create(ctx, w.newRecord(i))
	})
	if err != nil {
		return err
	}
	b.prepared = w
	if b.untouched, err = b.etcd.save(ctx); err == nil && len(b.untouched) != w.records {
		return fmt.Errorf("etcd holds %d records under %s, not %d", len(b.untouched), recordKeys, w.records)
	}
	return err
}

// resetRecords returns once the API server's cache has caught up, so that no contestant waits for that.
func (b *bench) resetRecords(ctx context.Context) error {
	version, err := b.etcd.load(ctx, b.untouched)
	if err != nil || version == "" {
		return err
	}
	cached := &client.ListOptions{Namespace: metav1.NamespaceDefault, Raw: &metav1.ListOptions{ResourceVersion: version}}
	return retry.OnError(retry.DefaultRetry, apierrors.IsTimeout, func() error {
		return b.client.List(ctx, &extensionsv1alpha1.DNSRecordList{}, cached)
	})
}

func (b *bench) makeShoots(ctx context.Context, w work) error {
	if err := b.client.DeleteAllOf(ctx, &extensionsv1alpha1.Cluster{}); err != nil {
		return err
	}
	profile := clusters.CloudProfile(w.profileKB * 1000)
	return inParallel(w.namespaces, func(i int) error {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: namespaceName(i), Labels: map[string]string{constants.GardenRole: constants.GardenRoleShoot},
		}}
		if err := b.client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		return b.client.Create(ctx, clusters.New(namespace.Name, profile))
	})
}

func inParallel(count int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(noop.Workers)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
