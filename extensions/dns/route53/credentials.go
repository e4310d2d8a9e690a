package route53

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
)

var (
	keyIDKeys     = []string{"accessKeyID", "accessKeyId", "AWS_ACCESS_KEY_ID"}
	secretKeyKeys = []string{"secretAccessKey", "AWS_SECRET_ACCESS_KEY"}
)

// rights are what a Secret signs with, and who that makes it.
type rights interface {
	aws.CredentialsProvider
	backend.Sharer
}

// rightsOf returns the Secret's keys, else its web identity, else the pod's own if the operator allows that.
func (o *options) rightsOf(ctx context.Context, tenant backend.Config, pod aws.Config) (rights, error) {
	// All regions of a partition have one Route 53.
	endpoint, err := route53.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, route53.EndpointParameters{Region: &pod.Region})
	if err != nil {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "spec.region, or else key region, has no Route 53: %w", err)
	}
	partition := endpoint.URI.Host
	switch {
	case tenant.Get(keyIDKeys...) != "":
		return accessKey(tenant, partition)
	case tenant.Get("roleARN", "config", "token") != "":
		return o.webIdentity(tenant, pod, partition)
	case o.podCredentials && tenant.Get(secretKeyKeys...) == "":
		return fixedRights{pod.Credentials, partition + " pod"}, nil
	}
	return nil, backend.Failed.Errorf(backend.Misconfigured, "key accessKeyID is missing or empty; set accessKeyID and secretAccessKey, "+
		"or roleARN and token (the pod's own credentials need the operator's flag --route53-pod-credentials)")
}

func accessKey(tenant backend.Config, partition string) (rights, error) {
	secret, err := tenant.Require("the secret of the access key", secretKeyKeys...)
	if err != nil {
		return nil, err
	}
	id, token := tenant.Get(keyIDKeys...), tenant.Get("sessionToken", "AWS_SESSION_TOKEN")
	return fixedRights{credentials.NewStaticCredentialsProvider(id, secret, token), fmt.Sprintf("%s key %q %q %q", partition, id, secret, token)}, nil
}

// fixedRights need no proof: their identity is the whole credential.
type fixedRights struct {
	aws.CredentialsProvider
	identity string
}

func (r fixedRights) Identity(context.Context) (string, error) { return r.identity, nil }
