package doctor

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const (
	readsAtOnce = 16
	// A credential also counts in the last fifth of its life, but no earlier than this before its end.
	longestNotice = 30 * 24 * time.Hour
)

// kubeconfigs reads the Secrets that specs name, and those with which a Network reaches its shoot.
func (d *Doctor) kubeconfigs(ctx context.Context) ([]Finding, error) {
	api, err := coreclient.NewForConfig(d.Session.Config)
	if err != nil {
		return nil, err
	}
	users := map[types.NamespacedName][]board.Row{}
	for _, s := range d.subjects {
		if secret := board.SecretOf(s.Object); secret.Name != "" && secret.Namespace != "" && s.GetKind() != "DNSRecord" {
			users[secret] = append(users[secret], s.Row)
		} else if s.GetKind() == "Network" {
			for _, secret.Name = range []string{constants.SecretNameGardenerInternal, constants.SecretNameGardener} {
				users[secret] = append(users[secret], s.Row)
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(users), func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
	findings := make([][]Finding, len(names))
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for i, name := range names {
		group.Go(func() error {
			secret, err := api.Secrets(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
			if err == nil {
				findings[i] = d.expiring(secret, users[name])
			} else if !apierrors.IsNotFound(err) { // Its users say that.
				return err
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.Concat(findings...), err
}

func (d *Doctor) expiring(secret *corev1.Secret, users []board.Row) (findings []Finding) {
	renewed := secret.Labels[resourcesv1alpha1.ResourceManagerPurpose] == resourcesv1alpha1.LabelPurposeTokenRequest
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		for _, c := range credentialsOf(secret.Data[key]) {
			left := time.Until(c.until)
			when := "expires in " + duration.HumanDuration(left)
			switch {
			case left <= 0:
				when = "expired " + board.Age(c.until) + " ago"
			case renewed, left > max(d.ExpiresWithin, min(c.until.Sub(cmp.Or(c.from, c.until))/5, longestNotice)):
				continue
			}
			findings = append(findings, Finding{
				fmt.Sprintf("The %s in the key %s of the Secret %s/%s %s, at %s. It is used by %s.",
					c.what, key, secret.Namespace, secret.Name, when, c.until.UTC().Format(time.RFC3339), some(users)),
				"Store a new kubeconfig there. The extension takes it up at once.",
			})
		}
	}
	return findings
}

type credential struct {
	what        string
	from, until time.Time
}

// credentialsOf returns what ends in the context that an extension would use. Anything but a kubeconfig has none.
func credentialsOf(data []byte) (found []credential) {
	text := yamlfile.UTF8(data)
	if yamlfile.Check(text, yamlfile.Kubeconfig) != nil {
		return nil
	}
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil
	}
	for name, used := range file.Contexts {
		if name != file.CurrentContext && len(file.Contexts) > 1 {
			continue
		}
		if user := file.AuthInfos[used.AuthInfo]; user != nil {
			found = append(found, tokenLife(user.Token)...)
			if chain := certificates("client certificate", user.ClientCertificateData); len(chain) > 0 {
				found = append(found, slices.MinFunc(chain, byEnd))
			}
		}
		if cluster := file.Clusters[used.Cluster]; cluster != nil {
			if bundle := certificates("CA certificate", cluster.CertificateAuthorityData); len(bundle) > 0 {
				found = append(found, slices.MaxFunc(bundle, byEnd)) // During a rotation it has the old one too.
			}
		}
	}
	return found
}

func byEnd(a, b credential) int { return a.until.Compare(b.until) }

func certificates(what string, data []byte) (found []credential) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, credential{what, certificate.NotBefore, certificate.NotAfter})
		}
	}
	return found
}

var jwtClaims = regexp.MustCompile(`\.([\w-]+)=*\.`)

// tokenLife reads a JSON Web Token. No other kind tells when it ends.
func tokenLife(token string) []credential {
	match := jwtClaims.FindStringSubmatch(strings.TrimSpace(token))
	if match == nil {
		return nil
	}
	var claims struct{ Iat, Exp float64 }
	if text, err := base64.RawURLEncoding.DecodeString(match[1]); err != nil || json.Unmarshal(text, &claims) != nil || claims.Exp == 0 {
		return nil
	}
	return []credential{{"token", time.Unix(int64(cmp.Or(claims.Iat, claims.Exp)), 0), time.Unix(int64(claims.Exp), 0)}}
}
