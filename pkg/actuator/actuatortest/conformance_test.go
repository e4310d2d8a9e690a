package actuatortest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// flaw spoils a sound actuator.
type flaw func(c *cloud, funcs *actuator.Funcs[record])

func (c *cloud) suiteWith(spoil flaw) Suite[record] {
	return c.suite(func() actuator.Funcs[record] {
		funcs := c.sound()
		spoil(c, &funcs)
		return funcs
	})
}

// Widget is a kind of the author's own.
type Widget struct {
	extensionsv1alpha1.Extension `json:",inline"`
}

func (w *Widget) DeepCopyObject() runtime.Object { return &Widget{*w.DeepCopy()} }

var _ = Describe("Conformance", func() {
	It("passes a sound actuator that needs a Secret and reports progress", func() {
		c := newCloud()
		suite := c.suite(c.demanding)
		suite.Options.Objects = []client.Object{credentials()}
		Conformance(GinkgoT(), suite)
		Expect(c.issued).To(BeNumerically(">", 8))
		Expect(c.all()).To(BeEmpty())
	})

	It("passes on a real API server, and leaves nothing there", func() {
		c := newCloud()
		suite := c.suite(c.sound)
		suite.Options = Options{APIServer: server(), Objects: []client.Object{credentials()}}
		Conformance(GinkgoT(), suite)
		Expect(New(GinkgoT(), c.sound(), suite.Options).Apply(sampleRecord())).To(HaveLastOperation("Create", "Succeeded"))
	})

	It("passes an actuator that only looks, for a kind of the author's own", func() {
		look, sample := does(func(context.Context, *Widget) error { return nil }), &Widget{}
		sample.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "cog"}
		suite := Suite[*Widget]{
			NewActuator: func(context.Context, client.Client) actuator.Actuator[*Widget] {
				return actuator.Funcs[*Widget]{ReconcileFunc: look, DeleteFunc: look}
			},
			Object: sample, ReadOnly: true,
		}
		Expect(failureOf(func(t TB) { Conformance(t, suite) })).To(ContainSubstring("Options.AddToScheme"))
		suite.Options.AddToScheme = func(scheme *runtime.Scheme) error {
			scheme.AddKnownTypes(schema.GroupVersion{Group: "example.test", Version: "v1"}, &Widget{})
			return nil
		}
		Conformance(GinkgoT(), suite)
	})

	DescribeTable("names the rule that is broken by an actuator that", func(rule, finding string, spoil flaw) {
		Expect(failureOf(func(t TB) { Conformance(t, newCloud().suiteWith(spoil)) })).
			To(And(HavePrefix("The actuator breaks the rule %q.", rule), ContainSubstring(finding), ContainSubstring("What happened:")))
	},
		Entry("does nothing", "Reconcile makes what the object describes", "sees nothing new", func(_ *cloud, f *actuator.Funcs[record]) {
			f.ReconcileFunc = f.DeleteFunc
		}),
		Entry("ignores a changed spec", "Reconcile makes what the object describes", "nothing of Suite.Change", func(c *cloud, f *actuator.Funcs[record]) {
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error {
				if c.all()["fixed"] != "" {
					return nil
				}
				return errors.Join(actuator.SetState(obj, cloudState{"fixed"}), c.put(ctx, "fixed", obj))
			})
		}),
		Entry("is not idempotent", "A repeated call changes nothing", "After a second Reconcile", func(c *cloud, f *actuator.Funcs[record]) {
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error { return c.put(ctx, c.newID(), obj) })
			f.DeleteFunc = does(func(context.Context, record) error { clear(c.things); return nil })
		}),
		Entry("rewrites its state each time", "A repeated call changes nothing", "status.state is", func(c *cloud, f *actuator.Funcs[record]) {
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error {
				return errors.Join(actuator.SetState(obj, map[string]string{"id": "fixed", "run": c.newID()}), c.put(ctx, "fixed", obj))
			})
		}),
		Entry("leaks", "Delete leaves nothing", `id-1 is there ("192.0.2.1")`, func(_ *cloud, f *actuator.Funcs[record]) {
			f.DeleteFunc = does(func(context.Context, record) error { return nil })
		}),
		Entry("leaks what an earlier spec made", "Delete leaves nothing", "192.0.2.1 is there", func(c *cloud, f *actuator.Funcs[record]) {
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error { return c.put(ctx, obj.Spec.Values[0], obj) })
			f.DeleteFunc = does(func(ctx context.Context, obj record) error { return c.remove(ctx, obj.Spec.Values[0]) })
		}),
		Entry("fails on what is gone", "Delete tolerates what is already gone", "call Delete: not found", func(c *cloud, f *actuator.Funcs[record]) {
			f.DeleteFunc = does(func(ctx context.Context, obj record) error {
				if c.all()[idOf(obj)] == "" {
					return actuator.Terminal(errors.New("not found"))
				}
				return c.remove(ctx, idOf(obj))
			})
		}),
		Entry("destroys on migrate", "Migrate destroys nothing", "is missing", func(_ *cloud, f *actuator.Funcs[record]) {
			f.MigrateFunc = f.DeleteFunc
		}),
		Entry("keeps its state in memory", "A fresh actuator restores from state and resources alone", "is there", func(c *cloud, f *actuator.Funcs[record]) {
			id := c.newID()
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error { return c.put(ctx, id, obj) })
			f.DeleteFunc = does(func(ctx context.Context, _ record) error { return c.remove(ctx, id) })
		}),
		Entry("keeps its state in providerStatus", "A fresh actuator restores from state and resources alone", "is there", func(c *cloud, f *actuator.Funcs[record]) {
			remembered := func(obj record) string {
				status, _ := actuator.ProviderStatus[cloudState](obj)
				return cmp.Or(status.ID, c.newID())
			}
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error {
				id := remembered(obj)
				return errors.Join(actuator.SetProviderStatus(obj, cloudState{id}), c.put(ctx, id, obj))
			})
			f.DeleteFunc = does(func(ctx context.Context, obj record) error { return c.remove(ctx, remembered(obj)) })
		}),
		Entry("needs state to delete", "An object whose create never succeeded can be deleted", "no ID", func(c *cloud, f *actuator.Funcs[record]) {
			f.DeleteFunc = does(func(ctx context.Context, obj record) error {
				if idOf(obj) == "" {
					return actuator.Terminal(errors.New("no ID"))
				}
				return c.remove(ctx, idOf(obj))
			})
		}),
		Entry("makes before it stores the ID", "An object whose create never succeeded can be deleted", "crash just after the call", storesLate),
		Entry("ignores its context", "A cancelled context is honoured", "After Delete with a context that had ended", func(c *cloud, f *actuator.Funcs[record]) {
			f.DeleteFunc = does(func(ctx context.Context, obj record) error { return c.remove(context.WithoutCancel(ctx), idOf(obj)) })
		}),
		Entry("takes an ended context for success", "A cancelled context is honoured", "should not be", func(c *cloud, f *actuator.Funcs[record]) {
			f.DeleteFunc = does(func(ctx context.Context, obj record) error { _ = c.remove(ctx, idOf(obj)); return nil })
		}),
	)

	It("passes an actuator that leaves its clean-up to an owner reference", func() {
		type config = *extensionsv1alpha1.OperatingSystemConfig
		sample := &extensionsv1alpha1.OperatingSystemConfig{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "node"}}
		sample.Spec.Type = "linux"
		Conformance(GinkgoT(), Suite[config]{
			NewActuator: func(context.Context, client.Client) actuator.Actuator[config] {
				return actuator.Funcs[config]{
					ReconcileFunc: does(func(ctx context.Context, obj config) error { return actuator.SetUserData(ctx, obj, []byte("boot")) }),
					DeleteFunc:    does(func(context.Context, config) error { return nil }),
				}
			},
			Object: sample,
			Observe: func(ctx context.Context, c client.Client) (World, error) {
				secrets, world := &corev1.SecretList{}, World{}
				err := c.List(ctx, secrets)
				for _, secret := range secrets.Items {
					world[secret.Name] = fmt.Sprint(secret.Data)
				}
				return world, err
			},
		})
	})

	It("catches a call that lingers after its context has ended", func() {
		c := newCloud()
		suite := c.suite(c.sound)
		suite.Options.Patience = time.Second
		suite.NewActuator = func(process context.Context, _ client.Client) actuator.Actuator[record] {
			funcs := c.sound()
			funcs.MigrateFunc = does(func(ctx context.Context, _ record) error {
				if ctx.Err() != nil {
					<-process.Done()
				}
				return nil
			})
			return funcs
		}
		Expect(failureOf(func(t TB) { Conformance(t, suite) })).To(And(ContainSubstring("context is honoured"), ContainSubstring("Migrate has not returned")))
	})

	DescribeTable("refuses a suite", func(spoil func(*Suite[record]), text string) {
		c := newCloud()
		suite := c.suite(c.sound)
		spoil(&suite)
		Expect(failureOf(func(t TB) { Conformance(t, suite) })).To(ContainSubstring(text))
	},
		Entry("without an actuator", func(s *Suite[record]) { s.NewActuator = nil }, "Suite.NewActuator is required"),
		Entry("without an object", func(s *Suite[record]) { s.Object = nil }, "Suite.Object is required"),
		Entry("that observes nothing", func(s *Suite[record]) { s.Observe = nil }, "Suite.Observe is required"),
		Entry("whose change is none", func(s *Suite[record]) { s.Change = func(record) {} }, "changes nothing"),
		Entry("with a negative bound", func(s *Suite[record]) { s.MaxFaults = -1 }, "negative"),
		Entry("that cannot observe", func(s *Suite[record]) {
			s.Observe = func(context.Context, client.Client) (World, error) { return nil, errors.New("offline") }
		}, "Suite.Observe failed: offline"),
	)
})

// storesLate leaves the ID to be saved with the outcome, which only a crash shows to be too late.
func storesLate(c *cloud, f *actuator.Funcs[record]) {
	f.ReconcileFunc = does(func(ctx context.Context, obj record) error {
		id := cmp.Or(idOf(obj), c.newID())
		return errors.Join(actuator.SetState(obj, cloudState{id}), c.put(ctx, id, obj))
	})
}
