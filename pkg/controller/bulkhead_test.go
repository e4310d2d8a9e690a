package controller_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("a backend that hangs", func() {
	It("gets a capped share of the workers after its first timeout, and all its work done once it is back", func() {
		const workers, victims = 3, 8
		r := newRig(newRecord)
		r.opts.Workers = workers
		r.funcs.InputsFunc = secretOfRecord
		var timedOut atomic.Bool
		var hanging, healed atomic.Int32
		back := make(chan struct{})
		r.funcs.ReconcileFunc = do(func(ctx context.Context, obj record) error {
			switch {
			case obj.Spec.SecretRef.Name != "dead":
				return nil
			case timedOut.CompareAndSwap(false, true):
				return fmt.Errorf("dialling: %w", context.DeadlineExceeded)
			}
			hanging.Add(1)
			select {
			case <-back:
				healed.Add(1)
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		createVictim := func(i int) {
			victim := r.obj.DeepCopy()
			victim.Name, victim.Spec.SecretRef.Name = fmt.Sprint("victim-", i), "dead"
			Expect(seed.Client.Create(r.ctx, victim)).To(Succeed())
		}
		r.start()
		createVictim(0)
		Eventually(hanging.Load).Should(BeEquivalentTo(1))
		for i := 1; i < victims; i++ {
			createVictim(i)
		}
		Eventually(hanging.Load).Should(BeEquivalentTo(workers - 1))

		r.create()
		r.await("Create/Succeeded")
		r.carryOut(operation.Reconcile)
		Expect(hanging.Load()).To(BeEquivalentTo(workers - 1))

		close(back)
		Eventually(healed.Load).Should(BeEquivalentTo(victims))
	})

	It("is known by the name that calls give it, whatever Secrets they use", func() {
		const workers, victims = 3, 20
		r := newRig(newRecord)
		r.opts.Workers, r.opts.MinBackoff, r.funcs.InputsFunc = workers, time.Hour, secretOfRecord
		var waited, healed atomic.Int32
		timeout, back := make(chan struct{}), make(chan struct{})
		r.funcs.ReconcileFunc = do(func(ctx context.Context, obj record) error {
			if obj.Name == r.obj.Name {
				return actuator.UseBackend(ctx, "healthy")
			} else if err := actuator.UseBackend(ctx, "silent"); err != nil {
				return actuator.Terminal(fmt.Errorf("wrapped: %v", err)) //nolint:errorlint // However it is returned.
			}
			if waited.Add(1) <= workers {
				<-timeout
				return context.DeadlineExceeded
			}
			select {
			case <-back:
				healed.Add(1)
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		r.start()
		for i := range victims {
			r.createSibling(fmt.Sprint("victim-", i), func(obj record) { obj.Spec.SecretRef.Name = obj.Name })
		}
		r.create()
		Eventually(waited.Load).Should(BeEquivalentTo(workers))

		close(timeout)
		r.await("Create/Succeeded")
		Eventually(waited.Load).Should(BeEquivalentTo(workers + 1))

		Eventually(func() ([]extensionsv1alpha1.DNSRecord, error) {
			list := &extensionsv1alpha1.DNSRecordList{}
			err := seed.Client.List(r.ctx, list, client.InNamespace(r.namespace))
			return slices.DeleteFunc(list.Items, func(obj extensionsv1alpha1.DNSRecord) bool {
				return !strings.HasPrefix(contract.LastOperation(&obj).Description, "Waiting for a turn")
			}), err
		}).Should(HaveLen(victims - workers - 1))

		close(back)
		Eventually(healed.Load).Should(BeEquivalentTo(victims - workers))
		Expect(r.events()).NotTo(ContainElement(ContainSubstring("wrapped")))
	})

	It("gets no more workers for force deletions", func() {
		const workers, victims = 3, 6
		r := newRig(newRecord)
		r.opts.Workers, r.opts.MinBackoff, r.funcs.InputsFunc = workers, time.Hour, secretOfRecord
		g := newGate()
		r.funcs.ReconcileFunc = do(func(ctx context.Context, obj record) error {
			if obj.Name != "first" {
				return nil
			}
			return errors.Join(actuator.UseBackend(ctx, "silent"), context.DeadlineExceeded)
		})
		r.funcs.DeleteFunc = do(func(ctx context.Context, obj record) error {
			if err := actuator.UseBackend(ctx, "silent"); err != nil {
				return err
			}
			return g.call(ctx, GinkgoLogr, obj, nil)
		})
		r.start()
		r.createSibling("first", func(obj record) { obj.Spec.SecretRef.Name = obj.Name })
		Eventually(r.events).Should(ConsistOf(HavePrefix("Warning CreateFailed")))
		for i := range victims {
			r.createSibling(fmt.Sprint("victim-", i), func(obj record) {
				obj.Finalizers, obj.Annotations = []string{recordFinalizer}, map[string]string{operation.AnnotationForceDelete: "true"}
			})
			Expect(seed.Client.Delete(r.ctx, &extensionsv1alpha1.DNSRecord{ObjectMeta: meta{Namespace: r.namespace, Name: fmt.Sprint("victim-", i)}})).To(Succeed())
		}

		r.create()
		r.await("Create/Succeeded")
		for range victims { // Each still gets its try.
			g.awaitEntry()
			g.result <- errBoom
		}
	})

	It("does not keep new work for an object that once timed out behind others' retries", func() {
		r := newRig(newRecord)
		r.opts.Workers = 3
		hog := newGate()
		var hogTimedOut atomic.Bool
		r.funcs.MigrateFunc = nil
		r.funcs.ReconcileFunc = do(func(ctx context.Context, obj record) error {
			switch {
			case obj.Name == r.obj.Name:
				return actuator.Terminal(context.DeadlineExceeded)
			case hogTimedOut.CompareAndSwap(false, true):
				return context.DeadlineExceeded
			}
			return hog.call(ctx, logr.Discard(), obj, nil)
		})
		r.start()
		r.create()
		r.await("Create/Error")
		other := r.obj.DeepCopy()
		other.Name = "hog"
		Expect(seed.Client.Create(r.ctx, other)).To(Succeed())
		hog.awaitEntry()

		r.carryOut(operation.Migrate)
	})
})
