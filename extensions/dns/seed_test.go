package dns_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// seed calls the actuator as a controller would, without an API server.
type seed struct {
	*dns.Actuator
	name    string
	secrets map[string]map[string][]byte
	// onSave sees an object whose status is being saved in the middle of a call.
	onSave func(*dnsRecord) error

	mu       sync.Mutex
	changes  []actuator.Change
	warnings []string
}

// reported returns the changes that calls have reported since it was last asked.
func (s *seed) reported() (changes []actuator.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes, s.changes = s.changes, nil
	return changes
}

func (w *world) seed(name string) *seed { return w.seedWith(name, true, false) }

func (w *world) seedWith(name string, markers, adoptUnmarked bool) *seed {
	return &seed{
		Actuator: dns.NewActuator(markers, adoptUnmarked, w.provider),
		name:     name,
		secrets:  map[string]map[string][]byte{"dns": w.Secret()},
		onSave:   func(*dnsRecord) error { return nil },
	}
}

func (s *seed) reconcile(ctx context.Context, obj *dnsRecord) error {
	return s.call(ctx, obj, s.Reconcile)
}
func (s *seed) restore(ctx context.Context, obj *dnsRecord) error { return s.call(ctx, obj, s.Restore) }
func (s *seed) delete(ctx context.Context, obj *dnsRecord) error  { return s.call(ctx, obj, s.Delete) }

func (s *seed) orphan(ctx context.Context, obj *dnsRecord) error { return s.call(ctx, obj, s.Orphan) }

func (s *seed) plan(ctx context.Context, obj *dnsRecord) (changes []actuator.Change, err error) {
	admit(obj)
	for again := true; again; again = actuator.ResultOf(err).State == gardencorev1beta1.LastOperationStateProcessing {
		changes, err = s.Plan(s.scoped(ctx, obj), logr.Discard(), obj, nil)
	}
	return changes, err
}

type method func(context.Context, logr.Logger, *dnsRecord, *cluster.Cluster) error

// call tries again when it is turned away, which a loaded machine can cause at any time.
func (s *seed) call(ctx context.Context, obj *dnsRecord, do method) error {
	for {
		err := s.callOnce(ctx, obj, do)
		progress, waiting := errors.AsType[*actuator.InProgressError](err)
		if !waiting || !strings.EqualFold(progress.Message, batch.ErrBusy.Error()) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *seed) callOnce(ctx context.Context, obj *dnsRecord, do method) error {
	admit(obj)
	// A controller has stored these by now. Specs pass objects on as manifests, so they last only for the call.
	own := obj.Annotations
	obj.Annotations = s.InitialAnnotations(&dnsRecord{Spec: obj.Spec})
	maps.Copy(obj.Annotations, own)
	defer func() { obj.Annotations = own }()

	err := do(s.scoped(ctx, obj), logr.Discard(), obj, nil)
	if obj.Status.LastError = nil; err != nil {
		obj.Status.LastError = &gardencorev1beta1.LastError{Description: err.Error()}
	}
	return err
}

var ticks atomic.Int64

// tick returns a time in the past, a second after the last.
func tick() time.Time { return time.Unix(1_700_000_000+ticks.Add(1), 0) }

// admit gives a new object what an API server would.
func admit(obj *dnsRecord) *dnsRecord {
	if obj.CreationTimestamp.IsZero() {
		obj.CreationTimestamp, obj.UID = metav1.NewTime(tick()), uuid.NewUUID()
	}
	return obj
}

func (s *seed) scoped(ctx context.Context, obj *dnsRecord) context.Context {
	return actuator.WithScope(ctx, actuator.Scope{
		SeedName:   s.name,
		SaveStatus: func(context.Context) error { return s.onSave(obj) },
		Secret: func(_ context.Context, ref client.ObjectKey) (*corev1.Secret, error) {
			if s.secrets[ref.Name] == nil {
				return nil, actuator.WithCodes(fmt.Errorf("no Secret %s", ref.Name), misconfigured)
			}
			return &corev1.Secret{Data: s.secrets[ref.Name]}, nil
		},
		Report: func(changes ...actuator.Change) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.changes = append(s.changes, changes...)
		},
		Warn: func(reason, message string) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.warnings = append(s.warnings, reason+": "+message)
		},
	})
}

func (w *world) served(obj *dnsRecord) []string {
	return w.Get(obj.Spec.Name, string(obj.Spec.RecordType)).Values
}

func (w *world) marker(obj *dnsRecord) []string {
	return w.Get(record.MarkerName(obj.Spec.Name, string(obj.Spec.RecordType)), "TXT").Values
}

// fromGit returns the object as a cluster that is rebuilt would have it.
func fromGit(obj *dnsRecord) *dnsRecord {
	applied := &dnsRecord{ObjectMeta: *obj.ObjectMeta.DeepCopy(), Spec: *obj.Spec.DeepCopy()}
	applied.CreationTimestamp = metav1.Time{}
	return admit(applied)
}

// moved returns the object as it arrives on another seed.
func moved(obj *dnsRecord) *dnsRecord {
	arrived := fromGit(obj)
	arrived.Status.State = obj.Status.State.DeepCopy()
	return arrived
}
