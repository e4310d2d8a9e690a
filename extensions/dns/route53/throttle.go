package route53

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go"
	"golang.org/x/time/rate"

	"github.com/trellis-kit/trellis/internal/spans"
)

const (
	// changesPerSecond is how fast Route 53 refills an account's allowance of creations and deletions.
	changesPerSecond = 100
	// maxAttempts makes the pauses add up to 17 seconds or more, and the largest batch needs 10 to be allowed.
	maxAttempts = 14
	maxBackoff  = 2 * time.Second
)

// newRetryer retries only what was certainly not carried out. To repeat a write whose reply was lost
// would turn its success into a rejection. Turn, if set, returns the least pause after a throttled attempt.
func newRetryer(turn func() time.Duration) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.RateLimiter = ratelimit.None
		o.Retryables = []retry.IsErrorRetryable{retry.RetryableErrorCode{Codes: retry.DefaultThrottleErrorCodes}}
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			least := min(25*time.Millisecond<<attempt, maxBackoff)
			delay := least + rand.N(least)
			if refusal, ok := errors.AsType[smithy.APIError](err); ok && turn != nil && refusal.ErrorCode() == "Throttling" {
				delay = max(delay, turn())
			}
			return delay, nil
		})
	})
}

// paced has the throttled batches of all zones take turns. A first attempt is never held back, since an account
// may have a higher limit.
func (a *account) paced(changes int) func(*route53.Options) {
	return func(o *route53.Options) {
		o.Retryer = newRetryer(func() time.Duration { return a.changes.ReserveN(time.Now(), changes).Delay() })
	}
}

type tracedClient struct{ next aws.HTTPClient }

func (c tracedClient) Do(req *http.Request) (*http.Response, error) { return spans.Do(req, c.next.Do) }

type limitedClient struct {
	next    aws.HTTPClient
	limiter *rate.Limiter
}

func (c limitedClient) Do(req *http.Request) (*http.Response, error) {
	if err := c.limiter.Wait(req.Context()); err != nil {
		return nil, err
	}
	return c.next.Do(req)
}
