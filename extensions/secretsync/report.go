package secretsync

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

const (
	reasonKubeconfig  = "KubeconfigUnusable"
	reasonUnreachable = "SeedUnreachable"
	reasonConflict    = "SecretConflict"
	reasonFailed      = "SecretSyncFailed"
	reasonNoSource    = "SourceMissing"
	reasonMarksRemain = "MarksRemain"

	// maxEventNote is the API server's limit.
	maxEventNote = 1024
)

var (
	seedUp = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "trellis_secretsync_seed_up", Help: "Whether the seed's Secrets can be listed and watched.",
	}, []string{"seed"})
	failingSecrets = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "trellis_secretsync_failing_secrets", Help: "Secrets whose last try on the seed failed.",
	}, []string{"seed"})
	failuresTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "trellis_secretsync_failures_total", Help: "Failed tries, by the reason of their event.",
	}, []string{"seed", "reason"})
	writesTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "trellis_secretsync_writes_total", Help: "Copies created, updated and deleted.",
	}, []string{"seed", "verb"})
)

func init() {
	metrics.Registry.MustRegister(seedUp, failingSecrets, failuresTotal, writesTotal)
}

func forgetSeed(name string) {
	for _, vector := range []*prometheus.MetricVec{seedUp.MetricVec, failingSecrets.MetricVec, failuresTotal.MetricVec, writesTotal.MetricVec} {
		vector.DeletePartialMatch(prometheus.Labels{"seed": name})
	}
}

// reporter tells of one seed, in events, metrics and the log.
type reporter struct {
	events events.EventRecorder
	seed   *v1alpha1.Seed
}

func (r reporter) reached()          { seedUp.WithLabelValues(r.seed.Name).Set(1) }
func (r reporter) failing(count int) { failingSecrets.WithLabelValues(r.seed.Name).Set(float64(count)) }
func (r reporter) wrote(verb string) { writesTotal.WithLabelValues(r.seed.Name, verb).Inc() }

func (r reporter) seedFailed(ctx context.Context, reason string, err error) {
	seedUp.WithLabelValues(r.seed.Name).Set(0)
	r.warn(ctx, r.seed, nil, reason, fmt.Sprintf("No Secret reaches seed %s: %v", r.seed.Name, err))
}

// marksRemain counts in no metric, since those of the seed have gone.
func (r reporter) marksRemain(ctx context.Context, err error) {
	r.tell(ctx, r.seed, nil, reasonMarksRemain, err.Error())
}

// sourceMissing counts in no metric, since nothing has failed.
func (r reporter) sourceMissing(ctx context.Context, key client.ObjectKey) {
	source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	r.tell(ctx, source, r.seed, reasonNoSource, fmt.Sprintf("Secret %s on seed %s stays, because this hub is not known to have held its source. "+
		"Create the source to take the copy over, or delete the copy on the seed, which may be the last", key.Name, r.seed.Name))
}

// secretFailed takes a nil source for one that is gone.
func (r reporter) secretFailed(ctx context.Context, key client.ObjectKey, source *corev1.Secret, err error) {
	if source == nil {
		source = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	}
	reason := reasonFailed
	if errors.Is(err, fleet.ErrConflict) {
		reason = reasonConflict
	}
	r.warn(ctx, source, r.seed, reason, fmt.Sprintf("Secret %s on seed %s: %s", key.Name, r.seed.Name, withoutData(err.Error(), source)))
}

func (r reporter) warn(ctx context.Context, regarding, related runtime.Object, reason, note string) {
	failuresTotal.WithLabelValues(r.seed.Name, reason).Inc()
	r.tell(ctx, regarding, related, reason, note)
}

func (r reporter) tell(ctx context.Context, regarding, related runtime.Object, reason, note string) {
	note = strings.ToValidUTF8(note[:min(len(note), maxEventNote)], "")
	r.events.Eventf(regarding, related, corev1.EventTypeWarning, reason, "SyncSecrets", "%s", note)
	log.FromContext(ctx).Error(errors.New(note), "Secret sync failed", "reason", reason)
}

// withoutData masks every value, whatever its key, since an admission webhook on the seed may quote any.
func withoutData(text string, secret *corev1.Secret) string {
	credentials := &corev1.Secret{Data: map[string][]byte{}}
	for key, value := range secret.Data {
		credentials.Data[key+"-secret"] = value
	}
	var mask redact.Mask
	mask.Learn(credentials)
	return mask.Apply(text)
}
