package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("The report of a call's changes", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })
	reporting := func(err error, changes ...actuator.Change) actuator.Func[record] {
		return do(func(ctx context.Context, _ record) error {
			for _, change := range changes {
				actuator.Report(ctx, change)
			}
			return err
		})
	}
	created := actuator.Change{Action: actuator.ChangeCreate, Target: "A www", After: "192.0.2.1"}
	replaced := actuator.Change{Action: actuator.ChangeUpdate, Target: "A pool", Before: "192.0.2.1\n192.0.2.2\n", After: "192.0.2.1\n"}
	logged := func() string { return string(r.log.Contents()) }

	It("is only a log line for a first creation, and an event too when the same is made again", func() {
		r.funcs.ReconcileFunc = reporting(nil, created)
		r.start()
		r.create()
		r.await("Create/Succeeded")
		Expect(logged()).To(MatchRegexp(`"Changed".*"target"="A www" "after"="192.0.2.1"`))
		r.carryOut(operation.Reconcile)
		// Events are sent in order, so the first would be there by now.
		Eventually(r.events).Should(HaveExactElements("Normal Changed: create A www, now [192.0.2.1]"))
	})

	It("is one event and one log line, with what was lost first, even if the call fails", func() {
		r.funcs.ReconcileFunc = reporting(actuator.Terminal(errors.New("half done")), created, replaced)
		r.start()
		r.create()
		Eventually(r.events).Should(ContainElement("Normal Changed: update A pool, was [192.0.2.1; 192.0.2.2], now [192.0.2.1]. create A www, now [192.0.2.1]"))
		Expect(strings.Count(logged(), `"Changed"`)).To(Equal(1))
	})

	It("keeps each repair of a resync, though the object stays as it is", func() {
		var calls atomic.Int64
		r.opts.ResyncPeriod = 10 * time.Millisecond
		r.funcs.ReconcileFunc = do(func(ctx context.Context, _ record) error {
			if n := calls.Add(1); n == 2 || n == 3 {
				actuator.Report(ctx, actuator.Change{Action: actuator.ChangeUpdate, Target: "A www", Before: fmt.Sprint("drift ", n), After: "ours"})
				actuator.Warn(ctx, "Meddling", fmt.Sprint("for time ", n))
			}
			return nil
		})
		r.start()
		r.create()
		Eventually(r.events).Should(ConsistOf(ContainSubstring("was [drift 2]"), ContainSubstring("was [drift 3]"), "Warning Meddling: for time 2", "Warning Meddling: for time 3"))
	})

	It("fits an event whatever its size, shows control codes as text, and leaves all old values in the log", func() {
		large := actuator.Change{Action: actuator.ChangeDelete, Target: "TXT \x1b[2Jkey", Before: strings.Repeat("é", 9000) + "the end"}
		r.funcs.ReconcileFunc = reporting(nil, large, replaced)
		r.start()
		r.create()
		Eventually(r.events).Should(HaveExactElements(And(ContainSubstring(`delete TXT \x1b[2Jkey, was [éé`), ContainSubstring("192.0.2.2"), HaveSuffix("(the log has all)"))))
		Expect(logged()).To(ContainSubstring("the end"))
	})

	It("hides what an actuator has read from a Secret, though it then empties its copy", func() {
		r.putSecret("hunter-read")
		r.funcs.DryRun = true
		r.funcs.ReconcileFunc = do(func(ctx context.Context, obj record) error {
			secret, config := r.secret(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: obj.Namespace, Name: "made"}}
			readErr := actuator.Client(ctx).Get(ctx, client.ObjectKeyFromObject(secret), secret)
			login := obj.Spec.Values[0] + ":" + string(secret.Data["password"])
			clear(secret.Data)
			_, err := controllerutil.CreateOrPatch(ctx, actuator.Client(ctx), config, func() error {
				config.Data = map[string]string{"login": login}
				return nil
			})
			return errors.Join(readErr, err)
		})
		r.start()
		r.create()
		r.await("Create/Succeeded")
		r.patch(`{"spec":{"values":["192.0.2.9"]}}`)
		r.carryOut(operation.Reconcile)
		Eventually(r.events).Should(HaveExactElements(ContainSubstring("192.0.2.9:[redacted]")))
	})

	It("is made for an actuator that only writes objects, without their credentials", func() {
		r.funcs.DryRun = true
		r.funcs.ReconcileFunc = do(func(ctx context.Context, obj record) error {
			meta, password := metav1.ObjectMeta{Namespace: obj.Namespace, Name: "made"}, "hunter-"+obj.Spec.Values[0]
			secret, config := &corev1.Secret{ObjectMeta: meta}, &corev1.ConfigMap{ObjectMeta: meta}
			_, secretErr := controllerutil.CreateOrUpdate(ctx, actuator.Client(ctx), secret, func() error {
				secret.Data = map[string][]byte{"password": []byte(password)}
				return nil
			})
			_, err := controllerutil.CreateOrPatch(ctx, actuator.Client(ctx), config, func() error {
				config.Data = map[string]string{"address": obj.Spec.Values[0], "login": "admin:" + password}
				return nil
			})
			return errors.Join(secretErr, err)
		})
		r.start()
		r.create()
		r.await("Create/Succeeded")
		r.patch(`{"spec":{"values":["192.0.2.9"]}}`)
		r.carryOut(operation.Reconcile)
		Eventually(r.events).Should(HaveExactElements(And(
			ContainSubstring("update Secret %s/made", r.namespace), MatchRegexp(`was \[data:; address: 192.0.2.1; .* now \[data:; address: 192.0.2.9`))))
		Expect(fmt.Sprint(r.events(), logged())).NotTo(Or(ContainSubstring("hunter"), ContainSubstring("aHVudGVy")))
	})
})
