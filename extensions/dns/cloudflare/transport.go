package cloudflare

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
)

const (
	publicAPI    = "https://api.cloudflare.com/client/v4"
	zonesPerPage = 50
)

// Cloudflare's own error codes.
const (
	codeBadHeader    = 6003
	codeInvalidToken = 9109
	codeRecordQuota  = 81045
)

var httpClient = &http.Client{
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// transport is the library's HTTP client. It sets the address and the page, and gives failures their codes.
type transport struct{ apiURL string }

type zonePageKey struct{}

func withZonePage(ctx context.Context, page int) context.Context {
	return context.WithValue(ctx, zonePageKey{}, page)
}

func (t transport) Do(req *http.Request) (*http.Response, error) {
	target, err := url.Parse(strings.TrimSuffix(t.apiURL, "/") + strings.TrimPrefix(req.URL.String(), publicAPI))
	if err != nil {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "the operator's --cloudflare-api-url is invalid: %w", err)
	}
	if page, ok := req.Context().Value(zonePageKey{}).(int); ok {
		target.RawQuery = fmt.Sprintf("page=%d&per_page=%d", page, zonesPerPage)
	}
	req.URL, req.Host = target, target.Host
	resp, err := httpClient.Do(req)
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	defer resp.Body.Close()
	return nil, refusal(resp)
}

type apiError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func refusal(resp *http.Response) error {
	var body struct {
		Errors []apiError `json:"errors"`
	}
	first := apiError{Message: http.StatusText(resp.StatusCode)}
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<16)).Decode(&body) == nil && len(body.Errors) > 0 {
		first = body.Errors[0]
	}
	answer := fmt.Sprintf("Cloudflare answers HTTP %d, code %d (%s)", resp.StatusCode, first.Code, first.Message)
	switch status := resp.StatusCode; {
	case status == http.StatusTooManyRequests:
		return backend.Failed.Errorf(backend.Throttled, "%s; this is retried", answer)
	case status == http.StatusUnauthorized, first.Code == codeBadHeader, first.Code == codeInvalidToken:
		return backend.Failed.Errorf(backend.Unauthenticated, "%s; check the Secret's key apiToken", answer)
	case status == http.StatusForbidden:
		return backend.Failed.Errorf(backend.Unauthorized, "%s; give the Secret's apiToken the rights Zone:Read and DNS:Edit for this zone", answer)
	case first.Code == codeRecordQuota:
		return backend.Failed.Errorf(backend.OverQuota, "%s; remove records from the zone, or change its plan", answer)
	case status == http.StatusBadRequest:
		return backend.Failed.Errorf(backend.Misconfigured, "%s; check spec.name, spec.values and spec.ttl", answer)
	}
	return backend.Failed.Errorf(backend.Unavailable, "%s; this is retried", answer)
}
