package secrets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// CA describes a certificate authority. Name, CommonName, Organization and Validity decide the name of its Secret:
// to change one makes a new CA, and to adopt one of Gardener's library they must be what they were there.
type CA struct {
	Name string
	// CommonName defaults to Name. The certificate's own is the name of its Secret, so that no two are alike.
	CommonName   string
	Organization []string
	// Validity defaults to ten years.
	Validity time.Duration
	// Persist has the CA carried along when the shoot moves to another seed.
	Persist bool
	// Renew replaces the CA when a certificate would be renewed, and does not wait for a rotation of the shoot's CAs.
	Renew bool
	// KeepOld is how long the predecessor stays in the bundle. Default: until the rotation's phase Completing,
	// or 24 hours with Renew.
	KeepOld time.Duration
}

// Authority is a CA that exists.
type Authority struct {
	// Secret holds the current CA, with its key.
	Secret *corev1.Secret
	// Old holds its predecessor during a rotation, and is nil otherwise.
	Old *corev1.Secret
	// Bundle holds, under [BundleKey], the certificates of both. It is what clients should trust.
	Bundle *corev1.Secret

	current, old *keyPair
}

// BundlePEM returns the certificates to trust: the current CA's, and then its predecessor's.
func (a *Authority) BundlePEM() []byte { return a.Bundle.Data[BundleKey] }

// CA returns a CA and its bundle, and makes them if they are missing or a rotation has begun.
func (m *Manager) CA(ctx context.Context, ca CA) (*Authority, error) {
	return request(ctx, m, fmt.Sprintf("CA %q", ca.Name), func() (*Authority, error) {
		if err := cmp.Or(checkName(ca.Name, validation.LabelValueMaxLength-len(bundleSuffix)), checkValidity(ca.Validity)); err != nil {
			return nil, err
		}
		rotation, err := m.rotation()
		if err != nil {
			return nil, err
		}
		return m.authority(ctx, ca, rotation)
	})
}

func (m *Manager) rotation() (gardencorev1beta1.CARotation, error) {
	if m.opts.Rotation != nil {
		return *m.opts.Rotation, nil
	}
	shoot, err := m.opts.Cluster.Shoot()
	if shoot != nil {
		if c := shoot.Status.Credentials; c != nil && c.Rotation != nil && c.Rotation.CertificateAuthorities != nil {
			return *c.Rotation.CertificateAuthorities, nil
		}
	}
	return gardencorev1beta1.CARotation{}, err
}

func (m *Manager) authority(ctx context.Context, ca CA, rotation gardencorev1beta1.CARotation) (*Authority, error) {
	var versions []*keyPair
	for _, secret := range versionsOf(ca.Name, m.stored) {
		pair, err := parseCA(secret)
		if err != nil {
			return nil, err
		}
		versions = append(versions, pair)
	}
	current, err := m.currentCA(ctx, ca, rotation, versions)
	if err != nil {
		return nil, err
	}
	a := &Authority{current: current, Secret: current.secret.DeepCopy()}
	certificates := [][]byte{current.secret.Data[CACertKey]}
	if rotation.Phase != gardencorev1beta1.RotationCompleting {
		a.old = ca.predecessor(current, versions, m.opts.Clock.Now())
	}
	if a.old != nil {
		a.Old, m.wanted[a.old.secret.Name] = a.old.secret.DeepCopy(), true
		certificates = append(certificates, a.Old.Data[CACertKey])
	}
	a.Bundle, err = m.bundle(ctx, ca.Name, certificates)
	return a, err
}

func (m *Manager) currentCA(ctx context.Context, ca CA, rotation gardencorev1beta1.CARotation, versions []*keyPair) (*keyPair, error) {
	now := m.opts.Clock.Now()
	config, err := ca.checksum(versions)
	if err != nil {
		return nil, err
	}
	r := record{name: ca.Name, config: config, rotation: ca.rotationTime(rotation, versions, now), persist: ca.Persist}
	if err := m.claim(r); err != nil {
		return nil, err
	}
	var made []byte
	secret, err := m.obtain(ctx, r.secretName(), r, func() (map[string][]byte, error) {
		if err := checkLabels(versions); err != nil {
			return nil, err
		}
		certificate, key, err := subject{CommonName: r.secretName(), Organization: ca.Organization, Validity: ca.Validity}.issue(ctx, now, nil)
		made = certificate
		return map[string][]byte{CACertKey: certificate, caKeyKey: key}, err
	})
	if err != nil {
		return nil, err
	}
	current, err := parseUnlessAmong(versions, secret, parseCA)
	if err != nil {
		return nil, err
	}
	if expiry := current.certificate.NotAfter; now.After(expiry) {
		return nil, fmt.Errorf("it expired on %s; rotate the cluster's CAs, or set Renew", expiry.Format(time.DateOnly))
	}
	if bytes.Equal(made, secret.Data[CACertKey]) {
		m.warnOfNewCA(ctx, r, versions)
	}
	current.secret, err = m.keep(ctx, secret, r)
	return current, err
}

// checksum returns the checksum that the Secret's name follows from. An empty CommonName defaults to Name here, but
// stays empty in Gardener's library. If that library has made the stored CA, its checksum is used, or taking over an
// extension would replace the CA.
func (ca CA) checksum(versions []*keyPair) (string, error) {
	s := subject{Name: ca.Name, CommonName: ca.CommonName, Organization: ca.Organization, Validity: ca.Validity, Usage: "ca"}
	sum, err := s.checksum(nil)
	if err != nil || ca.CommonName != "" || len(versions) > 0 && versions[0].secret.Labels[labelConfig] == sum {
		return sum, err
	}
	s.CommonName = ca.Name
	return s.checksum(nil)
}

// rotationTime tells the current CA from its predecessors. It never goes back: a Cluster that lags, or a Shoot
// whose status is lost, must not bring back a CA that was rotated out, or make a new one under its name.
func (ca CA) rotationTime(rotation gardencorev1beta1.CARotation, versions []*keyPair, now time.Time) string {
	times := []string{""}
	if rotation.LastInitiationTime != nil {
		times = append(times, unix(rotation.LastInitiationTime.Time))
	}
	if len(versions) > 0 {
		times = append(times, versions[0].secret.Labels[labelRotation])
		if ca.Renew {
			times = append(times, versions[0].renewal(now))
		}
	}
	return slices.MaxFunc(times, compareUnix)
}

// predecessor returns the CA before the current one, while it should be trusted.
func (ca CA) predecessor(current *keyPair, versions []*keyPair, now time.Time) *keyPair {
	if ca.Renew {
		ca.KeepOld = cmp.Or(ca.KeepOld, day)
	}
	if ca.KeepOld != 0 && now.Sub(current.certificate.NotBefore) >= ca.KeepOld {
		return nil
	}
	i := slices.IndexFunc(versions, func(p *keyPair) bool { return p.secret.Name != current.secret.Name })
	if i < 0 || !now.Before(versions[i].certificate.NotAfter) {
		return nil
	}
	return versions[i]
}

// warnOfNewCA speaks up if a CA was made for another reason than a first use or a rotation.
func (m *Manager) warnOfNewCA(ctx context.Context, r record, versions []*keyPair) {
	bundles := versionsOf(r.name+bundleSuffix, m.stored)
	leadsBundle := func(p *keyPair) bool { return bytes.HasPrefix(bundles[0].Data[BundleKey], p.secret.Data[CACertKey]) }
	var cause string
	switch {
	case len(bundles) > 0 && !slices.ContainsFunc(versions, leadsBundle):
		cause = "its Secret was gone. Whoever trusts only the former CA will refuse the new certificates"
	case len(versions) > 0 && versions[0].secret.Labels[labelRotation] == r.rotation:
		cause = "its CommonName, Organization or Validity differs from that of " + versions[0].secret.Name
	default:
		return
	}
	actuator.Warn(ctx, "NewCA", fmt.Sprintf("The CA %s was made anew as %s, because %s.", r.name, r.secretName(), cause))
}

func (m *Manager) bundle(ctx context.Context, ca string, certificates [][]byte) (*corev1.Secret, error) {
	config, err := bundleChecksum(ca+bundleSuffix, certificates)
	if err != nil {
		return nil, err
	}
	r, content := record{name: ca + bundleSuffix, config: config, bundleFor: ca}, bytes.Join(certificates, nil)
	secret, err := m.obtain(ctx, r.secretName(), r, func() (map[string][]byte, error) { return map[string][]byte{BundleKey: content}, nil })
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(secret.Data[BundleKey], content) {
		return nil, damaged(secret, errors.New(BundleKey+" does not hold the CA's certificates"), "delete it, and it is made again")
	}
	return m.keep(ctx, secret, r)
}

const cureForCA = "restore it from a backup. To delete it instead destroys that CA for good: whoever trusts only it will refuse the new certificates"

func parseCA(secret *corev1.Secret) (*keyPair, error) {
	pair, err := parseKeyPair(secret, CACertKey, caKeyKey)
	if err == nil && !pair.certificate.IsCA {
		err = errors.New(CACertKey + " is not the certificate of a CA")
	}
	if err != nil {
		return nil, damaged(secret, err, cureForCA)
	}
	return pair, nil
}

// checkLabels runs before a new CA is made. If someone has edited the labels of a stored CA, it looks outdated and would
// be replaced. Its name, which cannot be edited, then no longer follows from its labels.
func checkLabels(versions []*keyPair) error {
	for _, pair := range versions {
		if r := recordOf(pair.secret); r.secretName() != pair.secret.Name {
			return damaged(pair.secret, fmt.Errorf("its name does not follow from its labels %s and %s", labelConfig, labelRotation), cureForCA)
		}
	}
	return nil
}

func damaged(secret *corev1.Secret, cause error, cure string) error {
	return fmt.Errorf("the Secret %s/%s is damaged: %w; %s", secret.Namespace, secret.Name, cause, cure)
}
