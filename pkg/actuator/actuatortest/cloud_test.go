package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fake "github.com/trellis-kit/trellis/internal/testenv/cloud"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

type record = *extensionsv1alpha1.DNSRecord

func sampleRecord() record {
	return &extensionsv1alpha1.DNSRecord{
		ObjectMeta: metav1.ObjectMeta{Name: "www"},
		Spec: extensionsv1alpha1.DNSRecordSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "test"},
			SecretRef:   corev1.SecretReference{Name: "credentials"},
			Name:        "www.example.test",
			RecordType:  extensionsv1alpha1.DNSRecordTypeA,
			Values:      []string{"192.0.2.1"},
		},
	}
}

func credentials() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "credentials"}, StringData: map[string]string{"token": "open sesame"}}
}

// cloud is the outside world, in which actuators name things by IDs of their own.
type cloud struct {
	*fake.Cloud
	things World

	mu     sync.Mutex
	issued int
}

func newCloud() *cloud {
	c := fake.New()
	return &cloud{Cloud: c, things: c.Addresses}
}

func (c *cloud) newID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.issued++
	return fmt.Sprintf("id-%d", c.issued)
}

func (c *cloud) put(ctx context.Context, id string, obj record) error {
	return c.Put(ctx, id, strings.Join(obj.Spec.Values, ","))
}

func (c *cloud) remove(ctx context.Context, id string) error { return c.Remove(ctx, id) }

func (c *cloud) all() World { return c.All() }

type cloudState struct {
	ID string `json:"id"`
}

func idOf(obj record) string {
	state, _ := actuator.State[cloudState](obj)
	return state.ID
}

// does makes a method of a function that needs neither log nor Cluster.
func does[T actuator.Object](do func(context.Context, T) error) actuator.Func[T] {
	return func(ctx context.Context, _ logr.Logger, obj T, _ *cluster.Cluster) error { return do(ctx, obj) }
}

// sound keeps every rule: it stores an ID before it makes anything under it.
func (c *cloud) sound() actuator.Funcs[record] {
	return actuator.Funcs[record]{
		ReconcileFunc: does(func(ctx context.Context, obj record) error {
			if idOf(obj) == "" {
				if err := errors.Join(actuator.SetState(obj, cloudState{c.newID()}), actuator.SaveStatus(ctx)); err != nil {
					return err
				}
			}
			return c.put(ctx, idOf(obj), obj)
		}),
		DeleteFunc: does(func(ctx context.Context, obj record) error { return c.remove(ctx, idOf(obj)) }),
	}
}

// demanding is sound, but also needs a Secret, and takes two calls for everything.
func (c *cloud) demanding() actuator.Funcs[record] {
	funcs, asked := c.sound(), false
	for _, method := range []*actuator.Func[record]{&funcs.ReconcileFunc, &funcs.DeleteFunc} {
		inner := *method
		*method = func(ctx context.Context, log logr.Logger, obj record, c *cluster.Cluster) error {
			if secret, err := actuator.Secret(ctx, obj.Spec.SecretRef); err != nil || len(secret.Data["token"]) == 0 {
				return errors.Join(err, errors.New("no token"))
			}
			if asked = !asked; asked {
				return actuator.InProgress(50, "Waiting for the cloud", time.Minute)
			}
			return inner(ctx, log, obj, c)
		}
	}
	funcs.InputsFunc = func(obj record, _ *cluster.Cluster) []actuator.Input {
		return []actuator.Input{actuator.SecretInput(obj.Spec.SecretRef)}
	}
	return funcs
}

func (c *cloud) suite(build func() actuator.Funcs[record]) Suite[record] {
	return Suite[record]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[record] { return build() },
		Object:      sampleRecord(),
		Change:      func(obj record) { obj.Spec.Values = []string{"192.0.2.2"} },
		Observe:     func(context.Context, client.Client) (World, error) { return c.all(), nil },
	}
}
