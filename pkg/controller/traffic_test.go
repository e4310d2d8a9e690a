package controller_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// exchange is one request of the controller to the API server.
type exchange struct {
	Method, Path, Body string
	Code               int
}

// fault tampers with a request. It calls send to let the request through.
type fault func(e exchange, send func() (*http.Response, error)) (*http.Response, error)

// traffic records the controller's requests, and can disturb them.
type traffic struct {
	mu        sync.Mutex
	exchanges []exchange
	matches   func(exchange) bool
	fault     fault
	remaining int
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (t *traffic) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		e := exchange{Method: req.Method, Path: req.URL.Path}
		if req.Body != nil {
			body, _ := io.ReadAll(req.Body)
			e.Body, req.Body = string(body), io.NopCloser(bytes.NewReader(body))
		}
		send := func() (*http.Response, error) {
			at := t.record(e)
			response, err := next.RoundTrip(req)
			if err == nil {
				t.mu.Lock()
				defer t.mu.Unlock()
				t.exchanges[at].Code = response.StatusCode
			}
			return response, err
		}
		if disturb := t.faultFor(e); disturb != nil {
			return disturb(e, send)
		}
		return send()
	})
}

func (t *traffic) record(e exchange) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exchanges = append(t.exchanges, e)
	return len(t.exchanges) - 1
}

func (t *traffic) faultFor(e exchange) fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.remaining == 0 || !t.matches(e) {
		return nil
	}
	t.remaining--
	return t.fault
}

// disturb applies a fault to the next writes whose body holds the given text.
func (t *traffic) disturb(times int, text string, f fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remaining, t.fault = times, f
	t.matches = func(e exchange) bool { return e.Method == http.MethodPatch && strings.Contains(e.Body, text) }
}

func (t *traffic) pendingFaults() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.remaining
}

// about returns the requests for one object, given as resource/name.
func (t *traffic) about(object string) []exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.exchanges), func(e exchange) bool {
		return !strings.HasSuffix(strings.TrimSuffix(e.Path, "/status"), "/"+object)
	})
}

func refuse(code int) fault {
	return func(exchange, func() (*http.Response, error)) (*http.Response, error) {
		return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader("injected")), Header: http.Header{}}, nil
	}
}

func loseReply(_ exchange, send func() (*http.Response, error)) (*http.Response, error) {
	if response, err := send(); err == nil {
		_ = response.Body.Close()
	}
	return nil, errors.New("injected loss of the reply")
}

// precede lands a competing write just before the controller's.
func precede(compete func()) fault {
	return func(_ exchange, send func() (*http.Response, error)) (*http.Response, error) {
		compete()
		return send()
	}
}
