package dnstest

import (
	"net/http"
	"net/http/httptest"
)

// InMemory returns a client that reaches a fake without a socket, so that a test can run it on fake time.
func InMemory(fake *httptest.Server) *http.Client {
	return &http.Client{Transport: inMemory{fake.Config.Handler}}
}

type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	if req = req.Clone(req.Context()); req.Body == nil {
		req.Body = http.NoBody
	}
	reply := httptest.NewRecorder()
	m.ServeHTTP(reply, req)
	return reply.Result(), nil
}
