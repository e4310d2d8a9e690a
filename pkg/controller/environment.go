package controller

import (
	"context"
	"errors"

	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Environment is all that a [Reconciler] touches. [Add] fills it from a manager; test harnesses fill it themselves.
type Environment struct {
	// Client makes the framework's writes, and is what actuator.Client returns. It is required.
	Client client.Client
	// Cache reads extension objects, Namespaces and Clusters, and may lag. Default: Client.
	Cache client.Reader
	// Inputs reads the metadata of the actuator's inputs, and may lag. Default: Client.
	Inputs client.Reader
	// Live reads from the API server. Default: Client.
	Live client.Reader
	// Events defaults to dropping them.
	Events events.EventRecorder
	// Clock times retries, resyncs and status. Deadlines of calls run on real time. Default: real time.
	Clock clock.PassiveClock
}

func (e Environment) withDefaults() (Environment, error) {
	if e.Client == nil {
		return e, errors.New("Environment.Client is required")
	}
	for _, reader := range []*client.Reader{&e.Cache, &e.Inputs, &e.Live} {
		if *reader == nil {
			*reader = e.Client
		}
	}
	if e.Events == nil {
		e.Events = &events.FakeRecorder{}
	}
	if e.Clock == nil {
		e.Clock = clock.RealClock{}
	}
	return e, nil
}

// liveClient is a client whose reads bypass the cache.
type liveClient struct {
	client.Client
	live client.Reader
}

func (c liveClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.live.Get(ctx, key, obj, opts...)
}

func (c liveClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.live.List(ctx, list, opts...)
}
