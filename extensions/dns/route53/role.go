package route53

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/yamlfile"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	// sessionLifetime is the shortest that STS grants, and so how long a proof can last.
	sessionLifetime = 15 * time.Minute
	// sessionMargin keeps a session valid while its batch waits.
	sessionMargin = 3 * time.Minute
	// proofAttempts is low because the SDK also retries a token that is refused.
	proofAttempts = 4
	proofTimeout  = 20 * time.Second
)

// role is one Secret's way to a role. Each Secret has a token of its own, so to batch their records, all sign with the
// role's newest session. A Secret takes part only while its own session, the proof that it may, has not run out.
type role struct {
	identity string
	own      *aws.CredentialsCache
	sessions *sessions
}

// webIdentity need not watch the token: a Secret with a new one gets a new backend.
func (o *options) webIdentity(tenant backend.Config, settings aws.Config, partition string) (rights, error) {
	roleARN, err := roleOf(tenant)
	if err != nil {
		return nil, err
	}
	token := identityToken(tenant.Get("token"))
	if token == "" {
		return nil, actuator.InProgress(1, "Waiting for key token of the Secret in spec.secretRef to be filled in", 10*time.Second)
	}
	settings.Credentials, settings.RetryMaxAttempts = aws.AnonymousCredentials{}, proofAttempts
	assume := stscreds.NewWebIdentityRoleProvider(sts.NewFromConfig(settings), roleARN, token,
		func(o *stscreds.WebIdentityRoleOptions) { o.Duration = sessionLifetime })
	// Given the provider itself, the cache would go on returning a session that has run out while STS refuses the token.
	strict := aws.CredentialsProviderFunc(assume.Retrieve)
	return role{
		identity: fmt.Sprintf("%s role %q %s", partition, roleARN, token.sessionClaims()),
		own:      aws.NewCredentialsCache(strict, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = sessionMargin }),
		sessions: &o.sessions,
	}, nil
}

// configLimits are for Gardener's WorkloadIdentityConfig, which has three lines.
var configLimits = yamlfile.Limits{Text: 64 << 10}

func roleOf(tenant backend.Config) (string, error) {
	if roleARN := tenant.Get("roleARN"); roleARN != "" {
		return roleARN, nil
	}
	var config struct {
		RoleARN string `json:"roleARN"`
	}
	switch documents, err := yamlfile.Documents([]byte(tenant.Get("config")), configLimits); {
	case errors.As(err, new(yamlfile.LimitError)):
		return "", backend.Failed.Errorf(backend.Misconfigured, "key config cannot be read: %v; keep only roleARN in it", err)
	case len(documents) == 0 || json.Unmarshal(documents[0], &config) != nil || config.RoleARN == "":
		return "", backend.Failed.Errorf(backend.Misconfigured, "key roleARN is missing, and key config is not YAML with a roleARN; name the role that the token may assume")
	}
	return config.RoleARN, nil
}

// Identity asks STS only when the Secret's own session is about to end.
func (r role) Identity(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	session, err := r.own.Retrieve(ctx)
	if err != nil {
		return "", unproved(err)
	}
	r.sessions.offer(r.identity, session)
	return r.identity, nil
}

// Retrieve never uses this Secret's token, which may be long out of date while others use its backend.
func (r role) Retrieve(context.Context) (aws.Credentials, error) {
	r.sessions.mu.Lock()
	defer r.sessions.mu.Unlock()
	return r.sessions.newest[r.identity], nil
}

// sessions has the newest session of each role.
type sessions struct {
	mu     sync.Mutex
	newest map[string]aws.Credentials
}

func (s *sessions) offer(identity string, session aws.Credentials) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.newest[identity]; ok && !session.Expires.After(known.Expires) {
		return
	}
	if s.newest == nil {
		s.newest = map[string]aws.Credentials{}
	}
	maps.DeleteFunc(s.newest, func(_ string, old aws.Credentials) bool { return time.Since(old.Expires) > sessionLifetime })
	s.newest[identity] = session
}

type identityToken string

func (t identityToken) GetIdentityToken() ([]byte, error) { return []byte(t), nil }

// sessionClaims returns the claims that STS turns into session tags and a source identity, by which a policy can give
// sessions of one role different rights. STS checks the signature.
func (t identityToken) sessionClaims() string {
	_, rest, _ := strings.Cut(string(t), ".")
	payload, _, _ := strings.Cut(rest, ".")
	text, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(payload, "="))
	claims := map[string]json.RawMessage{}
	_ = json.Unmarshal(text, &claims) // A token that is no JWT has none.
	maps.DeleteFunc(claims, func(name string, _ json.RawMessage) bool { return !strings.HasPrefix(name, "https://aws.amazon.com/") })
	return fmt.Sprintf("%s", claims)
}
