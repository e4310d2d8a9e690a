package secrets_test

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

func TestSecrets(t *testing.T) { specs.Run(t, "secrets") }

const (
	day       = 24 * time.Hour
	namespace = "shoot--dev--a"
)

// world is a shoot's namespace, in which passes ask for a CA and the certificates of a server and a client.
type world struct {
	client.Client
	ctx      context.Context
	clock    *clocktesting.FakeClock
	rotation *gardencorev1beta1.CARotation
	warnings []string

	ca     secrets.CA
	server secrets.Certificate
}

func newWorld() *world {
	w := &world{
		Client: writes.Recording(fake.NewClientBuilder().Build(), ""), clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		ca: secrets.CA{Name: "ca", Persist: true}, server: secrets.Certificate{Name: "server", DNSNames: []string{"server.example"}},
	}
	warn := func(_, message string) { w.warnings = append(w.warnings, message) }
	w.ctx = secrets.WithQuickKeys(actuator.WithScope(context.Background(), actuator.Scope{Client: w.Client, Warn: warn}))
	return w
}

func (w *world) manager() *secrets.Manager {
	shoot := gardencorev1beta1.Shoot{TypeMeta: metav1.TypeMeta{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Shoot"}}
	shoot.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: &gardencorev1beta1.ShootCredentialsRotation{CertificateAuthorities: w.rotation}}
	resource := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	resource.Spec.Shoot.Raw = must(json.Marshal(shoot))
	return secrets.New(secrets.Options{Identity: "test", Cluster: cluster.New(resource), Clock: w.clock})
}

func (w *world) beginRotation() {
	w.clock.Step(time.Hour)
	w.rotation = &gardencorev1beta1.CARotation{Phase: gardencorev1beta1.RotationPreparing, LastInitiationTime: new(metav1.NewTime(w.clock.Now()))}
}

type outcome struct {
	*secrets.Authority
	server, client *corev1.Secret
	writes         []writes.Write
}

func (w *world) try() (o outcome, err error) {
	log, m := &writes.Log{}, w.manager()
	ctx := log.Into(w.ctx)
	defer func() { o.writes = log.Writes() }()
	if o.Authority, err = m.CA(ctx, w.ca); err != nil {
		return o, err
	}
	w.server.SignedBy = o.Authority
	if o.server, err = m.Certificate(ctx, w.server); err != nil {
		return o, err
	}
	if o.client, err = m.Certificate(ctx, secrets.Certificate{Name: "client", Usage: secrets.Client, SignedBy: o.Authority}); err != nil {
		return o, err
	}
	return o, m.CleanUp(ctx)
}

// pass expects a second one to write nothing.
func (w *world) pass() outcome {
	GinkgoHelper()
	o := must(w.try())
	Expect(must(w.try()).writes).To(BeEmpty())
	return o
}

func (w *world) stored() []corev1.Secret {
	list := &corev1.SecretList{}
	Expect(w.List(w.ctx, list)).To(Succeed())
	return list.Items
}

// replace deletes a Secret and makes it again, as one must to change an immutable one.
func (w *world) replace(secret *corev1.Secret, change func(*corev1.Secret)) {
	GinkgoHelper()
	Expect(w.Delete(w.ctx, secret)).To(Succeed())
	secret = secret.DeepCopy()
	secret.ResourceVersion = ""
	change(secret)
	Expect(w.Create(w.ctx, secret)).To(Succeed())
}

func parse(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		certificates = append(certificates, must(x509.ParseCertificate(block.Bytes)))
	}
	return certificates
}

// verify checks a leaf as a peer that trusts these CAs would.
func (w *world) verify(leaf *corev1.Secret, trusted []byte) error {
	opts := x509.VerifyOptions{Roots: x509.NewCertPool(), CurrentTime: w.clock.Now(), DNSName: "server.example"}
	if leaf.Labels["name"] == "client" {
		opts.DNSName, opts.KeyUsages = "", []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	}
	opts.Roots.AppendCertsFromPEM(trusted)
	_, err := parse(leaf.Data[corev1.TLSCertKey])[0].Verify(opts)
	return err
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
