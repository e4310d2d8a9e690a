package controller

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/trellis-kit/trellis/internal/calls"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/version"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// overdueAfter is how long past its deadline a call may wind up before it counts as ignoring it.
const overdueAfter = time.Second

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
	driftRepairs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "trellis_drift_repairs_total",
		Help: "Resyncs that have changed something.",
	}, []string{"kind", "type"})

	objectsByState   = newGauge("trellis_objects", "Objects that this process serves, by the state of their last operation.", "state")
	objectsFailing   = newGauge("trellis_objects_failing", "Objects with a lastError, by each of its codes, and by whether another try follows.", "code", "retry")
	healthConditions = newGauge("trellis_health_conditions", "Objects by the status of each health condition.", "condition", "status")

	oldestOperation = newClock("trellis_oldest_operation_age_seconds", "How long the oldest unfinished operation has been so.", false, "state")
	oldestDeletion  = newClock("trellis_oldest_deletion_age_seconds", "How long the oldest unfinished deletion has been so.", false)
	oldestCall      = newClock("trellis_oldest_call_age_seconds", "How long the oldest call of the actuator has been running.", false)
	overdueCalls    = newClock("trellis_overdue_calls", "Calls of the actuator that are still running after their deadline.", true)

	stateLabels = map[gardencorev1beta1.LastOperationState]string{
		gardencorev1beta1.LastOperationStateSucceeded:  "succeeded",
		gardencorev1beta1.LastOperationStateProcessing: "processing",
		gardencorev1beta1.LastOperationStateError:      "error",
	}
	// A provider could make up codes without bound, so only Gardener's are labels.
	labelCodes = []gardencorev1beta1.ErrorCode{
		gardencorev1beta1.ErrorInfraUnauthenticated, gardencorev1beta1.ErrorInfraUnauthorized, gardencorev1beta1.ErrorInfraQuotaExceeded,
		gardencorev1beta1.ErrorInfraRateLimitsExceeded, gardencorev1beta1.ErrorInfraDependencies, gardencorev1beta1.ErrorRetryableInfraDependencies,
		gardencorev1beta1.ErrorInfraResourcesDepleted, gardencorev1beta1.ErrorCleanupClusterResources, gardencorev1beta1.ErrorConfigurationProblem,
		gardencorev1beta1.ErrorRetryableConfigurationProblem, gardencorev1beta1.ErrorProblematicWebhook,
	}
	labelStatuses = []gardencorev1beta1.ConditionStatus{
		gardencorev1beta1.ConditionTrue, gardencorev1beta1.ConditionFalse, gardencorev1beta1.ConditionProgressing, gardencorev1beta1.ConditionUnknown,
	}
)

func init() {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "trellis_build_info", Help: "Always 1. The labels say what is running.",
		ConstLabels: prometheus.Labels{"version": version.String(), "goversion": runtime.Version()},
	})
	build.Set(1)
	metrics.Registry.MustRegister(build, operationsTotal, operationSeconds, driftRepairs, objectsByState, objectsFailing, healthConditions,
		oldestOperation, oldestDeletion, oldestCall, overdueCalls)
}

func newGauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"kind", "type"}, labels...))
}

// series has the labels of a clock. Only one has a state.
type series struct{ kind, specType, state string }

// clockGauge is a gauge that follows the time between passes. It holds a moment for each of its owners, and tells how
// long ago the earliest was, or how many have passed.
type clockGauge struct {
	desc   *prometheus.Desc
	counts bool

	mu sync.Mutex
	// moments keeps a series once it has been seen, so that it falls to zero and does not vanish.
	moments map[series]map[*reported]time.Time
}

func newClock(name, help string, counts bool, labels ...string) *clockGauge {
	desc := prometheus.NewDesc(name, help, append([]string{"kind", "type"}, labels...), nil)
	return &clockGauge{desc: desc, counts: counts, moments: map[series]map[*reported]time.Time{}}
}

// set removes the owner's moment for the zero time.
func (c *clockGauge) set(s series, owner *reported, moment time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.moments[s] == nil {
		c.moments[s] = map[*reported]time.Time{}
	}
	if delete(c.moments[s], owner); !moment.IsZero() {
		c.moments[s][owner] = moment
	}
}

func (c *clockGauge) Describe(into chan<- *prometheus.Desc) { into <- c.desc }

func (c *clockGauge) Collect(into chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s, moments := range c.moments {
		var value float64
		for _, moment := range moments {
			if age := time.Since(moment).Seconds(); !c.counts {
				value = max(value, age)
			} else if age > 0 {
				value++
			}
		}
		labels := []string{s.kind, s.specType}
		if s.state != "" {
			labels = append(labels, s.state)
		}
		into <- prometheus.MustNewConstMetric(c.desc, prometheus.GaugeValue, value, labels...)
	}
}

// standing is where an object is counted.
type standing struct {
	gauges []prometheus.Gauge
	// unfinished and deleting are zero unless the object has a moment there.
	unfinished, deleting series
}

// startAtZero makes the series that alerts and graphs read, since a rate cannot see a counter's first step.
func (r reporter) startAtZero(types []string) {
	if r.anyType {
		types = []string{""}
	}
	for _, specType := range types {
		driftRepairs.WithLabelValues(r.kind, specType)
		objectsFailing.WithLabelValues(r.kind, specType, "none", "true")
		oldestOperation.set(series{r.kind, specType, "polling"}, nil, time.Time{})
		for _, gauge := range []*clockGauge{oldestDeletion, oldestCall, overdueCalls} {
			gauge.set(series{r.kind, specType, ""}, nil, time.Time{})
		}
	}
}

// count moves the object to the series of its present state.
func (r reporter) count(obj actuator.Object, decision operation.Decision, said *reported) {
	specType, last := r.typeOf(obj), contract.LastOperation(obj)
	state := cmp.Or(stateLabels[last.State], "pending")
	now := standing{gauges: slices.Concat([]prometheus.Gauge{objectsByState.WithLabelValues(r.kind, specType, state)}, r.failures(obj), r.health(obj, decision))}
	for _, gauge := range now.gauges {
		gauge.Inc()
	}
	r.forget(said)
	switch deleted := obj.GetDeletionTimestamp(); {
	case deleted != nil:
		now.deleting = series{r.kind, specType, ""}
		oldestDeletion.set(now.deleting, said, deleted.Time)
	case decision.Action != operation.ActionWait && last.State != gardencorev1beta1.LastOperationStateSucceeded:
		if obj.GetExtensionStatus().GetLastError() != nil {
			state = "error" // Each retry is Processing for a while.
		} else if state == "processing" && !contract.Calling(last, r.kind) {
			state = "polling"
		}
		now.unfinished = series{r.kind, specType, state}
		oldestOperation.set(now.unfinished, said, contract.UnfinishedSince(obj))
	}
	said.standing = now
}

func (r reporter) failures(obj actuator.Object) (gauges []prometheus.Gauge) {
	failure := obj.GetExtensionStatus().GetLastError()
	if failure == nil {
		return nil
	}
	retry, codes := "true", map[gardencorev1beta1.ErrorCode]bool{}
	if contract.RetryOf(obj).Terminal {
		retry = "false"
	}
	for _, code := range failure.Codes {
		if !slices.Contains(labelCodes, code) {
			code = "other"
		}
		codes[code] = true
	}
	if len(codes) == 0 {
		codes["none"] = true
	}
	for code := range codes {
		gauges = append(gauges, objectsFailing.WithLabelValues(r.kind, r.typeOf(obj), string(code), retry))
	}
	return gauges
}

// health leaves out an object that is no longer checked, whose conditions are stale.
func (r reporter) health(obj actuator.Object, decision operation.Decision) (gauges []prometheus.Gauge) {
	for _, conditionType := range r.healthTypes {
		if status := contract.Condition(obj, conditionType).Status; decision.Active() && slices.Contains(labelStatuses, status) {
			gauges = append(gauges, healthConditions.WithLabelValues(r.kind, r.typeOf(obj), string(conditionType), string(status)))
		}
	}
	return gauges
}

func (r reporter) forget(said *reported) {
	for _, gauge := range said.gauges {
		gauge.Dec()
	}
	if said.unfinished != (series{}) {
		oldestOperation.set(said.unfinished, said, time.Time{})
	}
	if said.deleting != (series{}) {
		oldestDeletion.set(said.deleting, said, time.Time{})
	}
	said.standing = standing{}
}

// running counts a call from now until it returns. An object has one call at a time.
func (r reporter) running(obj actuator.Object, said *reported, timeout time.Duration) (returned func()) {
	s, now := series{r.kind, r.typeOf(obj), ""}, time.Now()
	overdue := now.Add(timeout + overdueAfter)
	oldestCall.set(s, said, now)
	overdueCalls.set(s, said, overdue)
	withdraw := calls.Begin(obj.GetUID(), overdue)
	return func() {
		withdraw()
		oldestCall.set(s, said, time.Time{})
		overdueCalls.set(s, said, time.Time{})
	}
}

func (r reporter) repaired(obj actuator.Object) {
	driftRepairs.WithLabelValues(r.kind, r.typeOf(obj)).Inc()
}

func (r reporter) typeOf(obj actuator.Object) string {
	if r.anyType {
		return ""
	}
	return obj.GetExtensionSpec().GetExtensionType()
}
