package clientmap

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/internal/backends"
	"github.com/trellis-kit/trellis/internal/netguard"
)

const (
	maxErrorReply = 64 << 10
	// Masking a shorter credential would garble ordinary words.
	minCredential = 6
)

// guard bounds what a server can do to its caller: how long it takes, how much it sends, and what it gets quoted.
type guard struct {
	next        http.RoundTripper
	life        context.Context
	timeout     time.Duration
	credentials []string
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if g.life.Err() != nil {
		return nil, errReleased
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	deadline := time.AfterFunc(g.timeout, func() { cancel(timeoutError(g.timeout)) })
	body := &reply{explain: func(err error) error { return g.explain(ctx, err) }, done: func() { deadline.Stop(); cancel(nil) }}

	resp, err := g.next.RoundTrip(req.WithContext(ctx))
	if err != nil && req.Method == http.MethodGet && isLostConnection(err) {
		// An idle connection may have died unnoticed. client-go would try ten more times, a second apart.
		resp, err = g.next.RoundTrip(req.WithContext(ctx))
	}
	if g.life.Err() == nil && !errors.Is(req.Context().Err(), context.Canceled) { // Else it is we who have left.
		backends.Saw(backends.Sighting{Type: "kubernetes", Address: req.URL.Host, Up: err == nil})
	}
	if err != nil {
		defer body.done()
		return nil, body.explain(err)
	}
	body.ReadCloser, resp.Body = resp.Body, body
	switch query := req.URL.Query(); {
	case resp.StatusCode >= http.StatusBadRequest:
		g.keepOnlyStatus(resp)
	case query.Get("watch") == "true", query.Get("follow") == "true":
		deadline.Stop()
	default:
		body.ReadCloser = http.MaxBytesReader(nil, body.ReadCloser, netguard.MaxReply(ctx))
	}
	return resp, nil
}

// keepOnlyStatus drops the body of a failure unless it is an API server's. client-go quotes it in its error, and
// so a tenant could read in status whatever service the kubeconfig points at.
func (g *guard) keepOnlyStatus(resp *http.Response) {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorReply))
	_ = resp.Body.Close()
	var kind metav1.TypeMeta
	isProtobuf := strings.HasPrefix(resp.Header.Get("Content-Type"), runtime.ContentTypeProtobuf)
	if !isProtobuf && (json.Unmarshal(body, &kind) != nil || kind.Kind != "Status") {
		body = []byte(http.StatusText(resp.StatusCode))
		resp.Header.Set("Content-Type", "text/plain")
	}
	for _, credential := range g.credentials {
		if len(credential) >= minCredential { // The length stays, which protobuf needs.
			body = bytes.ReplaceAll(body, []byte(credential), bytes.Repeat([]byte("*"), len(credential)))
		}
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

// reply is a body whose request lasts until it is closed.
type reply struct {
	io.ReadCloser
	explain func(error) error
	done    func()
}

func (r *reply) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A Reader returns it bare.
		err = r.explain(err)
	}
	return n, err
}

func (r *reply) Close() error {
	defer r.done()
	return r.ReadCloser.Close()
}
