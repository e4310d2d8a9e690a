package route53

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var (
	keyIDKeys     = []string{"accessKeyID", "accessKeyId", "AWS_ACCESS_KEY_ID"}
	secretKeyKeys = []string{"secretAccessKey", "AWS_SECRET_ACCESS_KEY"}
)

// credentials returns the Secret's keys, else its web identity, else the pod's own if the operator allows that.
func (o *options) credentials(tenant backend.Config, pod aws.Config) (aws.CredentialsProvider, error) {
	switch {
	case tenant.Get(keyIDKeys...) != "":
		return accessKey(tenant)
	case tenant.Get("roleARN", "config", "token") != "":
		return webIdentity(tenant, pod)
	case o.podCredentials && tenant.Get(secretKeyKeys...) == "":
		return pod.Credentials, nil
	}
	return nil, backend.Failed.Errorf(backend.Misconfigured, "key accessKeyID is missing or empty; set accessKeyID and secretAccessKey, "+
		"or roleARN and token (the pod's own credentials need the operator's flag --route53-pod-credentials)")
}

func accessKey(tenant backend.Config) (aws.CredentialsProvider, error) {
	secret, err := tenant.Require("the secret of the access key", secretKeyKeys...)
	if err != nil {
		return nil, err
	}
	return credentials.NewStaticCredentialsProvider(tenant.Get(keyIDKeys...), secret, tenant.Get("sessionToken", "AWS_SESSION_TOKEN")), nil
}

// webIdentity need not watch the token: a Secret with a new one gets a new backend.
func webIdentity(tenant backend.Config, settings aws.Config) (aws.CredentialsProvider, error) {
	identity := struct {
		RoleARN string `json:"roleARN"`
	}{tenant.Get("roleARN")}
	if identity.RoleARN == "" && (yaml.Unmarshal([]byte(tenant.Get("config")), &identity) != nil || identity.RoleARN == "") {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "key roleARN is missing, and key config is not YAML with a roleARN; name the role that the token may assume")
	}
	token := identityToken(tenant.Get("token"))
	if token == "" {
		return nil, actuator.InProgress(1, "Waiting for key token of the Secret in spec.secretRef to be filled in", 10*time.Second)
	}
	settings.Credentials = aws.AnonymousCredentials{}
	return aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(sts.NewFromConfig(settings), identity.RoleARN, token),
		func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }), nil
}

type identityToken string

func (t identityToken) GetIdentityToken() ([]byte, error) { return []byte(t), nil }
