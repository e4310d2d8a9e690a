package controller

import (
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	operationLabels = []string{"kind", "type", "operation", "result"}

	operationsTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "trellis_operations_total",
		Help: "Calls of the actuator for an operation.",
	}, operationLabels)
	operationSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "trellis_operation_duration_seconds",
		Help:    "Time that the actuator took for an operation.",
		Buckets: prometheus.ExponentialBuckets(0.005, 4, 10),
	}, operationLabels)
	objectsByState = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "trellis_objects",
		Help: "Objects that this process serves, by the state of their last operation.",
	}, []string{"kind", "type", "state"})
)

func init() {
	metrics.Registry.MustRegister(operationsTotal, operationSeconds, objectsByState)
}

func (j *job[T]) observeOperation(result outcome, took time.Duration) {
	name := strings.ToLower(string(j.attempt.Type))
	if j.attempt.Resync {
		name = "resync"
	} else if j.ticket.decision.Force {
		name = "force-delete"
	}
	labels := []string{j.kind.Kind, j.typeLabel(j.obj), name, stateLabels[result.State]}
	operationsTotal.WithLabelValues(labels...).Inc()
	operationSeconds.WithLabelValues(labels...).Observe(took.Seconds())
}

var stateLabels = map[gardencorev1beta1.LastOperationState]string{
	gardencorev1beta1.LastOperationStateSucceeded:  "succeeded",
	gardencorev1beta1.LastOperationStateProcessing: "processing",
	gardencorev1beta1.LastOperationStateError:      "error",
}

// objectState is where an object is counted. The zero value is nowhere.
type objectState struct {
	specType, state string
}

func (r *Reconciler[T]) stateOf(obj T) objectState {
	state := objectState{specType: r.typeLabel(obj), state: "pending"}
	if last := obj.GetExtensionStatus().GetLastOperation(); last != nil && stateLabels[last.State] != "" {
		state.state = stateLabels[last.State]
	}
	return state
}

func (r *Reconciler[T]) count(memo *memo, now objectState) {
	if memo.counted == now {
		return
	}
	for state, change := range map[objectState]float64{memo.counted: -1, now: +1} {
		if state != (objectState{}) {
			objectsByState.WithLabelValues(r.kind.Kind, state.specType, state.state).Add(change)
		}
	}
	memo.counted = now
}

// typeLabel is empty where any type is served, since tenants could then make up labels without bound.
func (r *Reconciler[T]) typeLabel(obj T) string {
	if len(r.opts.Types) == 0 {
		return ""
	}
	return obj.GetExtensionSpec().GetExtensionType()
}
