package cloudflare

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	// Cloudflare allows a user 1,200 requests in five minutes, and then locks them out for five more, from the
	// dashboard too. So some are left over, and the window allows for a request's time on the way.
	maxRequests = 1150
	window      = 5*time.Minute + 5*time.Second
	// writeReserve is kept from reads, so that a change that has begun can end.
	writeReserve = 50
	// maxWait is the longest that a call holds its workers for its turn.
	maxWait = 10 * time.Second
	// maxHold bounds what a reply can ask for.
	maxHold = time.Hour
)

// budget keeps a token's requests within Cloudflare's limit, and within what its replies ask for.
type budget struct {
	mu sync.Mutex
	// sent has the times of the requests in the window, oldest first.
	sent []time.Time
	// held is when Cloudflare wants the next request at the earliest.
	held time.Time
}

// spend waits for the turn of one request, and counts it.
func (b *budget) spend(ctx context.Context, method string) error {
	if method == http.MethodGet {
		return b.wait(ctx, 1+writeReserve, true)
	}
	return b.wait(ctx, 1, true)
}

// await waits until there is room for count requests, so that work is not begun and then left half done.
func (b *budget) await(ctx context.Context, count int) error {
	return b.wait(ctx, min(count, maxRequests), false)
}

func (b *budget) wait(ctx context.Context, count int, spend bool) error {
	for {
		delay, held := b.take(count, spend)
		switch {
		case delay <= 0:
			return nil
		case delay > maxWait && held:
			return actuator.RetryAfter(backend.Failed.Errorf(backend.Throttled,
				"Cloudflare has asked for a pause, since the token's user is at the limit of requests; this is retried after it"), delay)
		case delay > maxWait:
			return fmt.Errorf("at Cloudflare's limit of 1,200 requests in five minutes: %w", batch.ErrBusy)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// take returns how long it is until there is room for count requests, and whether that is at Cloudflare's wish.
// With spend, it counts one if there is room now.
func (b *budget) take(count int, spend bool) (delay time.Duration, held bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.sent = slices.DeleteFunc(b.sent, func(sent time.Time) bool { return now.Sub(sent) >= window })
	if b.held.After(now) {
		return b.held.Sub(now), true
	}
	if excess := len(b.sent) + count - maxRequests; excess > 0 {
		return b.sent[excess-1].Add(window).Sub(now), false
	}
	if spend {
		b.sent = append(b.sent, now)
	}
	return 0, false
}

// usedUp matches a Ratelimit header with no requests remaining, and captures the seconds until there are new ones.
var usedUp = regexp.MustCompile(`;\s*r=0;\s*t=(\d+)`)

// heed holds requests back as a reply asks. It reports whether this one was refused, with a time to send it again.
func (b *budget) heed(resp *http.Response) (again bool) {
	var delay time.Duration
	if match := usedUp.FindStringSubmatch(resp.Header.Get("Ratelimit")); match != nil {
		delay, _ = retryAfter(match[1])
	}
	if resp.StatusCode == http.StatusTooManyRequests {
		var asked time.Duration
		asked, again = retryAfter(resp.Header.Get("Retry-After"))
		delay = max(delay, asked, time.Second)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if until := time.Now().Add(min(delay, maxHold)); until.After(b.held) {
		b.held = until
	}
	return again
}

// retryAfter reads seconds or a date.
func retryAfter(header string) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(header)
	return time.Until(date), err == nil
}
