package chart

import (
	"crypto/sha256"
	"sync"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/utils/lru"
)

// recentBytes bounds the output that a chart remembers.
const recentBytes = 32 << 20

type digest = [sha256.Size]byte

// recent holds the latest renderings. Helm's engine parses every template anew each time, and most passes over a
// shoot ask for what the last one did.
type recent struct {
	mu    sync.Mutex
	cache *lru.Cache
	bytes int
}

func newRecent() *recent {
	r := &recent{}
	r.cache = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) { r.bytes -= sizeOf(value.([]releaseutil.Manifest)) })
	return r
}

// get returns manifests that are shared, and must not be changed.
func (r *recent) get(key digest) ([]releaseutil.Manifest, bool) {
	value, found := r.cache.Get(key)
	manifests, _ := value.([]releaseutil.Manifest)
	return manifests, found
}

func (r *recent) add(key digest, manifests []releaseutil.Manifest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cache.Remove(key)
	r.cache.Add(key, manifests)
	for r.bytes += sizeOf(manifests); r.bytes > recentBytes; {
		r.cache.RemoveOldest()
	}
}

// sizeOf counts the bookkeeping too, so that empty results cannot pile up.
func sizeOf(manifests []releaseutil.Manifest) int {
	const overhead = 512
	size := overhead
	for _, manifest := range manifests {
		size += overhead + len(manifest.Content)
	}
	return size
}
