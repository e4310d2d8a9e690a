package board

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/trellis-kit/trellis/internal/inventory"
)

const (
	watchPause = 50 * time.Millisecond
	// leasePeriod is how often the Leases are read and the rows judged again. No event tells that a Lease has expired, or
	// that unfinished work has become overdue.
	leasePeriod = 5 * time.Second
)

// Watch calls show with the rows that have changed since the given ones, until the context ends. It outlasts
// a lost connection, of which it tells warn.
func (b *Board) Watch(ctx context.Context, shown []Row, show func([]Row) error, warn func(error)) error {
	config := rest.CopyConfig(b.session.Config)
	config.Timeout = 0 // It covers the whole reply, and so would cut off every watch.
	streams, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	informers := map[*feed]cache.SharedIndexInformer{}
	for _, f := range b.all() {
		if f.refused == nil {
			informers[f] = b.follow(ctx, streams, f, changed, warn)
		}
	}
	ticker := time.NewTicker(leasePeriod)
	defer ticker.Stop()
	for pause := watchPause; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-ticker.C:
			if census, err := b.readLeases(ctx); err == nil {
				b.Census, b.CensusErr = census, nil
			}
		}
		time.Sleep(pause)
		started := time.Now()
		for f, informer := range informers {
			if informer.HasSynced() {
				f.fill(informer.GetStore())
			}
		}
		rows := b.Rows()
		if news := b.changes(shown, rows); len(news) > 0 {
			if err := show(news); err != nil {
				return err
			}
		}
		shown, pause = rows, max(watchPause, 4*time.Since(started)) // Many objects must not take a whole core.
	}
}

func (b *Board) follow(ctx context.Context, streams dynamic.Interface, f *feed, changed chan<- struct{}, warn func(error)) cache.SharedIndexInformer {
	informer := dynamicinformer.NewFilteredDynamicInformer(streams, f.resource, f.namespace, 0, nil, func(opts *metav1.ListOptions) {
		opts.LabelSelector, opts.FieldSelector = f.filter.LabelSelector, f.filter.FieldSelector
	}).Informer()
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	// Neither fails before the informer runs.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { signal() }, UpdateFunc: func(_, _ any) { signal() }, DeleteFunc: func(any) { signal() },
	})
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if ctx.Err() == nil {
			warn(b.session.Blame(err))
		}
	})
	go informer.RunWithContext(ctx)
	go func() {
		cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
		signal()
	}()
	return informer
}

func (f *feed) fill(store cache.Store) {
	f.objects = nil
	for _, item := range store.List() {
		f.objects = append(f.objects, &inventory.Object{Unstructured: *item.(*unstructured.Unstructured)})
	}
}

func (b *Board) changes(before, after []Row) (news []Row) {
	gone := map[string]Row{}
	for _, row := range before {
		gone[row.key()] = row
	}
	for _, row := range after {
		if was := gone[row.key()]; !reflect.DeepEqual(was, row) && (!b.OnlyTrouble || was.Trouble != "" || row.Trouble != "") {
			news = append(news, row)
		}
		delete(gone, row.key())
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		row := gone[key]
		if row.Deleted, row.Ready = true, false; !b.OnlyTrouble || row.Trouble != "" {
			news = append(news, row)
		}
	}
	return news
}
