package clientmap

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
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

// guard is the transport below every client of a Remote. A tenant has chosen the server, so the guard limits how long
// a reply may take, how large it may be, and which parts of it can end up in an error message.
type guard struct {
	next        http.RoundTripper
	life        context.Context
	timeout     time.Duration
	credentials []string
	limitValues bool
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if g.life.Err() != nil {
		return nil, errReleased
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	deadline := time.AfterFunc(g.timeout, func() { cancel(timeoutError(g.timeout)) })
	body := &reply{explain: func(err error) error { return g.explain(ctx, err) }, done: func() { deadline.Stop(); cancel(nil) }}

	sent := req.WithContext(ctx)
	if g.limitValues {
		sent = askingForJSON(ctx, req)
	}
	resp, err := g.next.RoundTrip(sent)
	if err != nil && req.Method == http.MethodGet && isLostConnection(err) {
		// An idle connection may have died unnoticed. client-go would try ten more times, a second apart.
		resp, err = g.next.RoundTrip(sent)
	}
	if g.life.Err() == nil && !errors.Is(req.Context().Err(), context.Canceled) { // If we cancelled, the server is not to blame.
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
	case g.limitValues && !isMeasurable(resp):
		_ = body.Close()
		return nil, errNotJSON
	case query.Get("follow") == "true":
		deadline.Stop()
	case query.Get("watch") == "true":
		deadline.Stop()
		body.meter = g.meter(resp, true)
	default:
		body.ReadCloser, body.meter = http.MaxBytesReader(nil, body.ReadCloser, netguard.MaxReply(ctx)), g.meter(resp, false)
	}
	return resp, nil
}

func (g *guard) meter(resp *http.Response, events bool) *netguard.JSONMeter {
	if !g.limitValues {
		return nil
	}
	_, format, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return &netguard.JSONMeter{Events: events, NamesOnly: format["g"] == apidiscoveryv2.GroupName}
}

// askingForJSON returns the request with JSON in the place of protobuf, which every client can also read.
// Nothing bounds what a reply in protobuf comes to: Kubernetes' decoder lets the keys of a map overlap, so that
// 200 KB of labels become a gigabyte, and only the schema would tell such a key from harmless bytes.
func askingForJSON(ctx context.Context, req *http.Request) *http.Request {
	req = req.Clone(ctx)
	for i, accepted := range req.Header["Accept"] {
		req.Header["Accept"][i] = strings.ReplaceAll(accepted, runtime.ContentTypeProtobuf, runtime.ContentTypeJSON)
	}
	return req
}

// isMeasurable is false for the other formats that client-go decodes. It goes by the reply's Content-Type, whatever
// it has asked for, and takes a reply without one for protobuf. So such a reply is labelled as JSON here.
func isMeasurable(resp *http.Response) bool {
	resp.Header.Set("Content-Type", cmp.Or(resp.Header.Get("Content-Type"), runtime.ContentTypeJSON))
	format, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return !slices.Contains([]string{runtime.ContentTypeProtobuf, runtime.ContentTypeYAML, runtime.ContentTypeCBOR, runtime.ContentTypeCBORSequence}, format)
}

// keepOnlyStatus drops the body of a failure unless it is an API server's. client-go quotes it in its error, and
// so a tenant could read in status whatever service the kubeconfig points at.
func (g *guard) keepOnlyStatus(resp *http.Response) {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorReply))
	_ = resp.Body.Close()
	var kind metav1.TypeMeta
	isProtobuf := !g.limitValues && strings.HasPrefix(resp.Header.Get("Content-Type"), runtime.ContentTypeProtobuf)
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
	// meter, if set, ends the body before it holds more than the caller could decode.
	meter   *netguard.JSONMeter
	explain func(error) error
	done    func()
}

func (r *reply) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if r.meter != nil {
		if within, excess := r.meter.Write(p[:n]); excess != nil {
			return within, fmt.Errorf("the reply has %w; ask for less at a time, or check that the server is a Kubernetes API server", excess)
		}
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A Reader returns it bare.
		err = r.explain(err)
	}
	return n, err
}

func (r *reply) Close() error {
	defer r.done()
	return r.ReadCloser.Close()
}
