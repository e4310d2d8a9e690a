package batch

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// Connect readies a cluster for a batch, whose jobs together have at most so many requests under way there.
func Connect(ctx context.Context, cluster migration.Cluster, requests int) (migration.Cluster, error) {
	slots := make(chan struct{}, requests)
	cluster.Config = rest.CopyConfig(cluster.Config)
	cluster.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return limited{next, slots} })
	return cluster.Connect(ctx)
}

type limited struct {
	next  http.RoundTripper
	slots chan struct{}
}

func (l limited) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
		return l.next.RoundTrip(req)
	case <-req.Context().Done():
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, context.Cause(req.Context())
	}
}

// WrappedRoundTripper lets client-go cancel a request that has timed out.
func (l limited) WrappedRoundTripper() http.RoundTripper { return l.next }
