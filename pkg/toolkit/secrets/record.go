package secrets

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/mitchellh/hashstructure/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	labelName       = "name"
	labelManagedBy  = "managed-by"
	labelIdentity   = "manager-identity"
	labelConfig     = "checksum-of-config"
	labelSigner     = "checksum-of-signing-ca"
	labelRotation   = "last-rotation-initiation-time"
	labelIssuedAt   = "issued-at-time"
	labelValidUntil = "valid-until-time"
	labelBundleFor  = "bundle-for"
	labelPersist    = "persist"

	managedBy    = "secrets-manager"
	bundleSuffix = "-bundle"
)

// record is what a Secret's labels say of it, and what its name follows from.
type record struct {
	name string
	// config and signer are checksums.
	config, signer string
	// rotation is a time in Unix seconds, or empty for the first of its name.
	rotation  string
	bundleFor string
	persist   bool
}

func recordOf(secret *corev1.Secret) record {
	l := secret.Labels
	return record{name: l[labelName], config: l[labelConfig], signer: l[labelSigner], rotation: l[labelRotation]}
}

func (r record) secretName() string {
	name := fmt.Sprintf("%s-%.4x", r.name, sha256.Sum256([]byte(r.config+r.signer)))
	if r.rotation != "" {
		name += fmt.Sprintf("-%x", sha256.Sum256([]byte(r.rotation)))[:6]
	}
	return name
}

func (m *Manager) labels(r record, secret *corev1.Secret) map[string]string {
	labels := map[string]string{
		labelName: r.name, labelManagedBy: managedBy, labelIdentity: m.opts.Identity, labelConfig: r.config,
		labelSigner: r.signer, labelBundleFor: r.bundleFor,
		labelIssuedAt: cmp.Or(secret.Labels[labelIssuedAt], unix(m.opts.Clock.Now())),
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	labels[labelRotation] = r.rotation
	if r.persist {
		labels[labelPersist] = "true"
	}
	if certificate := certificateIn(secret); certificate != nil {
		labels[labelIssuedAt], labels[labelValidUntil] = unix(certificate.NotBefore), unix(certificate.NotAfter)
	}
	return labels
}

// certificateIn returns the certificate of a CA's or a leaf's Secret, and nil for any other.
func certificateIn(secret *corev1.Secret) *x509.Certificate {
	for _, key := range []string{corev1.TLSCertKey, CACertKey} {
		if block, _ := pem.Decode(secret.Data[key]); block != nil {
			certificate, _ := x509.ParseCertificate(block.Bytes)
			return certificate
		}
	}
	return nil
}

// versionsOf returns the Secrets of a name, the newest first. Creation times come last, since a move resets them.
func versionsOf(name string, stored map[string]*corev1.Secret) (versions []*corev1.Secret) {
	for _, secret := range stored {
		if secret.Labels[labelName] == name {
			versions = append(versions, secret)
		}
	}
	slices.SortFunc(versions, func(b, a *corev1.Secret) int {
		return cmp.Or(
			compareUnix(a.Labels[labelRotation], b.Labels[labelRotation]),
			compareUnix(a.Labels[labelIssuedAt], b.Labels[labelIssuedAt]),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return versions
}

func unix(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

// compareUnix puts a missing time first.
func compareUnix(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func checkName(name string, limit int) error {
	if len(name) > limit || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("its Name must be 1 to %d lower-case letters, digits, dashes and dots, with a letter or digit at each end", limit)
	}
	return nil
}

// The checksums below cover the names of types and fields, and their order. Those are Gardener's, and must stay.

// checksum covers all that the certificate is made from. A CA has no issuer.
func (s subject) checksum(issuer *keyPair) (string, error) {
	type Certificate struct {
		Name           string
		PrivateKey     any
		PrivateKeyPEM  []byte
		Certificate    *x509.Certificate
		CertificatePEM []byte
	}
	type CertificateSecretConfig struct {
		Name, CommonName                                               string
		Organization, DNSNames                                         []string
		IPAddresses                                                    []net.IP
		CertType                                                       Usage
		SigningCA                                                      *Certificate
		Validity                                                       time.Duration
		SkipPublishingCACertificate, IncludeCACertificateInServerChain bool
	}
	config := CertificateSecretConfig{s.Name, s.CommonName, s.Organization, s.DNSNames, s.IPAddresses, s.Usage, nil, s.Validity, s.OmitCA, s.Chain}
	if issuer != nil {
		data := issuer.secret.Data
		config.SigningCA = &Certificate{issuer.secret.Labels[labelName], issuer.key, data[caKeyKey], issuer.certificate, data[CACertKey]}
	}
	return hash(config)
}

func bundleChecksum(name string, certificates [][]byte) (string, error) {
	type CertificateBundleSecretConfig struct {
		Name            string
		CertificatePEMs [][]byte
	}
	return hash(CertificateBundleSecretConfig{name, certificates})
}

func hash(config any) (string, error) {
	sum, err := hashstructure.Hash(config, hashstructure.FormatV2, &hashstructure.HashOptions{IgnoreZeroValue: true})
	return strconv.FormatUint(sum, 10), err
}
