package webhook

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

const (
	caValidity = 30 * 24 * time.Hour
	// keepOldCA is how long a CA stays trusted beside its successor.
	keepOldCA = 24 * time.Hour
)

// certificate is a serving certificate, with the name of the Secret that stores it.
type certificate struct {
	secret  string
	created time.Time
	pair    tls.Certificate
	// signer is the CA that issued it, or nil if that CA can no longer be found.
	signer *x509.Certificate
}

func (c *certificate) expired(now time.Time) bool {
	return now.After(c.pair.Leaf.NotAfter) || c.signer != nil && now.After(c.signer.NotAfter)
}

func (s *Server) identity() string { return s.service + "-webhook" }
func (s *Server) caName() string   { return "ca-" + s.name + "-webhook" }
func (s *Server) leafName() string { return s.name + "-webhook-server" }

func (s *Server) secrets(c client.Client) *secrets.Manager {
	return secrets.New(secrets.Options{Client: c, Namespace: s.namespace, Identity: s.identity(), Clock: s.opts.clock})
}

func (s *Server) ensureCA(ctx context.Context, m *secrets.Manager) (*secrets.Authority, error) {
	return m.CA(ctx, secrets.CA{Name: s.caName(), CommonName: s.caName(), Validity: caValidity, Renew: true, KeepOld: keepOldCA})
}

func (s *Server) ensureLeaf(ctx context.Context, m *secrets.Manager, ca *secrets.Authority, signer secrets.Signer) (*corev1.Secret, error) {
	leaf := secrets.Certificate{Name: s.leafName(), CommonName: s.name, SignedBy: ca, Signer: signer, OmitCA: true}
	for _, host := range s.hosts() {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	return m.Certificate(ctx, leaf)
}

// stored returns the certificates that any replica may be serving, the newest first. The CA that signed each is looked
// for in the Secrets and among signers, where it can still be found after its own Secret was deleted.
func (s *Server) stored(ctx context.Context, signers ...*x509.Certificate) (found []*certificate, err error) {
	var list corev1.SecretList
	if err := s.home.List(ctx, &list, client.InNamespace(s.namespace), client.MatchingLabels{"managed-by": "secrets-manager", "manager-identity": s.identity()}); err != nil {
		return nil, fmt.Errorf("the Secrets in namespace %s cannot be listed: %w", s.namespace, err)
	}
	for _, secret := range list.Items {
		signers = slices.Concat(signers, parseBundle(secret.Data[secrets.CACertKey]), parseBundle(secret.Data[secrets.BundleKey]))
	}
	for _, secret := range list.Items {
		// The leader reports one that is damaged.
		if pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]); err == nil && secret.Labels["name"] == s.leafName() {
			found = append(found, &certificate{secret.Name, secret.CreationTimestamp.Time, pair, signerOf(pair.Leaf, signers)})
		}
	}
	slices.SortFunc(found, func(b, a *certificate) int {
		return cmp.Or(a.pair.Leaf.NotBefore.Compare(b.pair.Leaf.NotBefore), a.created.Compare(b.created))
	})
	return found, nil
}

func parseBundle(bundle []byte) []*x509.Certificate {
	certificates, _ := certutil.ParseCertsPEM(bundle) // What cannot be read signs nothing.
	return certificates
}

func signerOf(leaf *x509.Certificate, candidates []*x509.Certificate) *x509.Certificate {
	if i := slices.IndexFunc(candidates, func(ca *x509.Certificate) bool { return leaf.CheckSignatureFrom(ca) == nil }); i >= 0 {
		return candidates[i]
	}
	return nil
}

// usable returns the first certificate that has not expired and is valid for our address, or nil. While a change of the
// address rolls out, the old replicas and the new ones each have a certificate that the others cannot use.
func (s *Server) usable(stored []*certificate) *certificate {
	for _, c := range stored {
		if !c.expired(s.opts.clock.Now()) && !slices.ContainsFunc(s.hosts(), func(host string) bool { return c.pair.Leaf.VerifyHostname(host) != nil }) {
			return c
		}
	}
	return nil
}

// reload serves the newest certificate from now on. If there is none, the present one stays.
func (s *Server) reload(ctx context.Context) error {
	stored, err := s.stored(ctx)
	if newest := s.usable(stored); newest != nil {
		if former := s.certificate.Swap(newest); former == nil || !former.pair.Leaf.Equal(newest.pair.Leaf) {
			log.FromContext(ctx).Info("Serving a certificate", "secret", newest.secret)
		}
	}
	return err
}

// firstCertificate loads a certificate at start-up, or issues one if none is usable. It cannot leave that to the
// leader: in a rolling update, the leader is an old replica that stays until this one is ready.
func (s *Server) firstCertificate(ctx context.Context) error {
	if s.namespace == "" {
		return s.throwawayCertificate(ctx)
	}
	if err := s.reload(ctx); err != nil || s.certificate.Load() != nil {
		return err
	}
	m := s.secrets(s.home)
	ca, err := s.ensureCA(ctx, m)
	if err != nil {
		return err
	}
	// During a rotation only the old CA is sure to be trusted.
	secret, err := s.ensureLeaf(ctx, m, ca, secrets.OldCA)
	if err != nil {
		return err
	}
	if err := s.reload(ctx); err != nil || s.certificate.Load() != nil {
		return err
	}
	return fmt.Errorf("that in the Secret %s/%s is not valid for %s; delete the Secret, and a new one is issued", s.namespace, secret.Name, s.hosts()[0])
}

func (s *Server) throwawayCertificate(ctx context.Context) error {
	log.FromContext(ctx).Info("Using a throwaway CA, which is good for one replica and one year; set --" + flagPrefix + "namespace to have it kept and rotated")
	chain, key, err := certutil.GenerateSelfSignedCertKey(s.hosts()[0], nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	bundle, err := certutil.EncodeCertificates(parseBundle(chain)[1:]...)
	s.certificate.Store(&certificate{pair: pair})
	s.bundle.Store(&bundle)
	return err
}
