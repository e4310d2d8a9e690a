package release

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/lru"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Survey is what runs in a cluster, whatever Helm's records say.
type Survey struct {
	// Agents are those of every CNI.
	Agents []plugin.Agent
	// Values would give the settings that the release's own CNI has. There are none if it is not there.
	Values values.Values
}

// Survey reads the cluster's objects. It fails if Gardener's resource manager holds a CNI there.
func (r *Release) Survey(ctx context.Context) (Survey, error) {
	live := &liveObjects{ctx: ctx, release: r}
	survey := Survey{Agents: plugin.FindAgents(live), Values: r.Plugin.Observe(live)}
	if live.err != nil {
		return Survey{}, live.err
	}
	for _, agent := range survey.Agents {
		if err := refuseHeld([]pair{{live: &object{Object: agent.Object}}}); err != nil {
			return Survey{}, err
		}
	}
	recorded, err := r.valuesUnderOtherName(ctx, survey)
	survey.Values = values.Merge(recorded, survey.Values)
	return survey, err
}

// valuesUnderOtherName returns those of a release that has made our objects, but goes by another name.
func (r *Release) valuesUnderOtherName(ctx context.Context, survey Survey) (values.Values, error) {
	for _, agent := range survey.Agents {
		annotations, other := (&object{Object: agent.Object}).GetAnnotations(), *r
		other.Name, other.Cache = annotations[annotationReleaseName], lru.New(1)
		if len(survey.Values) == 0 || agent.CNI != r.Plugin.Type || other.Name == r.Name || annotations[annotationReleaseNamespace] != r.Namespace {
			continue
		}
		history, err := other.History(ctx)
		if err != nil {
			return nil, err
		} else if history.Running != nil {
			return history.Running.Values, nil
		}
	}
	return nil, nil
}

// Observe is Survey for a caller that needs only the values of the release's own CNI.
func (r *Release) Observe(ctx context.Context) (values.Values, error) {
	live := &liveObjects{ctx: ctx, release: r}
	observed := r.Plugin.Observe(live)
	return observed, live.err
}

// liveObjects keeps its first error, and reads no more after it.
type liveObjects struct {
	ctx     context.Context
	release *Release
	err     error
}

func (l *liveObjects) Get(apiVersion, kind, namespace, name string) values.Values {
	var live *object
	if l.err == nil {
		live, l.err = l.release.get(l.ctx, newObject(apiVersion, kind, namespace, name))
	}
	return contentOf(live)
}

func (l *liveObjects) List(apiVersion, kind string) (items []values.Values) {
	if l.err != nil {
		return nil
	}
	list := &unstructured.UnstructuredList{Object: values.Values{"apiVersion": apiVersion, "kind": kind + "List"}}
	if err := l.release.Remote.Client().List(l.ctx, list); err != nil && !isAbsent(err) {
		l.err = fmt.Errorf("listing the cluster's %ss: %w", kind, err)
	}
	for _, item := range list.Items {
		items = append(items, item.Object)
	}
	return items
}

// renderedObjects are those of a chart.
type renderedObjects []*object

func (r renderedObjects) Get(_, kind, namespace, name string) values.Values {
	at := slices.IndexFunc(r, func(obj *object) bool {
		return obj.GetKind() == kind && obj.GetName() == name && (namespace == "" || obj.GetNamespace() == namespace)
	})
	if at < 0 {
		return nil
	}
	return r[at].Object
}

func (r renderedObjects) List(_, kind string) (items []values.Values) {
	for _, obj := range r {
		if obj.GetKind() == kind {
			items = append(items, obj.Object)
		}
	}
	return items
}
