// Package fastjson decodes Gardener's kinds with the faster second version of encoding/json, and in fewer passes.
//
// Custom resources travel as JSON, and client-go reads each reply four times and each watch event ten times: to frame
// it, to validate it, to find its kind and to decode it. That is two fifths of an extension's CPU time.
// controller-runtime takes no other decoder, so it still makes each request and handles each failure, and only the
// body of a success is diverted to this package, by [Transport].
package fastjson

import (
	"context"
	"io"
	"net/http"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
)

// Transport must be part of the HTTP client below [Client] and [Source]. Without it they change nothing.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

// diversion is where the transport leaves the body of a success.
type diversion struct{ body io.ReadCloser }

type diversionKey struct{}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	to, wanted := req.Context().Value(diversionKey{}).(*diversion)
	// A client's first request for a kind can be preceded by discovery, under the same context.
	if err == nil && wanted && resp.StatusCode == http.StatusOK && strings.Contains(req.URL.Path, resourcesPath) {
		to.body, resp.Body, resp.ContentLength = resp.Body, io.NopCloser(strings.NewReader("{}")), -1
	}
	return resp, err
}

var resourcesPath = "/apis/" + extensionsv1alpha1.SchemeGroupVersion.String() + "/"

// WrappedRoundTripper lets client-go find the connections below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// divert makes a request whose result is an empty object, and returns the real body, which the caller must close.
// There is none if the request failed, or did not pass the [Transport].
func divert(ctx context.Context, request func(context.Context) error) (io.ReadCloser, error) {
	to := &diversion{}
	err := request(context.WithValue(ctx, diversionKey{}, to))
	if err != nil && to.body != nil {
		_ = to.body.Close()
		return nil, err
	}
	return to.body, err
}
