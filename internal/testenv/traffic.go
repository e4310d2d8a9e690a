package testenv

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
)

// Traffic is the fault injector: it records HTTP requests, and disturbs chosen ones. The zero value works.
// Put it into a client with config.Wrap(traffic.Wrap), or before another process with a [Door].
// A [Relay] breaks whole connections.
//
//	traffic.Disturb(2, testenv.Patches("finalizers"), testenv.Refuse(http.StatusForbidden))
type Traffic struct {
	mu       sync.Mutex
	requests []*Request
	match    Match
	fault    Fault
	pending  int
}

// Request is the record of one. Code is the server's answer, and 0 if there has been none, as for a refused request.
type Request struct {
	Method, Path, Body string
	Code               int
	DryRun             bool
}

// Match chooses requests.
type Match func(Request) bool

// Send passes a request on to the server.
type Send func() (*http.Response, error)

// Fault stands in for the server. It may take its time, and call Disturb or Mend.
type Fault func(*http.Request, Send) (*http.Response, error)

// Always is the number of times for a fault that lasts until Mend.
const Always = math.MaxInt

// Disturb applies a fault to the next so many requests that match. It replaces the fault before.
func (t *Traffic) Disturb(times int, match Match, fault Fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending, t.match, t.fault = times, match, fault
}

// Mend leaves requests alone from now on.
func (t *Traffic) Mend() { t.Disturb(0, nil, nil) }

// Pending returns how many times the fault has yet to strike.
func (t *Traffic) Pending() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pending
}

// Requests returns those that match, disturbed or not, in the order in which they were made.
func (t *Traffic) Requests(match Match) []Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	var requests []Request
	for _, request := range t.requests {
		if match(*request) {
			requests = append(requests, *request)
		}
	}
	return requests
}

// Forget drops the requests recorded so far.
func (t *Traffic) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests = nil
}

// Wrap returns a transport whose requests are part of the traffic.
func (t *Traffic) Wrap(next http.RoundTripper) http.RoundTripper { return transport{t, next} }

// record notes a request, and returns what is to become of it.
func (t *Traffic) record(request *Request) Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests = append(t.requests, request)
	if t.pending == 0 || !t.match(*request) {
		return Precede(func() {})
	}
	t.pending--
	return t.fault
}

type transport struct {
	traffic *Traffic
	next    http.RoundTripper
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	request := &Request{Method: req.Method, Path: req.URL.Path, DryRun: req.URL.Query().Has("dryRun")}
	if req.Body != nil && req.Body != http.NoBody {
		body, err := io.ReadAll(req.Body)
		if err := errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		request.Body, req.Body = string(body), io.NopCloser(bytes.NewReader(body))
	}
	return t.traffic.record(request)(req, func() (*http.Response, error) {
		response, err := t.next.RoundTrip(req)
		if err == nil {
			t.traffic.mu.Lock()
			defer t.traffic.mu.Unlock()
			request.Code = response.StatusCode
		}
		return response, err
	})
}

// All matches every request.
func All(Request) bool { return true }

// Writes matches all but reads. A dry run counts as a write.
func Writes(r Request) bool { return r.Method != http.MethodGet }

// Patches matches the patches whose body holds the text.
func Patches(text string) Match {
	return func(r Request) bool { return r.Method == http.MethodPatch && strings.Contains(r.Body, text) }
}

// About matches the requests for one object or its status, given as resource/name.
func About(object string) Match {
	return func(r Request) bool { return strings.HasSuffix(strings.TrimSuffix(r.Path, "/status"), "/"+object) }
}

// Refuse answers with a status code. The server hears nothing.
func Refuse(code int) Fault {
	return func(req *http.Request, _ Send) (*http.Response, error) {
		return &http.Response{Request: req, StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("injected"))}, nil
	}
}

// LoseReply lets the server carry the request out, and gives the client an error.
func LoseReply(_ *http.Request, send Send) (*http.Response, error) {
	if response, err := send(); err == nil {
		_ = response.Body.Close()
	}
	return nil, errors.New("injected loss of the reply")
}

// Hang holds the request until the client gives up. The server hears nothing.
func Hang(req *http.Request, _ Send) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

// Precede does something, such as a competing write, just before the request goes on.
func Precede(first func()) Fault {
	return func(_ *http.Request, send Send) (*http.Response, error) {
		first()
		return send()
	}
}
