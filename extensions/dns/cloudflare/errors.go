package cloudflare

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
)

// Cloudflare's own error codes.
const (
	codeBadHeader    = 6003
	codeInvalidToken = 9109
	codeNoRecord     = 81044
	codeRecordQuota  = 81045
	codeExists       = 81057
	codeIdentical    = 81058
)

var errUnreadable = backend.Failed.Errorf(backend.Unavailable, "Cloudflare's reply is not the JSON of its API; this is retried")

type apiError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	// Chain says what a general error is about.
	Chain []apiError `json:"error_chain"`
}

// refusal takes nothing from a reply but the code and the start of the message of its first error.
func refusal(status int, errs []apiError) error {
	first := apiError{Message: http.StatusText(status)}
	if len(errs) > 0 {
		first = errs[0]
	}
	cause := first
	if len(first.Chain) > 0 {
		cause = first.Chain[0]
	}
	err := explain(status, first.Code, fmt.Sprintf("Cloudflare answers HTTP %d, code %d (%.200q)", status, cause.Code, cause.Message))
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		return backend.NotSent(err)
	}
	return err
}

func explain(status, code int, answer string) error {
	switch {
	case status == http.StatusTooManyRequests:
		return backend.Failed.Errorf(backend.Throttled, "%s; this is retried", answer)
	case status == http.StatusUnauthorized, code == codeBadHeader, code == codeInvalidToken:
		return backend.Failed.Errorf(backend.Unauthenticated, "%s; check the Secret's key apiToken", answer)
	case status == http.StatusForbidden:
		return backend.Failed.Errorf(backend.Unauthorized, "%s; give the Secret's apiToken the rights Zone:Read and DNS:Edit for this zone", answer)
	case code == codeRecordQuota:
		return backend.Failed.Errorf(backend.OverQuota, "%s; the zone is full, and its plan sets how many records it holds", answer)
	case code == codeNoRecord, code == codeExists, code == codeIdentical:
		return backend.Failed.Errorf(backend.Unavailable, "%s: someone else has changed the record meanwhile; this is retried", answer)
	case status == http.StatusBadRequest:
		return backend.Failed.Errorf(backend.Misconfigured, "%s; check spec.name, spec.values and spec.ttl", answer)
	}
	return backend.Failed.Errorf(backend.Unavailable, "%s; this is retried", answer)
}

// unanswered leaves out the URL and the local port, which would make each retry look like a new failure.
func unanswered(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	op, ok := errors.AsType[*net.OpError](err)
	if ok {
		err = op.Err
	}
	err = backend.Unreachable.Errorf(backend.Unavailable, "Cloudflare does not answer: %w; check the network", err)
	if ok && op.Op == "dial" {
		return backend.NotSent(err)
	}
	return err
}
