package controller_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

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

		close(back)
		Eventually(healed.Load).Should(BeEquivalentTo(victims - workers))
		Expect(r.events()).NotTo(ContainElement(ContainSubstring("wrapped")))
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
