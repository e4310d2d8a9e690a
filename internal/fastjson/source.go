package fastjson

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// Slimming is what a cache would drop or share anyway, and is cheaper to do while decoding.
type Slimming struct {
	SkipManagedFields bool
	// Cluster is shown each Cluster of a list as soon as that one is read, since all their CloudProfiles at once would
	// be the peak of a process's memory.
	Cluster func(*extensionsv1alpha1.Cluster)
}

// Source decodes an informer's lists and events.
func Source(source toolscache.ListerWatcherWithContext, sample runtime.Object, slim Slimming) toolscache.ListerWatcherWithContext {
	if !handles(sample) {
		return source
	}
	forEvents := whole
	if slim.SkipManagedFields {
		forEvents = withoutManagedFields
	}
	forLists := forEvents
	if _, isCluster := sample.(*extensionsv1alpha1.Cluster); isCluster {
		forLists = slimming(slim.Cluster)
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (list runtime.Object, err error) {
			body, err := divert(ctx, func(ctx context.Context) (err error) {
				list, err = source.ListWithContext(ctx, opts)
				return err
			})
			if body == nil {
				return list, err
			}
			defer body.Close()
			if err := json.UnmarshalRead(body, list, forLists); err != nil {
				return nil, err
			}
			return list, nil
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watcher watch.Interface, err error) {
			body, err := divert(ctx, func(ctx context.Context) (err error) {
				watcher, err = source.WatchWithContext(ctx, opts)
				return err
			})
			if body == nil {
				return watcher, err
			}
			watcher.Stop()
			reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
			return watch.NewStreamWatcher(&events{body: body, in: jsontext.NewDecoder(body, forEvents), sample: sample}, reporter), nil
		},
	}
}

func slimming(slim func(*extensionsv1alpha1.Cluster)) json.Options {
	return inOnePass(json.UnmarshalFromFunc(func(in *jsontext.Decoder, cluster *extensionsv1alpha1.Cluster) error {
		type plain extensionsv1alpha1.Cluster // So that this function is not called again.
		err := json.UnmarshalDecode(in, (*plain)(cluster))
		slim(cluster)
		return err
	}))
}

// events reads the body of a watch.
type events struct {
	body   io.Closer
	in     *jsontext.Decoder
	sample runtime.Object
}

func (e *events) Close() { _ = e.body.Close() }

func (e *events) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object payload         `json:"object"`
	}
	event.Object = payload{&event.Type, reflect.New(reflect.TypeOf(e.sample).Elem()).Interface().(runtime.Object)}
	// The watcher knows the end of a stream only by these very errors.
	switch err := json.UnmarshalDecode(e.in, &event); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "", nil, io.ErrUnexpectedEOF
	case err != nil:
		return "", nil, err
	case !slices.Contains([]watch.EventType{watch.Added, watch.Modified, watch.Deleted, watch.Bookmark, watch.Error}, event.Type):
		return "", nil, fmt.Errorf("a watch event has the unknown type %q", event.Type)
	}
	event.Object.into.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}) // As client-go leaves it.
	return event.Type, event.Object.into, nil
}

// payload decodes an event's object as it arrives, which is after the event's type.
type payload struct {
	eventType *watch.EventType
	into      runtime.Object
}

func (p *payload) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if *p.eventType == watch.Error {
		p.into = &metav1.Status{}
	}
	return json.UnmarshalDecode(in, p.into)
}
