package cloudflare

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/spans"
)

const (
	maxReplyBytes = 8 << 20
	// maxPages ends a listing that would not end by itself.
	maxPages = 500
	// maxAttempts is how often a request is sent while Cloudflare asks for a short wait.
	maxAttempts = 3
)

var httpClient = &http.Client{
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// client makes the calls of one token.
type client struct {
	http   *http.Client
	base   *url.URL
	token  string
	budget budget
}

// reply is the envelope of every answer.
type reply struct {
	Success *bool           `json:"success"`
	Errors  []apiError      `json:"errors"`
	Result  json.RawMessage `json:"result"`
	Info    struct {
		TotalCount int `json:"total_count"`
	} `json:"result_info"`
}

// listAll returns the results of all pages.
func listAll[T any](ctx context.Context, c *client, target *url.URL, query url.Values, pageSize int) ([]T, error) {
	var all []T
	query.Set("per_page", strconv.Itoa(pageSize))
	for number := 1; number <= maxPages; number++ {
		query.Set("page", strconv.Itoa(number))
		target.RawQuery = query.Encode()
		answer, err := c.call(ctx, http.MethodGet, target, nil)
		if err != nil {
			return nil, err
		}
		var page []T
		if json.Unmarshal(answer.Result, &page) != nil {
			return nil, errUnreadable
		}
		all = append(all, page...)
		if total := answer.Info.TotalCount; len(page) == 0 || (len(all) >= total && (total > 0 || len(page) < pageSize)) {
			return all, nil
		}
	}
	return nil, backend.Failed.Errorf(backend.Unavailable, "Cloudflare lists more than %d pages; give the Secret's apiToken fewer zones", maxPages)
}

// call repeats only what was certainly not carried out.
func (c *client) call(ctx context.Context, method string, target *url.URL, body *entry) (reply, error) {
	for attempt := 1; ; attempt++ {
		if err := c.budget.spend(ctx, method); err != nil {
			return reply{}, backend.NotSent(err)
		}
		resp, err := c.send(ctx, method, target, body)
		if err != nil {
			return reply{}, unanswered(err)
		}
		answer, err := decode(resp)
		_ = resp.Body.Close()
		if told := c.budget.heed(resp); !told || attempt == maxAttempts {
			return answer, err
		}
	}
}

func (c *client) send(ctx context.Context, method string, target *url.URL, body *entry) (*http.Response, error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // It holds only plain values, and JSON that was read.
	}
	req, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("making the request: %w", err)
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Content-Type", "application/json")
	return spans.Do(req, c.http.Do)
}

func decode(resp *http.Response) (reply, error) {
	var answer reply
	err := json.NewDecoder(io.LimitReader(resp.Body, maxReplyBytes)).Decode(&answer)
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices, len(answer.Errors) > 0, answer.Success != nil && !*answer.Success:
		return reply{}, refusal(resp.StatusCode, answer.Errors)
	case err != nil:
		return reply{}, errUnreadable
	}
	return answer, nil
}
