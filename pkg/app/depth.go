package app

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// depthFinder names the object that keeps its whole kind from being listed. An API server stores JSON that nests
// 10,000 deep, which is all that Go decodes, and a list adds two levels.
type depthFinder struct {
	config *rest.Config
	scheme *runtime.Scheme
}

func isTooDeep(err error) bool {
	return err != nil && strings.Contains(err.Error(), "exceeded max depth")
}

// naming returns a source whose error for such a list names the object.
func (f depthFinder) naming(plain toolscache.ListerWatcherWithContext, sample runtime.Object) *toolscache.ListWatch {
	return &toolscache.ListWatch{
		WatchFuncWithContext: plain.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			list, err := plain.ListWithContext(ctx, opts)
			if isTooDeep(err) {
				err = fmt.Errorf("%s nests deeper than the limit of 9,998 levels, so no list that holds it can be read; flatten or delete it: %w", f.culprit(ctx, sample), err)
			}
			return list, err
		},
	}
}

// culprit lists one namespace after another, and in one that fails one object after another.
func (f depthFinder) culprit(ctx context.Context, sample runtime.Object) string {
	const unknown = "an object"
	kind, kindErr := apiutil.GVKForObject(sample, f.scheme)
	c, err := client.New(f.config, client.Options{Scheme: f.scheme})
	names, listKind := &metav1.PartialObjectMetadataList{}, kind.GroupVersion().WithKind(kind.Kind+"List")
	if names.SetGroupVersionKind(listKind); kindErr != nil || err != nil || c.List(ctx, names) != nil {
		return unknown
	}
	fails := func(opts ...client.ListOption) bool {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(listKind)
		return isTooDeep(c.List(ctx, list, opts...))
	}
	sound := map[string]bool{}
	for _, obj := range names.Items {
		within := client.InNamespace(obj.Namespace)
		if _, tried := sound[obj.Namespace]; !tried {
			sound[obj.Namespace] = !fails(within)
		}
		if !sound[obj.Namespace] && fails(within, client.MatchingFields{"metadata.name": obj.Name}) {
			return fmt.Sprintf("the %s %s", kind.Kind, client.ObjectKeyFromObject(&obj))
		}
	}
	return unknown
}
