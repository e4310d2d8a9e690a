// Package route53 serves DNSRecords of type aws-route53, with the Secret keys of Gardener's AWS provider.
//
// Route 53 deletes a set only if it is repeated exactly, creates one only if there is none, and applies a
// batch whole or not at all. So a change is a DELETE and a CREATE, which makes it a compare-and-swap.
package route53

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/spf13/pflag"
	"golang.org/x/time/rate"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
)

const (
	defaultRegion = "us-west-2"
	timeout       = 30 * time.Second
)

// A region becomes part of a host name, so it must not be able to name another host.
var validRegion = regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)+$`)

// Provider returns the provider of type aws-route53, for [dns.Register].
func Provider() dns.Provider {
	o := &options{qps: 5}
	return backend.NewProvider(backend.Spec{Type: "aws-route53", AddFlags: o.addFlags, Open: o.open, Sets: setsFor})
}

type options struct {
	qps            float64
	podCredentials bool
	sessions       sessions
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.Float64Var(&o.qps, "route53-qps", o.qps, "Route 53 requests per second for each access key or role (negative: no limit)")
	flags.BoolVar(&o.podCredentials, "route53-pod-credentials", false,
		"use the pod's own AWS credentials for a Secret that has none; every tenant can then act with them")
}

// account is Route 53 as one access key or role sees it.
type account struct {
	rights
	api *route53.Client
	// plain is not limited.
	plain aws.HTTPClient
	// changes paces what Route 53 has throttled.
	changes *rate.Limiter
	list    backend.ZoneList
	// zoneNames maps the IDs that spec.zone has named to their zones' names, which never change.
	zoneNames sync.Map
}

func (o *options) open(ctx context.Context, tenant backend.Config) (backend.Backend, error) {
	region := strings.ToLower(cmp.Or(strings.TrimSpace(tenant.Region), tenant.Get("region", "AWS_REGION"), defaultRegion))
	if !validRegion.MatchString(region) {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "spec.region, or else key region, is not an AWS region; write one like eu-west-1")
	}
	settings, err := o.operatorSettings(ctx, region)
	if err != nil {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "the extension's own AWS settings are invalid: %w", err)
	}
	if tenant.Transport != nil {
		settings.HTTPClient = &http.Client{Transport: tenant.Transport(http.DefaultTransport), Timeout: timeout}
	}
	granted, err := o.rightsOf(ctx, tenant, settings)
	if err != nil {
		return nil, err
	}
	return o.newAccount(granted, settings), nil
}

func (o *options) newAccount(granted rights, settings aws.Config) *account {
	settings.Credentials = granted
	plain := settings.HTTPClient
	settings.HTTPClient = tracedClient{plain}
	if o.qps > 0 {
		settings.HTTPClient = limitedClient{settings.HTTPClient, rate.NewLimiter(rate.Limit(o.qps), int(o.qps)+1)}
	}
	a := &account{rights: granted, plain: plain, api: route53.NewFromConfig(settings), changes: rate.NewLimiter(changesPerSecond, maxBatchElements)}
	a.list.List = a.listZones
	return a
}

// operatorSettings takes the endpoint and the CA bundle from the SDK's usual variables. Unless the operator
// lends the pod's credentials, the SDK does not even look for them.
func (o *options) operatorSettings(ctx context.Context, region string) (aws.Config, error) {
	var credentials aws.CredentialsProvider
	if !o.podCredentials {
		credentials = aws.AnonymousCredentials{}
	}
	return config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithRetryer(func() aws.Retryer { return newRetryer(nil) }),
		config.WithCredentialsProvider(credentials),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(timeout)))
}

// Traits has creations read first while one page answers for all of them.
func (*account) Traits() backend.Traits {
	return backend.Traits{MaxBatch: 250, Patience: 15 * time.Second, BlindCreates: 16}
}

// endpoint is empty for a region that has none.
func (a *account) endpoint() url.URL {
	o := a.api.Options()
	found, _ := o.EndpointResolverV2.ResolveEndpoint(context.Background(), route53.EndpointParameters{Region: &o.Region, Endpoint: o.BaseEndpoint})
	return found.URI
}

func (a *account) Address() string { return a.endpoint().Host }

// Answers is unsigned, so that it needs no right and spends nobody's rate limit. The refusal is an answer.
func (a *account) Answers(ctx context.Context) bool {
	endpoint := a.endpoint()
	return backend.AnswersHTTP(ctx, a.plain.Do, endpoint.JoinPath("2013-04-01", "hostedzonecount"))
}
