package secrets

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/internal/standin"
)

// Keys of a Secret's data. A certificate's own are [corev1.TLSCertKey] and [corev1.TLSPrivateKeyKey].
const (
	// CACertKey holds the CA's certificate, in its own Secret and in those of the certificates that it signs.
	CACertKey = "ca.crt"
	// BundleKey holds the certificates in a bundle.
	BundleKey = "bundle.crt"

	caKeyKey = "ca.key"
)

const (
	day = 24 * time.Hour
	// backdating allows for clocks that lag.
	backdating = time.Minute

	keyBits, quickKeyBits = 3072, 1024
)

// WithQuickKeys is for tests. Under the context that it returns, keys are too short for real use, and take about a
// hundredth of the time to make. They still differ from each other.
func WithQuickKeys(ctx context.Context) context.Context { return standin.WithQuickKeys(ctx) }

// subject describes a CA, or a leaf (a certificate that a CA signs), with defaults filled in.
type subject Certificate

// keyPair is a Secret whose certificate and key have been parsed, and belong together.
type keyPair struct {
	secret      *corev1.Secret
	certificate *x509.Certificate
	key         *rsa.PrivateKey
}

func parseKeyPair(secret *corev1.Secret, certificateKey, keyKey string) (*keyPair, error) {
	for _, key := range []string{certificateKey, keyKey} {
		if len(secret.Data[key]) == 0 {
			return nil, fmt.Errorf("it has no %s", key)
		}
	}
	pair, err := tls.X509KeyPair(secret.Data[certificateKey], secret.Data[keyKey])
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a certificate and its key in PEM (%w)", certificateKey, keyKey, err)
	}
	key, isRSA := pair.PrivateKey.(*rsa.PrivateKey)
	if !isRSA {
		return nil, fmt.Errorf("%s is not an RSA key", keyKey)
	}
	certificate, err := x509.ParseCertificate(pair.Certificate[0])
	return &keyPair{secret, certificate, key}, err
}

// parseUnlessAmong avoids parsing a Secret twice in a pass. Checking an RSA key is the costliest step of a pass that
// has nothing to change.
func parseUnlessAmong(parsed []*keyPair, secret *corev1.Secret, parse func(*corev1.Secret) (*keyPair, error)) (*keyPair, error) {
	if i := slices.IndexFunc(parsed, func(p *keyPair) bool { return p.secret == secret }); i >= 0 {
		return parsed[i], nil
	}
	return parse(secret)
}

// renewal returns the rotation time for the pair's successor if one is due, and else the pair's own.
// The successor's is the moment at which renewal fell due, not the present. The time is part of the Secret's name, so
// two replicas that renew a second apart still create the same Secret, and only one of them succeeds.
func (p *keyPair) renewal(now time.Time) string {
	life := p.certificate.NotAfter.Sub(p.certificate.NotBefore)
	margin := life / 5
	if life >= 11*day { // A shorter one would be due as soon as it is made.
		margin = max(margin, 10*day)
	}
	if due := p.certificate.NotAfter.Add(-margin); now.After(due) {
		return unix(due)
	}
	return p.secret.Labels[labelRotation]
}

func (s subject) notAfter(issued time.Time) time.Time {
	if s.Validity == 0 {
		return issued.AddDate(10, 0, 0)
	}
	return issued.Add(s.Validity)
}

// issue returns a new certificate and its key in PEM. Without an issuer it signs itself.
func (s subject) issue(ctx context.Context, now time.Time, issuer *keyPair) (certificatePEM, keyPEM []byte, err error) {
	bits := keyBits
	if standin.QuickKeys(ctx) {
		bits = quickKeyBits
	}
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: s.CommonName, Organization: s.Organization},
		DNSNames: s.DNSNames, IPAddresses: s.IPAddresses,
		NotBefore: now.Add(-backdating), NotAfter: s.notAfter(now),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, ExtKeyUsage: extKeyUsages[s.Usage],
		BasicConstraintsValid: true,
	}
	if issuer == nil {
		template.IsCA = true
		template.KeyUsage |= x509.KeyUsageCertSign | x509.KeyUsageCRLSign
		issuer = &keyPair{certificate: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, &key.PublicKey, issuer.key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), nil
}

func checkValidity(validity time.Duration) error {
	if validity != 0 && validity < time.Minute {
		return fmt.Errorf("its Validity is %s; give a minute or more, such as 90 * 24 * time.Hour, or zero for ten years", validity)
	}
	return nil
}
