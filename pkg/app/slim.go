package app

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/trellis-kit/trellis/internal/informer"
)

// sharedProfiles is more than a seed has in use, and bounds what is kept of those that no longer are.
const sharedProfiles = 16

const clustersPerPage = 20

// slimDown drops managed fields from what is cached, and lets Clusters with equal CloudProfiles share one copy.
// A profile can be most of a Cluster's bytes, and a seed's many Clusters hold only a few.
func slimDown() toolscache.TransformFunc {
	strip, profiles := cache.TransformStripManagedFields(), &recentDocuments{}
	return func(obj any) (any, error) {
		if cluster, ok := obj.(*extensionsv1alpha1.Cluster); ok {
			profiles.share(&cluster.Spec.CloudProfile.Raw)
		}
		return strip(obj)
	}
}

func newInformer(source toolscache.ListerWatcher, sample runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	wary := informer.Wary(toolscache.ToListerWatcherWithContext(source))
	if _, isCluster := sample.(*extensionsv1alpha1.Cluster); isCluster {
		wary = inPages(wary)
	}
	return toolscache.NewSharedIndexInformer(wary, sample, resync, indexers)
}

// inPages slims Clusters down a few at a time. From a server that cannot stream its lists they would come in one
// reply, whose decoding is the peak of a process's memory.
func inPages(source toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	slim := slimDown()
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		page, err := source.ListWithContext(ctx, opts)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			_, err := slim(item)
			return err
		})
	})
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			// Only for the newest version does every server heed a limit.
			opts.ResourceVersion, opts.ResourceVersionMatch, opts.Limit = "", "", clustersPerPage
			list, _, err := pages.ListWithAlloc(ctx, opts)
			return list, err
		},
	}
}

type recentDocuments struct {
	mu          sync.Mutex
	newestFirst [][]byte
}

// share replaces a document with an equal one that was seen lately.
func (r *recentDocuments) share(document *[]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.newestFirst, func(known []byte) bool { return bytes.Equal(known, *document) }); i >= 0 {
		*document = r.newestFirst[i]
		r.newestFirst = slices.Delete(r.newestFirst, i, i+1)
	}
	r.newestFirst = slices.Insert(r.newestFirst[:min(len(r.newestFirst), sharedProfiles-1)], 0, *document)
}
