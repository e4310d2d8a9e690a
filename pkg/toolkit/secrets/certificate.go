package secrets

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
)

// Usage is what a certificate is for.
type Usage string

// The usages.
const (
	Server          Usage = "server"
	Client          Usage = "client"
	ServerAndClient Usage = "both"
)

var extKeyUsages = map[Usage][]x509.ExtKeyUsage{
	Server:          {x509.ExtKeyUsageServerAuth},
	Client:          {x509.ExtKeyUsageClientAuth},
	ServerAndClient: {x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
}

// Signer says which of an [Authority]'s two CAs signs during a rotation.
type Signer string

// The signers.
const (
	CurrentCA Signer = "current"
	OldCA     Signer = "old"
)

// Certificate describes a certificate that a CA signs. To change a field other than Persist issues a new one.
type Certificate struct {
	Name string
	// SignedBy is required.
	SignedBy *Authority
	// Usage defaults to Server.
	Usage Usage
	// CommonName defaults to Name.
	CommonName   string
	Organization []string
	DNSNames     []string
	IPAddresses  []net.IP
	// Validity defaults to ten years.
	Validity time.Duration
	// Signer defaults to CurrentCA for a Client. For the others it is OldCA, which clients trust before they have
	// the new bundle.
	Signer Signer
	// OmitCA leaves [CACertKey] out of the Secret.
	OmitCA bool
	// Chain appends the CA's certificate to that of a Server.
	Chain bool
	// Persist has it carried along when the shoot moves to another seed, where it would else be issued again.
	Persist bool
}

// Certificate returns the Secret of a certificate, of type TLS. It issues one if there is none, if the description or
// the signing CA has changed, or if 80% of the validity has passed or only ten days are left. Each has a new name, so
// pods that mount it are replaced.
func (m *Manager) Certificate(ctx context.Context, c Certificate) (*corev1.Secret, error) {
	s := subject(c)
	s.Usage, s.CommonName = cmp.Or(s.Usage, Server), cmp.Or(s.CommonName, s.Name)
	return request(ctx, m, fmt.Sprintf("certificate %q", s.Name), func() (*corev1.Secret, error) {
		if err := cmp.Or(checkName(s.Name, validation.LabelValueMaxLength), checkValidity(s.Validity), s.check()); err != nil {
			return nil, err
		}
		return m.leaf(ctx, s, s.issuer())
	})
}

func (s subject) check() error {
	switch {
	case s.SignedBy == nil || s.SignedBy.current == nil:
		return errors.New("it has no CA; set SignedBy to a result of Manager.CA")
	case extKeyUsages[s.Usage] == nil:
		return fmt.Errorf("its Usage is %q; use Server, Client or ServerAndClient", s.Usage)
	case !slices.Contains([]Signer{"", CurrentCA, OldCA}, s.Signer):
		return fmt.Errorf("its Signer is %q; use CurrentCA or OldCA", s.Signer)
	case slices.ContainsFunc(s.IPAddresses, func(ip net.IP) bool { return ip.To16() == nil }):
		return errors.New("one of its IPAddresses is not an address; check the text that net.ParseIP was given")
	}
	for _, name := range s.DNSNames {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '/' || r == ':' }) {
			return fmt.Errorf("its DNSNames has %q; give a host name in ASCII, without a scheme, port or space", name)
		}
	}
	return nil
}

func (s subject) issuer() *keyPair {
	if s.Signer == OldCA || s.Signer == "" && s.Usage != Client {
		return cmp.Or(s.SignedBy.old, s.SignedBy.current)
	}
	return s.SignedBy.current
}

func (m *Manager) leaf(ctx context.Context, s subject, issuer *keyPair) (*corev1.Secret, error) {
	config, err := s.checksum(issuer)
	if err != nil {
		return nil, err
	}
	now, versions := m.opts.Clock.Now(), versionsOf(s.Name, m.stored)
	r := record{name: s.Name, config: config, signer: checksum.OfValues(issuer.secret.Data)[:validation.LabelValueMaxLength], persist: s.Persist}
	if err := m.claim(r); err != nil {
		return nil, err
	}
	var parsed []*keyPair
	if len(versions) > 0 {
		newest, err := parseLeaf(versions[0])
		if err != nil {
			return nil, err
		}
		r.rotation, parsed = newest.renewal(now), []*keyPair{newest}
	}
	name := r.secretName()
	// The checksum covers Go's parsed form of the CA, so a program built by another Go gave this certificate another name.
	if i := slices.IndexFunc(versions, func(v *corev1.Secret) bool {
		return v.Labels[labelRotation] == r.rotation && v.Labels[labelSigner] == r.signer && s.describes(v, issuer)
	}); i >= 0 && m.stored[name] == nil {
		name, r.config = versions[i].Name, versions[i].Labels[labelConfig]
	}
	secret, err := m.obtain(ctx, name, r, func() (map[string][]byte, error) {
		certificate, key, err := s.issue(ctx, now, issuer)
		return s.data(certificate, key, issuer), err
	})
	if err != nil {
		return nil, err
	}
	pair, err := parseUnlessAmong(parsed, secret, parseLeaf)
	if err != nil {
		return nil, err
	}
	if pair.certificate.CheckSignatureFrom(issuer.certificate) != nil {
		return nil, damaged(secret, fmt.Errorf("%s did not sign it", issuer.secret.Name), cureForLeaf)
	}
	return m.keep(ctx, secret, r)
}

func (s subject) data(certificate, key []byte, issuer *keyPair) map[string][]byte {
	data := map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key}
	if s.chained() {
		data[corev1.TLSCertKey] = slices.Concat(certificate, issuer.secret.Data[CACertKey])
	}
	if !s.OmitCA {
		data[CACertKey] = issuer.secret.Data[CACertKey]
	}
	return data
}

func (s subject) chained() bool { return s.Chain && s.Usage == Server }

// describes reports whether a Secret has what issuing the subject would give.
func (s subject) describes(secret *corev1.Secret, issuer *keyPair) bool {
	c, ca := certificateIn(secret), issuer.secret.Data[CACertKey]
	if c == nil {
		return false
	}
	slack := time.Second
	if s.Validity == 0 { // Ten years differ by time zone.
		slack = 2 * day
	}
	return c.Subject.CommonName == s.CommonName && sets.New(c.Subject.Organization...).Equal(sets.New(s.Organization...)) &&
		sets.New(c.DNSNames...).Equal(sets.New(s.DNSNames...)) && slices.EqualFunc(c.IPAddresses, s.IPAddresses, net.IP.Equal) &&
		slices.Equal(c.ExtKeyUsage, extKeyUsages[s.Usage]) && s.notAfter(c.NotBefore.Add(backdating)).Sub(c.NotAfter).Abs() <= slack &&
		bytes.Equal(secret.Data[CACertKey], ca) != s.OmitCA && bytes.HasSuffix(secret.Data[corev1.TLSCertKey], ca) == s.chained()
}

const cureForLeaf = "delete it, and a new certificate is issued"

func parseLeaf(secret *corev1.Secret) (*keyPair, error) {
	if secret.Data[caKeyKey] != nil { // The cure for a leaf would destroy it.
		return nil, fmt.Errorf("the Secret %s/%s holds a CA of that name; give the certificate another", secret.Namespace, secret.Name)
	}
	pair, err := parseKeyPair(secret, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	if err != nil {
		return nil, damaged(secret, err, cureForLeaf)
	}
	return pair, nil
}
