package backend

import (
	"context"
	"net/http"
	"net/url"

	"github.com/spf13/pflag"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Spec describes one spec.type of DNSRecord.
type Spec struct {
	Type string
	// Open makes a backend without calling the service. It is kept while its Config is in use.
	Open func(context.Context, Config) (Backend, error)
	// AddFlags, if set, declares the operator's flags.
	AddFlags func(*pflag.FlagSet)
	// Sets, if set, returns what the service is to hold in place of the plain set, or an error that names the
	// field if it cannot hold it.
	Sets func(set record.Set, annotations map[string]string) ([]record.Set, error)
}

// Provider carries a Spec through the public API, without making its fields part of that.
type Provider struct{ spec Spec }

// Type returns the spec.type that the provider serves.
func (p Provider) Type() string { return p.spec.Type }

// NewProvider wraps a Spec.
func NewProvider(spec Spec) Provider { return Provider{spec} }

// SpecOf unwraps a Provider.
func SpecOf(p Provider) Spec { return p.spec }

// Prober is a Backend that can tell, without credentials, whether its service answers.
type Prober interface {
	// Address is the same for all Backends of one service.
	Address() string
	Answers(ctx context.Context) bool
}

// Sharer is a Backend whose rights other Secrets can have too. Those with one identity share one of their Backends,
// and so its batches and its rate limit.
type Sharer interface {
	// Identity is asked before each use of a Secret, and fails if the Secret cannot show that it has those rights.
	Identity(ctx context.Context) (string, error)
}

// AnswersHTTP is [Prober.Answers] for an HTTP API. A refusal counts as an answer, and a server error does not.
func AnswersHTTP(ctx context.Context, do func(*http.Request) (*http.Response, error), address *url.URL) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return false
	}
	resp, err := do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode < http.StatusInternalServerError
}
