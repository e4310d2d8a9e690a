package app

import (
	"bytes"
	"slices"
	"sync"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// sharedProfiles is more than a seed has in use, and bounds what is kept of those that no longer are.
const sharedProfiles = 16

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
