package route53

import (
	"context"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/route53"
)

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
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.JoinPath("2013-04-01", "hostedzonecount").String(), nil)
	if err != nil {
		return false
	}
	resp, err := a.plain.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode < http.StatusInternalServerError
}
