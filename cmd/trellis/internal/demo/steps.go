package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/playground"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const pollInterval = 20 * time.Millisecond

func (s *story) create(ctx context.Context) error {
	s.say(s.A.Name, "create DNSRecord %s: %s A %s", client.ObjectKeyFromObject(s.source), s.name, firstAddress)
	if err := s.A.Client.Create(ctx, s.source); err != nil {
		return err
	}
	if err := s.await(ctx, s.A, s.source); err != nil {
		return err
	}
	return s.expectAnswer(ctx, firstAddress)
}

func (s *story) update(ctx context.Context) error {
	s.say(s.A.Name, "set spec.values to %s", secondAddress)
	patch := client.MergeFrom(s.source.DeepCopy())
	s.source.Spec.Values = []string{secondAddress}
	if err := s.A.Client.Patch(ctx, s.source, patch); err != nil {
		return err
	}
	if err := s.await(ctx, s.A, s.source); err != nil {
		return err
	}
	return s.expectAnswer(ctx, secondAddress)
}

func (s *story) migrate(ctx context.Context) error {
	return s.request(ctx, s.A, s.source, operation.Migrate)
}

func (s *story) restore(ctx context.Context) error {
	s.say(s.B.Name, "create the same DNSRecord with %s=%s", constants.GardenerOperation, operation.WaitForState)
	s.target = playground.NewRecord(secondAddress)
	s.target.Annotations = map[string]string{constants.GardenerOperation: string(operation.WaitForState)}
	if err := s.B.Client.Create(ctx, s.target); err != nil {
		return err
	}
	s.say(s.B.Name, "copy status.state from %s", s.A.Name)
	patch := client.MergeFrom(s.target.DeepCopy())
	s.target.Status.State, s.target.Status.Resources = s.source.Status.State, s.source.Status.Resources
	if err := s.B.Client.Status().Patch(ctx, s.target, patch); err != nil {
		return err
	}
	if err := s.request(ctx, s.B, s.target, operation.Restore); err != nil {
		return err
	}
	s.say(s.A.Name, "delete the migrated DNSRecord, which leaves DNS alone")
	return remove(ctx, s.A, s.source)
}

func (s *story) delete(ctx context.Context) error {
	s.say(s.B.Name, "delete DNSRecord %s", client.ObjectKeyFromObject(s.target))
	if err := remove(ctx, s.B, s.target); err != nil {
		return err
	}
	return s.expectAnswer(ctx)
}

func (s *story) request(ctx context.Context, seed *playground.Seed, record *extensionsv1alpha1.DNSRecord, name operation.Name) error {
	s.say(seed.Name, "annotate it %s=%s", constants.GardenerOperation, name)
	if err := operation.Request(ctx, seed.Client, record, name); err != nil {
		return err
	}
	return s.await(ctx, seed, record)
}

func (s *story) await(ctx context.Context, seed *playground.Seed, record *extensionsv1alpha1.DNSRecord) error {
	if err := operation.Wait(ctx, seed.Client, record); err != nil {
		return err
	}
	last := record.Status.LastOperation
	s.say(seed.Name, "lastOperation: %s %s", last.Type, last.State)
	return nil
}

// remove deletes the record and waits until its finalizer has let it go.
func remove(ctx context.Context, seed *playground.Seed, record *extensionsv1alpha1.DNSRecord) error {
	if err := seed.Client.Delete(ctx, record); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var live extensionsv1alpha1.DNSRecord
		err := seed.Client.Get(ctx, client.ObjectKeyFromObject(record), &live)
		if failure := live.Status.LastError; failure != nil {
			return false, fmt.Errorf("deleting on %s: %s", seed.Name, failure.Description)
		}
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
}
