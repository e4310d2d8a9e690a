package controller_test

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

// script is an actuator for a harness, whose methods a spec can replace as it goes. By default all succeed.
type script struct {
	reconcile, restore, migrate, delete func(context.Context, record) error
	funcs                               actuator.Funcs[record]
	opts                                actuatortest.Options
	*actuatortest.Harness[record]
}

func newScript() *script {
	s := &script{}
	for field, method := range map[*actuator.Func[record]]*func(context.Context, record) error{
		&s.funcs.ReconcileFunc: &s.reconcile, &s.funcs.RestoreFunc: &s.restore, &s.funcs.MigrateFunc: &s.migrate, &s.funcs.DeleteFunc: &s.delete,
	} {
		*method = returns(nil)
		*field = do(func(ctx context.Context, obj record) error { return (*method)(ctx, obj) })
	}
	s.opts.Log = GinkgoLogr
	return s
}

func returns(err error) func(context.Context, record) error {
	return func(context.Context, record) error { return err }
}

func sampleRecord() record {
	return newRecord(metav1.ObjectMeta{Namespace: "team", Name: "subject"}, extensionsv1alpha1.DefaultSpec{Type: "test"})
}

// create starts the harness with an object, which has the given annotations.
func (s *script) create(keysAndValues ...string) {
	GinkgoHelper()
	obj := sampleRecord()
	for i := 0; i < len(keysAndValues); i += 2 {
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, keysAndValues[i], keysAndValues[i+1])
	}
	s.Harness = actuatortest.New(GinkgoT(), s.funcs, s.opts).Apply(obj)
}

func (s *script) annotate(key, value string) {
	GinkgoHelper()
	s.Edit(func(obj record) { metav1.SetMetaDataAnnotation(&obj.ObjectMeta, key, value) })
}

func (s *script) editSpec() {
	GinkgoHelper()
	s.Edit(func(obj record) { obj.Spec.TTL = new(obj.Generation * 60) })
}

// expectRest lets time pass, in which nothing may be called or written.
func (s *script) expectRest(d time.Duration) {
	GinkgoHelper()
	calls := len(s.Calls())
	s.expectNoWrite(d)
	Expect(s.Calls()).To(HaveLen(calls), "%s", s)
}

func (s *script) expectNoWrite(d time.Duration) {
	GinkgoHelper()
	before := s.Object()
	Expect(s.Advance(d).Object()).To(Equal(before), "%s", s)
}

// setShoot replaces the Shoot that the harness's options gave it.
func (s *script) setShoot(shoot gardencorev1beta1.Shoot) {
	GinkgoHelper()
	putShoot(context.Background(), s.Client(), "team", jsonOf(shoot))
	s.Advance(0)
}
