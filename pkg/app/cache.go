package app

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/fastjson"
	"github.com/trellis-kit/trellis/internal/informer"
)

// sharedProfiles is more than a seed has in use, and bounds what is kept of those that no longer are.
const sharedProfiles = 16

// cacheOptions are those of a cache that decodes quickly, keeps little, and survives a restore of etcd.
// If they may yet be adjusted, another transform may want the managed fields, which are then decoded.
func cacheOptions(finder depthFinder, byObject map[client.Object]cache.ByObject, adjusted bool) cache.Options {
	return cache.Options{
		ByObject:         byObject,
		DefaultTransform: slimDown(),
		NewInformer: func(source toolscache.ListerWatcher, sample runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			slim := fastjson.Slimming{SkipManagedFields: !adjusted, Cluster: (&recentProfiles{}).share}
			fast := fastjson.Source(toolscache.ToListerWatcherWithContext(source), sample, slim)
			if _, isCluster := sample.(*extensionsv1alpha1.Cluster); isCluster {
				fast = fromNewest(fast)
			}
			return informer.New(finder.naming(fast, sample), sample, resync, indexers)
		},
	}
}

// fromNewest keeps a first list from coming out of a lagging API server's cache. Acting on an old version of an
// extension object ends in a conflict, but nothing would stop a call for a Shoot that has since failed or gone to sleep.
func fromNewest(source toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			opts.ResourceVersion, opts.ResourceVersionMatch = "", ""
			return source.ListWithContext(ctx, opts)
		},
	}
}

// slimDown drops managed fields from what is cached, and lets Clusters with equal CloudProfiles share one copy.
// A profile can be most of a Cluster's bytes, and a seed's many Clusters hold only a few.
func slimDown() toolscache.TransformFunc {
	strip, profiles := cache.TransformStripManagedFields(), &recentProfiles{}
	return func(obj any) (any, error) {
		if cluster, ok := obj.(*extensionsv1alpha1.Cluster); ok {
			profiles.share(cluster)
		}
		return strip(obj)
	}
}

type recentProfiles struct {
	mu          sync.Mutex
	newestFirst [][]byte
}

// share replaces a Cluster's CloudProfile with an equal one that was seen lately.
func (r *recentProfiles) share(cluster *extensionsv1alpha1.Cluster) {
	document := &cluster.Spec.CloudProfile.Raw
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.newestFirst, func(known []byte) bool { return bytes.Equal(known, *document) }); i >= 0 {
		*document = r.newestFirst[i]
		r.newestFirst = slices.Delete(r.newestFirst, i, i+1)
	}
	r.newestFirst = slices.Insert(r.newestFirst[:min(len(r.newestFirst), sharedProfiles-1)], 0, *document)
}
