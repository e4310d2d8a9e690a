package writes

import (
	"errors"
	"net/http"
	"strings"
)

// ErrInPlan refuses a write.
var ErrInPlan = errors.New("a plan must write nothing; make this request with the call's context, through actuator.Client or a clientmap's Client")

// Guard refuses the writes of a plan that bypass a [Recording] client, and so would be real.
type Guard struct {
	Next http.RoundTripper
	// Always takes every request for a plan's, whatever its context.
	Always bool
}

// RoundTrip implements [http.RoundTripper].
func (g Guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if inPlan := g.Always || InPlan(req.Context()); !inPlan || Noted(req.Context()) || isHarmless(req) {
		return g.Next.RoundTrip(req)
	}
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, ErrInPlan
}

// WrappedRoundTripper lets client-go reach the transport below.
func (g Guard) WrappedRoundTripper() http.RoundTripper { return g.Next }

func isHarmless(req *http.Request) bool {
	switch req.Method {
	case http.MethodGet, http.MethodHead:
		return true
	case http.MethodDelete: // The server ignores the query if there is a body.
		return false
	}
	isReview := strings.Contains(req.URL.Path, "/apis/authorization.k8s.io/") || strings.Contains(req.URL.Path, "/apis/authentication.k8s.io/")
	return isReview || req.URL.Query().Get("dryRun") == "All"
}
