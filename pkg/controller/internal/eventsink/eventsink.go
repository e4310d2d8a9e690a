// Package eventsink stores events through whichever of Kubernetes' two APIs for them an extension may use. The
// charts of Trellis grant events.k8s.io, and those written for Gardener's library often only the core group.
package eventsink

import (
	"context"
	"net/http"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
)

// New returns a sink that turns to the other API when one is forbidden, and stays with the one that last worked.
func New(config *rest.Config, httpClient *http.Client) (events.EventSink, error) {
	newer, err := eventsclient.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	older, err := coreclient.NewForConfigAndClient(config, httpClient)
	return &either{sinks: [2]events.EventSink{&events.EventSinkImpl{Interface: newer}, core{older}}}, err
}

type either struct {
	sinks     [2]events.EventSink
	preferred atomic.Int32
}

func (e *either) Create(ctx context.Context, event *eventsv1.Event) (*eventsv1.Event, error) {
	return e.try(func(sink events.EventSink) (*eventsv1.Event, error) { return sink.Create(ctx, event) })
}

func (e *either) Update(ctx context.Context, event *eventsv1.Event) (*eventsv1.Event, error) {
	return e.try(func(sink events.EventSink) (*eventsv1.Event, error) { return sink.Update(ctx, event) })
}

func (e *either) Patch(ctx context.Context, event *eventsv1.Event, data []byte) (*eventsv1.Event, error) {
	return e.try(func(sink events.EventSink) (*eventsv1.Event, error) { return sink.Patch(ctx, event, data) })
}

func (e *either) try(send func(events.EventSink) (*eventsv1.Event, error)) (*eventsv1.Event, error) {
	first := e.preferred.Load()
	stored, err := send(e.sinks[first])
	if !apierrors.IsForbidden(err) {
		return stored, err
	}
	if stored, err = send(e.sinks[1-first]); err == nil {
		e.preferred.Store(1 - first)
	}
	return stored, err
}

// core writes the same stored object through the core group, where some fields have other names.
type core struct{ client *coreclient.CoreV1Client }

func (c core) Create(ctx context.Context, event *eventsv1.Event) (*eventsv1.Event, error) {
	_, err := c.client.Events(event.Namespace).Create(ctx, toCore(event), metav1.CreateOptions{})
	return event, err
}

func (c core) Update(ctx context.Context, event *eventsv1.Event) (*eventsv1.Event, error) {
	_, err := c.client.Events(event.Namespace).Update(ctx, toCore(event), metav1.UpdateOptions{})
	return event, err
}

// Patch only ever sets the series, which is spelled alike in both groups.
func (c core) Patch(ctx context.Context, event *eventsv1.Event, data []byte) (*eventsv1.Event, error) {
	_, err := c.client.Events(event.Namespace).Patch(ctx, event.Name, types.StrategicMergePatchType, data, metav1.PatchOptions{})
	return event, err
}

func toCore(event *eventsv1.Event) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: event.ObjectMeta, EventTime: event.EventTime, Series: (*corev1.EventSeries)(event.Series),
		InvolvedObject: event.Regarding, Type: event.Type, Reason: event.Reason, Action: event.Action, Message: event.Note,
		ReportingController: event.ReportingController, ReportingInstance: event.ReportingInstance,
	}
}
