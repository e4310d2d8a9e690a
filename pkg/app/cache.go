package app

import (
	"bytes"
	"slices"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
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
func cacheOptions(finder depthFinder, byObject map[client.Object]cache.ByObject) cache.Options {
	return cache.Options{
		ByObject:         byObject,
		DefaultTransform: slimDown(),
		NewInformer: func(source toolscache.ListerWatcher, sample runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			fast := fastjson.Source(toolscache.ToListerWatcherWithContext(source), sample, (&recentProfiles{}).share)
			return informer.New(finder.naming(fast, sample), sample, resync, indexers)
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
