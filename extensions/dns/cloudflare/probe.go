package cloudflare

import (
	"context"
	"net/http"
)

func (a *account) Address() string { return a.api.base.Host }

// Answers sends no token, so that it spends nobody's rate limit.
func (a *account) Answers(ctx context.Context) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.api.base.JoinPath("ips").String(), nil)
	if err != nil {
		return false
	}
	resp, err := a.api.http.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode < http.StatusInternalServerError
}
