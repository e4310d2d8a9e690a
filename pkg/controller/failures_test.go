package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	misconfigured = gardencorev1beta1.ErrorConfigurationProblem
	unauthorized  = gardencorev1beta1.ErrorInfraUnauthorized
)

var errBoom = errors.New("boom")

// terminal keeps an object still after its failure, so that a spec can look at it.
func terminal(text string) error { return actuator.Terminal(errors.New(text)) }

var _ = Describe("a failing actuator", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })

	It("has its error, codes and status changes recorded, with one Warning for each new failure", func() {
		failure := fmt.Errorf("wrapped: %w", actuator.WithCodes(errBoom, unauthorized))
		r.onReconcile().Times(3).Return(failure)
		r.onReconcile().DoAndReturn(do(func(_ context.Context, obj record) error {
			obj.Status.Zone = new("found")
			return actuator.WithCodes(terminal("other"), misconfigured)
		}))
		r.start()
		r.create()
		Eventually(r.get).Should(And(failWith("other", misconfigured), HaveField("Status.Zone", HaveValue(Equal("found"))),
			HaveField("Status.ObservedGeneration", int64(1)), haveCondition("Ready", "False")))
		Eventually(r.events).Should(ConsistOf(
			"Warning CreateFailed: Error reconciling DNSRecord: wrapped: boom",
			"Warning CreateFailed: Error reconciling DNSRecord: other"))
	})

	It("keeps lastError during a retry, and clears it for a new request", func() {
		g := newGate()
		r.onReconcile().Return(errBoom)
		r.onReconcile().Times(2).DoAndReturn(g.call)
		r.start()
		r.create()
		g.awaitEntry()
		Expect(r.await("Create/Processing")).To(failWith("boom"))
		g.result <- terminal("stuck")
		r.await("Create/Error")
		r.request(operation.Reconcile)
		g.awaitEntry()
		Expect(r.await("Create/Processing").Status.LastError).To(BeNil())
	})

	It("is tried again after a restart", func() {
		r.onReconcile().Return(terminal("stuck"))
		r.start()
		r.create()
		r.await("Create/Error")
		r.stop()
		r.onReconcile()
		r.start()
		Expect(r.await("Create/Succeeded").Status.LastError).To(BeNil())
	})

	It("sets the delay of its next try", func() {
		r.opts.MinBackoff = time.Hour
		r.onReconcile().Return(fmt.Errorf("wrapped: %w", actuator.RetryAfter(errBoom, time.Millisecond)))
		r.onReconcile().Return(actuator.RetryAfter(actuator.WithCodes(errors.New("throttled"), unauthorized), time.Hour))
		r.start()
		r.create()
		Eventually(r.get).Should(failWith("throttled", unauthorized))
	})

	It("reports progress without an error, and keeps it between polls", func() {
		g := newGate()
		r.onReconcile().Return(errBoom)
		r.onReconcile().Return(fmt.Errorf("wrapped: %w", actuator.InProgress(40, "booting", time.Millisecond)))
		r.onReconcile().DoAndReturn(g.call)
		r.start()
		r.create()
		g.awaitEntry()
		Expect(r.await("Create/Processing").Status).To(And(HaveField("LastError", BeNil()),
			HaveField("LastOperation.Progress", int32(40)), HaveField("LastOperation.Description", "booting")))
		g.result <- nil
		r.await("Create/Succeeded")
	})

	DescribeTable("reaches lastError", func(misbehave actuator.Func[record], text string) {
		r.opts.Timeout, r.opts.MinBackoff = 50*time.Millisecond, time.Hour
		r.onReconcile().DoAndReturn(misbehave)
		r.start()
		r.create()
		Expect(r.await("Create/Error")).To(And(failWith(text), haveCondition("Created", "Unknown")))
	},
		Entry("with a panic", func(context.Context, logr.Logger, record, *cluster.Cluster) error { panic("oops") }, "panic: oops"),
		Entry("with an error that is a nil pointer", do(func(context.Context, record) error { return (*url.Error)(nil) }), "(*url.Error) cannot be read"),
		Entry("with an error joined to progress", do(func(context.Context, record) error {
			return errors.Join(actuator.InProgress(1, "waiting", time.Hour), errors.New("no quota"))
		}), "no quota"),
		Entry("with a missed deadline", newGate().call, "timed out after 50ms"),
		Entry("with an endless message", do(func(context.Context, record) error { return errors.New(strings.Repeat("é", 1<<20)) }), "é"),
		Entry("with a state that is not JSON", do(func(_ context.Context, obj record) error {
			obj.Status.State = &runtime.RawExtension{Raw: []byte("{")}
			return nil
		}), "cannot be stored"),
		Entry("with a state that the schema refuses", do(func(_ context.Context, obj record) error {
			obj.Status.State = &runtime.RawExtension{Raw: []byte(`"text"`)}
			return nil
		}), "cannot be stored"),
		Entry("with a state too large for etcd", do(func(_ context.Context, obj record) error {
			return actuator.SetState(obj, map[string]string{"blob": strings.Repeat("x", 1700<<10)})
		}), "cannot be stored"),
	)

	It("shows both its error and that its status cannot be stored", func() {
		r.opts.MinBackoff = time.Hour
		r.onReconcile().DoAndReturn(do(func(_ context.Context, obj record) error {
			obj.Status.State = &runtime.RawExtension{Raw: []byte(`"text"`)}
			return actuator.WithCodes(errors.New("no quota"+strings.Repeat(".", 5000)), unauthorized)
		}))
		r.start()
		r.create()
		Expect(r.await("Create/Error")).To(And(failWith("no quota", unauthorized), failWith("cannot be stored", unauthorized)))
	})

	It("is not blamed for a shutdown, which still saves its status", func() {
		g := newGate()
		r.onReconcile().DoAndReturn(do(func(ctx context.Context, obj record) error {
			obj.Status.Zone = new("half-made")
			return g.call(ctx, logr.Discard(), obj, nil)
		}))
		r.start()
		r.create()
		r.await("Create/Processing")
		r.stop()
		Expect(r.await("Create/Processing").Status).To(And(HaveField("LastError", BeNil()), HaveField("Zone", HaveValue(Equal("half-made")))))
	})

	DescribeTable("is not called when validation fails", func(finding error, codes []gardencorev1beta1.ErrorCode) {
		r.funcs.ValidateFunc = do(func(context.Context, record) error { return actuator.Terminal(finding) })
		r.start()
		r.create()
		Expect(r.await("Create/Error")).To(And(failWith(finding.Error(), codes...), haveCondition("Created", "False")))
	},
		Entry("as a configuration problem", errBoom, []gardencorev1beta1.ErrorCode{misconfigured}),
		Entry("with its own code", actuator.WithCodes(errBoom, unauthorized), []gardencorev1beta1.ErrorCode{unauthorized}),
		Entry("with none if it could not be done", field.ErrorList{field.InternalError(field.NewPath("spec"), errBoom)}.ToAggregate(), nil),
	)

	Describe("and the Created condition", func() {
		madeNothing := actuator.MadeNothing(terminal("no zone"))
		failFirst := func(err error) {
			r.onReconcile().Return(err)
			r.start()
			r.create()
			r.await("Create/Error")
		}
		failAgain := func(err error) {
			r.onReconcile().Return(fmt.Errorf("again: %w", err))
			r.request(operation.Reconcile)
			Eventually(r.get).Should(failWith("again"))
		}
		deleteIt := func() {
			r.delete()
			Eventually(r.isGone).Should(BeTrue())
		}

		It("skips Delete when no attempt made anything", func() {
			failFirst(madeNothing)
			failAgain(madeNothing)
			Expect(r.get()).To(haveCondition("Created", "False"))
			deleteIt()
		})

		DescribeTable("calls Delete when some attempt may have", func(first, second error) {
			failFirst(first)
			failAgain(second)
			Expect(r.get()).To(haveCondition("Created", "Unknown"))
			r.onDelete()
			deleteIt()
		},
			Entry("the first", terminal("stored, then failed"), madeNothing),
			Entry("the second", madeNothing, terminal("stored, then failed")),
			Entry("one of two joined", madeNothing, errors.Join(madeNothing, terminal("stored, then failed"))),
		)

		It("stays True from the first success on", func() {
			r.running()
			failAgain(madeNothing)
			Expect(r.get()).To(haveCondition("Created", "True"))
		})

		It("is never False after a Restore", func() {
			r.obj.Annotations = map[string]string{requestKey: "restore"}
			r.onRestore().Return(madeNothing)
			r.start()
			r.create()
			Expect(r.await("Restore/Error")).To(haveCondition("Created", "Unknown"))
			r.onDelete()
			deleteIt()
		})

		DescribeTable("does not trust a False", func(tamper func(record)) {
			failFirst(madeNothing)
			r.stop()
			r.editStatus(tamper)
			r.delete()
			r.onDelete()
			r.start()
			Eventually(r.isGone).Should(BeTrue())
		},
			Entry("written by Gardener's library", func(obj record) {
				actuator.SetCondition(obj, gardencorev1beta1.Condition{Type: "Created", Status: "False", Reason: "Error", LastUpdateTime: obj.Status.LastOperation.LastUpdateTime})
			}),
			Entry("older than another controller's attempt", func(obj record) {
				obj.Status.LastOperation.LastUpdateTime = metav1.NewTime(time.Now().Add(time.Minute))
			}),
		)
	})
})

var _ = Describe("a failing actuator, as time passes,", func() {
	var s *script
	BeforeEach(func() { s = newScript() })

	DescribeTable("backs off, and keeps the request", func(name operation.Name, state string) {
		s.restore, s.migrate, s.opts.Controller.MinBackoff = returns(errBoom), returns(errBoom), time.Second
		s.create(requestKey, string(name))
		// The gaps are 1, 2, 4 and 8 seconds, each less a tenth at most.
		elapsed := time.Duration(0)
		for i, due := range []time.Duration{time.Second, 3 * time.Second, 7 * time.Second, 15 * time.Second} {
			Expect(s.Advance(due*9/10 - time.Millisecond - elapsed).Calls()).To(HaveLen(i + 1))
			Expect(s.Advance(due/10 + time.Millisecond).Calls()).To(HaveLen(i + 2))
			elapsed = due
		}
		Expect(s.Object()).To(And(haveRequest(name), WithTransform(stateOf, Equal(state))))
	},
		Entry("in a restore", operation.Restore, "Restore/Error"),
		Entry("in a migration", operation.Migrate, "Migrate/Error"),
	)

	It("waits after a terminal error, until the spec changes", func() {
		s.reconcile = returns(fmt.Errorf("wrapped: %w", terminal("stuck")))
		s.create()
		s.annotate("example.test/note", "unrelated")
		s.expectRest(24 * time.Hour)
		Expect(s.Calls()).To(HaveLen(1))
		s.reconcile = returns(nil)
		s.editSpec()
		Expect(stateOf(s.Object())).To(Equal("Create/Succeeded"))
	})

	DescribeTable("keeps the meaning of its error inside an Aggregate", func(err error, state string) {
		s.reconcile = returns(utilerrors.NewAggregate([]error{err}))
		s.create()
		Expect(stateOf(s.Object())).To(Equal(state))
		s.expectRest(time.Hour - time.Second)
		Expect(s.Advance(time.Second).Calls()).To(HaveLen(2))
	},
		Entry("progress", actuator.InProgress(10, "booting", time.Hour), "Create/Processing"),
		Entry("a delay", actuator.RetryAfter(errBoom, time.Hour), "Create/Error"),
		Entry("a repeat", actuator.RepeatAfter(time.Hour), "Create/Succeeded"),
	)

	It("is given up on if it ignores its deadline, and is not called again until it returns", func() {
		unblock := make(chan struct{})
		s.opts.Controller.Timeout = 50 * time.Millisecond
		s.reconcile = func(context.Context, record) error { <-unblock; return nil }
		s.create()
		Expect(s.Object()).To(And(failWith("timed out after 50ms"), failWith("did not return")))
		s.expectRest(10 * time.Minute)
		close(unblock)
		Eventually(func() string { return stateOf(s.Advance(time.Minute).Object()) }).Should(Equal("Create/Succeeded"))
	})
})
