package informer_test

import (
	"context"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/trellis-kit/trellis/internal/informer"
)

// Package app has the spec with a real etcd, whose restore takes the API server away too.
func TestResumingAWatch(t *testing.T) {
	for name, test := range map[string]struct {
		serverAt string
		failure  error
		want     OmegaMatcher
	}{
		"where it ended":                  {serverAt: "100", want: Succeed()},
		"behind the server":               {serverAt: "1000", want: Succeed()},
		"ahead of the server":             {serverAt: "99", want: MatchError(apierrors.IsResourceExpired, "expired")},
		"on a server that is away":        {failure: syscall.ECONNREFUSED, want: MatchError(apierrors.IsResourceExpired, "expired")},
		"on a server that asks for pause": {failure: apierrors.NewTooManyRequests("", 1), want: MatchError(apierrors.IsTooManyRequests, "429")},
	} {
		t.Run(name, func(t *testing.T) {
			g, version, lists := NewWithT(t), "100", 0
			var failure error
			source := informer.Wary(&toolscache.ListWatch{
				ListWithContextFunc: func(_ context.Context, opts metav1.ListOptions) (runtime.Object, error) {
					g.Expect(opts.ResourceVersion).To(BeEmpty(), "a list must not wait for a version that may never come")
					lists++
					return &corev1.SecretList{ListMeta: metav1.ListMeta{ResourceVersion: version}}, failure
				},
				WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return watch.NewFake(), failure },
			})
			resume := metav1.ListOptions{ResourceVersion: "100"}
			g.Expect(source.ListWithContext(t.Context(), resume)).NotTo(BeNil())
			g.Expect(source.WatchWithContext(t.Context(), resume)).NotTo(BeNil())
			g.Expect(lists).To(Equal(1), "the watch that follows a list needs no check")

			version, failure = test.serverAt, test.failure
			_, err := source.WatchWithContext(t.Context(), resume)
			g.Expect(err).To(test.want)
		})
	}
}
