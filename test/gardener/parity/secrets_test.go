package parity_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionssecrets "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

const (
	pkiNamespace, pkiIdentity = "shoot--dev--a", "extension"
	pkiDay                    = 24 * time.Hour
)

// pki is a namespace in which either library keeps one CA and its certificates.
type pki struct {
	Gomega
	ctx      context.Context
	client   client.Client
	clock    *clocktesting.FakeClock
	rotation *gardencorev1beta1.CARotation

	ca     secrets.CA
	leaves []secrets.Certificate
}

func newPKI(t *testing.T, seed uint64) *pki {
	p := &pki{Gomega: NewWithT(t), ctx: secrets.WithQuickKeys(t.Context()), clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	clock, generate := secretsutils.Clock, secretsutils.GenerateKey
	t.Cleanup(func() { secretsutils.Clock, secretsutils.GenerateKey = clock, generate })
	secretsutils.Clock = p.clock
	secretsutils.GenerateKey = func(io.Reader, int) (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 1024) }
	p.client = fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			obj.SetCreationTimestamp(metav1.NewTime(p.clock.Now())) // Gardener's library orders by it.
			return c.Create(ctx, obj, opts...)
		},
	}).Build()

	r := mathrand.New(mathrand.NewPCG(seed, 0))
	words := func() []string { return [][]string{nil, {}, {"a"}, {"b.example", "*.a.example"}}[r.IntN(4)] }
	validity := func() time.Duration { return time.Duration(r.IntN(2)*(400+r.IntN(999))) * pkiDay }
	p.ca = secrets.CA{Name: fmt.Sprint("ca-", r.IntN(1e6)), CommonName: fmt.Sprint("Grüße ", r.Int()), Organization: words(), Validity: validity(), Persist: r.IntN(2) == 0}
	for i, usage := range []secrets.Usage{secrets.Server, secrets.Client, secrets.ServerAndClient} {
		p.leaves = append(p.leaves, secrets.Certificate{
			Name: fmt.Sprint("leaf-", i), Usage: usage, CommonName: fmt.Sprint(r.Int()), Organization: words(), DNSNames: words(), Validity: validity(),
			IPAddresses: []net.IP{net.IPv4(192, 0, 2, 1), {192, 0, 2, 2}, net.IPv6loopback}[r.IntN(4):],
			Signer:      []secrets.Signer{"", "", secrets.CurrentCA, secrets.OldCA}[r.IntN(4)],
			OmitCA:      r.IntN(2) == 0, Chain: r.IntN(2) == 0, Persist: r.IntN(2) == 0,
		})
	}
	return p
}

func (p *pki) ours() {
	m := secrets.New(secrets.Options{Client: p.client, Namespace: pkiNamespace, Identity: pkiIdentity, Rotation: p.rotation, Clock: p.clock})
	ca, err := m.CA(p.ctx, p.ca)
	p.Expect(err).NotTo(HaveOccurred())
	for _, leaf := range p.leaves {
		leaf.SignedBy = ca
		p.Expect(m.Certificate(p.ctx, leaf)).NotTo(BeNil())
	}
	p.Expect(m.CleanUp(p.ctx)).To(Succeed())
}

func (p *pki) theirs() {
	configs := []extensionssecrets.SecretConfigWithOptions{theirSecretConfig(secrets.Certificate{
		Name: p.ca.Name, CommonName: p.ca.CommonName, Organization: p.ca.Organization, Validity: p.ca.Validity, Persist: p.ca.Persist, Usage: "ca",
	})}
	for _, leaf := range p.leaves {
		signer := map[secrets.Signer][]secretsmanager.SignedByCAOption{secrets.CurrentCA: {secretsmanager.UseCurrentCA}, secrets.OldCA: {secretsmanager.UseOldCA}}
		configs = append(configs, theirSecretConfig(leaf, secretsmanager.SignedByCA(p.ca.Name, signer[leaf.Signer]...)))
	}
	cluster := &extensionscontroller.Cluster{ObjectMeta: metav1.ObjectMeta{Name: pkiNamespace}, Shoot: &gardencorev1beta1.Shoot{}}
	cluster.Shoot.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: &gardencorev1beta1.ShootCredentialsRotation{CertificateAuthorities: p.rotation}}
	m, err := extensionssecrets.SecretsManagerForCluster(p.ctx, logr.Discard(), p.clock, p.client, cluster, pkiIdentity, configs)
	if p.ca.Renew { // as for a webhook
		configs[0].Options = append(configs[0].Options, secretsmanager.Rotate(secretsmanager.KeepOld), secretsmanager.IgnoreOldSecretsAfter(pkiDay))
		m, err = secretsmanager.New(p.ctx, logr.Discard(), p.clock, p.client, pkiIdentity, secretsmanager.WithCASecretAutoRotation(), secretsmanager.WithNamespaces(pkiNamespace))
	}
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(extensionssecrets.GenerateAllSecrets(p.ctx, m, configs)).To(HaveLen(len(configs)))
	p.Expect(m.Cleanup(p.ctx)).To(Succeed())
}

func theirSecretConfig(c secrets.Certificate, options ...secretsmanager.GenerateOption) extensionssecrets.SecretConfigWithOptions {
	config := &secretsutils.CertificateSecretConfig{
		Name: c.Name, CommonName: c.CommonName, Organization: c.Organization, DNSNames: c.DNSNames, IPAddresses: c.IPAddresses,
		CertType: secretsutils.CertType(c.Usage), SkipPublishingCACertificate: c.OmitCA, IncludeCACertificateInServerChain: c.Chain,
	}
	if c.Validity != 0 {
		config.Validity = &c.Validity
	}
	if c.Persist {
		options = append(options, secretsmanager.Persist())
	}
	return extensionssecrets.SecretConfigWithOptions{Config: config, Options: options}
}

func (p *pki) stored() []corev1.Secret {
	list := &corev1.SecretList{}
	p.Expect(p.client.List(p.ctx, list)).To(Succeed())
	return list.Items
}

// shape is all about the stored Secrets that does not depend on their keys.
func (p *pki) shape() (lines []string) {
	for _, secret := range p.stored() {
		name := secret.Labels["name"]
		lines = append(lines, fmt.Sprint(name, secret.Type, *secret.Immutable, len(secret.Labels), secret.Labels["persist"]))
		for key, rest := range secret.Data {
			for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
				line := fmt.Sprintln(name, key, block.Type)
				if c, err := x509.ParseCertificate(block.Bytes); err == nil {
					line += fmt.Sprintln(c.NotBefore, c.NotAfter, c.KeyUsage, c.ExtKeyUsage, c.IsCA, c.DNSNames, c.IPAddresses, c.SignatureAlgorithm, len(c.Extensions))
					if !p.ca.Renew { // Each library picks its own time of renewal, which is in a CA's name.
						line += fmt.Sprintln(c.Subject, c.Issuer)
					}
				}
				lines = append(lines, line)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// live takes the namespace through its steps. In each, the libraries take turns, and the second may change nothing.
// It returns the shape after each step.
func (p *pki) live(oursFirst func(step int) bool, steps ...func(*pki)) (shapes [][]string) {
	for i, step := range steps {
		step(p)
		first, second := p.theirs, p.ours
		if oursFirst(i) {
			first, second = second, first
		}
		first()
		before := p.stored()
		second()
		p.Expect(p.stored()).To(Equal(before), "step %d", i)
		shapes = append(shapes, p.shape())
	}
	return shapes
}

func comparePKI(t *testing.T, seeds uint64, steps ...func(*pki)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			want := newPKI(t, seed).live(func(int) bool { return false }, steps...)
			NewWithT(t).Expect(newPKI(t, seed).live(func(int) bool { return true }, steps...)).To(Equal(want))
			NewWithT(t).Expect(newPKI(t, seed).live(func(step int) bool { return seed>>(step%3)&1 == 0 }, steps...)).To(Equal(want))
		})
	}
}

func pkiAfter(delay time.Duration) func(*pki) { return func(p *pki) { p.clock.Step(delay) } }

func pkiPhase(phase gardencorev1beta1.CredentialsRotationPhase) func(*pki) {
	return func(p *pki) {
		if p.clock.Step(time.Hour); phase == gardencorev1beta1.RotationPreparing {
			p.rotation = &gardencorev1beta1.CARotation{LastInitiationTime: new(metav1.NewTime(p.clock.Now()))}
		}
		p.rotation.Phase = phase
	}
}

func TestSecretsThroughRotations(t *testing.T) {
	comparePKI(t, 8, pkiAfter(0),
		pkiPhase(gardencorev1beta1.RotationPreparing), pkiPhase(gardencorev1beta1.RotationWaitingForWorkersRollout), pkiPhase(gardencorev1beta1.RotationPrepared),
		pkiPhase(gardencorev1beta1.RotationCompleting), pkiPhase(gardencorev1beta1.RotationCompleted),
		pkiPhase(gardencorev1beta1.RotationPreparing), pkiPhase(gardencorev1beta1.RotationCompleting))
}

func TestSecretsThroughChanges(t *testing.T) {
	comparePKI(t, 4, pkiAfter(0),
		func(p *pki) { p.clock.Step(time.Hour); p.leaves[0].DNSNames = []string{"new.example"} },
		func(p *pki) { p.ca.Persist = !p.ca.Persist },
		func(p *pki) { p.clock.Step(time.Hour); p.ca.CommonName = "another" },
		func(p *pki) { p.leaves = p.leaves[:1] })
}

func TestSecretsThroughRenewals(t *testing.T) {
	comparePKI(t, 4, func(p *pki) { p.leaves[0].Validity, p.leaves[1].Validity = 30*pkiDay, 100*pkiDay },
		pkiAfter(20*pkiDay-time.Second), pkiAfter(2*time.Second), pkiAfter(60*pkiDay-time.Minute), pkiAfter(2*time.Minute))
}

func TestSecretsOfAWebhook(t *testing.T) {
	comparePKI(t, 4, func(p *pki) { p.ca.Renew, p.ca.Validity = true, 30*pkiDay },
		pkiAfter(20*pkiDay-time.Second), pkiAfter(2*time.Second), pkiAfter(23*time.Hour), pkiAfter(time.Hour), pkiAfter(25*pkiDay))
}

func TestSecretsAdoptACAWithoutCommonName(t *testing.T) {
	p := newPKI(t, 0)
	p.live(func(int) bool { return false }, func(p *pki) { p.ca.CommonName = "" })
	p.live(func(int) bool { return true }, pkiPhase(gardencorev1beta1.RotationPreparing))
}
