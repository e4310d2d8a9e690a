// Package informer makes informers that survive a restore of etcd from a backup.
//
// A restore takes resourceVersions back. client-go resumes a watch from the last version that it saw, and the API
// server then keeps quiet until it has caught up, so the cache would hold objects from a lost future and miss new ones.
package informer

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/trellis-kit/trellis/internal/objects"
)

const probeTimeout = 30 * time.Second

// New is for cache.Options.NewInformer.
func New(source toolscache.ListerWatcher, sample runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	return toolscache.NewSharedIndexInformer(Wary(toolscache.ToListerWatcherWithContext(source)), sample, resync, indexers)
}

// Wary returns a source that has its informer list again whenever a watch cannot safely be resumed.
func Wary(source toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	var justListed atomic.Bool
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, fromNewest(opts))
			justListed.Store(err == nil)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			if opts.SendInitialEvents != nil { // A list, sent as a stream.
				return source.WatchWithContext(ctx, fromNewest(opts))
			}
			if !justListed.Swap(false) {
				if err := checkVersion(ctx, source, opts.ResourceVersion); err != nil {
					return nil, err
				}
			}
			watcher, err := source.WatchWithContext(ctx, opts)
			return watcher, relistAfterOutage(err)
		},
	}
}

// fromNewest keeps a list from waiting for a version that the server may never reach again.
func fromNewest(opts metav1.ListOptions) metav1.ListOptions {
	if opts.ResourceVersion != "0" {
		opts.ResourceVersion = ""
	}
	return opts
}

func checkVersion(ctx context.Context, source toolscache.ListerWithContext, seen string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	page, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return relistAfterOutage(err)
	}
	list, err := meta.ListAccessor(page)
	if err == nil && objects.Older(list.GetResourceVersion(), seen) {
		err = apierrors.NewResourceExpired("the API server has gone back to an earlier version")
	}
	return err
}

// relistAfterOutage covers a server that, restored during its outage, has passed our version by the time we are back.
// Any other error makes client-go list again by itself, apart from a request to slow down.
func relistAfterOutage(err error) error {
	if utilnet.IsConnectionRefused(err) {
		return apierrors.NewResourceExpired("the API server was away: " + err.Error())
	}
	return err
}
