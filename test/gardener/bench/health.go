package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type record = extensionsv1alpha1.DNSRecord

// healthWatch reports records as they pass Gardener's health check.
type healthWatch struct {
	stream io.Closer
	events *bufio.Scanner
}

// watchHealth sees every change from now on.
func (b *bench) watchHealth(ctx context.Context) (*healthWatch, error) {
	now := &extensionsv1alpha1.DNSRecordList{}
	if err := b.client.List(ctx, now, client.Limit(1)); err != nil {
		return nil, err
	}
	stream, err := b.api.Get().AbsPath("/apis", extensionsv1alpha1.SchemeGroupVersion.String(), "dnsrecords").
		Param("watch", "true").Param("resourceVersion", now.ResourceVersion).Stream(ctx)
	if err != nil {
		return nil, err
	}
	return &healthWatch{stream: stream, events: bufio.NewScanner(stream)}, nil
}

func (w *healthWatch) close() { _ = w.stream.Close() }

// await returns when a healthy record satisfies done. Only successes are decoded, so that the watching costs a
// contestant who writes more no more CPU.
func (w *healthWatch) await(ctx context.Context, done func(*record) bool) error {
	defer context.AfterFunc(ctx, w.close)()
	for w.events.Scan() {
		if !bytes.Contains(w.events.Bytes(), []byte(`"state":"Succeeded"`)) {
			continue
		}
		var event struct {
			Object record `json:"object"`
		}
		if err := json.Unmarshal(w.events.Bytes(), &event); err != nil {
			return err
		}
		if health.CheckExtensionObject(&event.Object) == nil && done(&event.Object) {
			return nil
		}
	}
	return errors.Join(errors.New("the watch ended early"), w.events.Err())
}

func (w *healthWatch) awaitAll(ctx context.Context, count int) error {
	healthy := sets.New[types.UID]()
	return w.await(ctx, func(r *record) bool { return healthy.Insert(r.UID).Len() == count })
}
