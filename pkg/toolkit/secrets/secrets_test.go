package secrets_test

import (
	"context"
	"crypto/rsa"
	"net"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

var _ = Describe("A manager", func() {
	var w *world
	BeforeEach(func() { w = newWorld() })

	It("makes a CA under Gardener's name, with a key of 3072 bits unless a test asks for less", func(ctx context.Context) {
		m := secrets.New(secrets.Options{Client: w, Namespace: namespace, Identity: "test"})
		ca := must(m.CA(ctx, secrets.CA{Name: "ca-provider-openstack-controlplane"}))
		Expect(ca.Secret.Name).To(Equal("ca-provider-openstack-controlplane-6a1a1e13"))
		Expect(ca.Secret.Labels).To(HaveKeyWithValue("checksum-of-config", "14896576601499449788"))
		Expect(parse(ca.BundlePEM())[0].PublicKey.(*rsa.PublicKey).N.BitLen()).To(Equal(3072))
		Expect(parse(w.pass().BundlePEM())[0].PublicKey.(*rsa.PublicKey).N.BitLen()).To(Equal(1024))
	})

	It("issues certificates that peers accept, and cleans up all of its own on a deletion", func() {
		o := w.pass()
		Expect(w.verify(o.server, o.BundlePEM())).To(Succeed())
		Expect(w.verify(o.client, o.client.Data[secrets.CACertKey])).To(Succeed())
		Expect(o.server.Type).To(Equal(corev1.SecretTypeTLS))
		Expect(w.warnings).To(BeEmpty())

		must(secrets.New(secrets.Options{Namespace: namespace, Identity: "other"}).CA(w.ctx, secrets.CA{Name: "theirs"}))
		Expect(w.manager().CleanUp(w.ctx)).To(Succeed())
		Expect(w.stored()).To(And(HaveLen(2), HaveEach(HaveField("Name", HavePrefix("theirs-")))))
	})

	It("takes peers through a rotation without a moment of distrust", func() {
		before := w.pass()
		w.beginRotation()
		during := w.pass()
		Expect(during.Old.Name).To(Equal(before.Secret.Name))
		Expect(during.server.Name).To(Equal(before.server.Name))
		Expect(w.verify(during.client, during.Secret.Data[secrets.CACertKey])).To(Succeed())
		Expect(w.verify(before.client, during.BundlePEM())).To(Succeed())

		w.rotation.Phase = gardencorev1beta1.RotationCompleting
		after := w.pass()
		Expect(w.verify(after.server, during.BundlePEM())).To(Succeed())
		Expect(w.verify(before.server, after.BundlePEM())).NotTo(Succeed())
		Expect(w.stored()).To(HaveLen(4))

		w.rotation.Phase = gardencorev1beta1.RotationCompleted
		Expect(w.pass().writes).To(BeEmpty())
		Expect(w.warnings).To(BeEmpty())
	})

	It("never goes back to an earlier rotation", func() {
		w.beginRotation()
		earlier := w.rotation
		w.beginRotation()
		w.pass()
		for _, w.rotation = range []*gardencorev1beta1.CARotation{earlier, nil} {
			Expect(w.pass().writes).To(BeEmpty())
		}
	})

	It("lets the caller choose the signer, and takes a Garden's rotation", func() {
		w.pass()
		w.beginRotation()
		m := secrets.New(secrets.Options{Namespace: namespace, Identity: "test", Rotation: w.rotation, Clock: w.clock})
		ca := must(m.CA(w.ctx, w.ca))
		w.server.SignedBy, w.server.Signer = ca, secrets.CurrentCA
		Expect(w.verify(must(m.Certificate(w.ctx, w.server)), ca.Secret.Data[secrets.CACertKey])).To(Succeed())
		client := must(m.Certificate(w.ctx, secrets.Certificate{Name: "client", Usage: secrets.Client, SignedBy: ca, Signer: secrets.OldCA}))
		Expect(w.verify(client, ca.Old.Data[secrets.CACertKey])).To(Succeed())
	})

	It("keeps both CAs through a move in the middle of a rotation", func() {
		w.pass()
		w.beginRotation()
		before, target := w.pass(), newWorld()
		target.clock, target.rotation = w.clock, w.rotation
		for _, secret := range w.stored() {
			if secret.ResourceVersion = ""; secret.Labels["persist"] == "true" {
				Expect(target.Create(target.ctx, &secret)).To(Succeed())
			}
		}
		Expect(target.stored()).To(HaveLen(2))
		after := target.pass()
		Expect(after.BundlePEM()).To(Equal(before.BundlePEM()))
		Expect(w.verify(after.server, before.Old.Data[secrets.CACertKey])).To(Succeed())
	})

	DescribeTable("renews a certificate", func(validity, due time.Duration) {
		w.server.Validity = validity
		first := w.pass()
		w.clock.Step(due - time.Minute)
		Expect(w.pass().writes).To(BeEmpty())
		w.clock.Step(2 * time.Minute)
		second := w.pass()
		Expect(second.server.Name).NotTo(Equal(first.server.Name))
		Expect(second.Secret).To(Equal(first.Secret))
		w.clock.Step(3 * validity)
		Expect(w.verify(w.pass().server, first.BundlePEM())).To(Succeed())
		Expect(w.stored()).To(HaveLen(4))
	},
		Entry("at 80% of a long life", 100*day, 80*day),
		Entry("ten days before the end of a shorter one", 30*day, 20*day),
		Entry("at 80% of one that is shorter than that", 5*day, 4*day),
	)

	It("renews a CA that asks for it on day 20, and trusts the old one for a day", func() {
		w.ca, w.server.Signer = secrets.CA{Name: "ca", Validity: 30 * day, Renew: true}, secrets.CurrentCA
		first := w.pass()
		w.clock.Step(20*day - time.Minute)
		Expect(w.pass().writes).To(BeEmpty())
		w.clock.Step(2 * time.Minute)
		Expect(w.pass().Secret.Name).NotTo(Equal(first.Secret.Name))
		w.clock.Step(23 * time.Hour)
		Expect(w.verify(first.server, w.pass().BundlePEM())).To(Succeed())
		w.clock.Step(time.Hour)
		last := w.pass()
		Expect(w.verify(first.server, last.BundlePEM())).NotTo(Succeed())
		Expect(w.verify(last.server, last.BundlePEM())).To(Succeed())
		Expect(w.warnings).To(BeEmpty())
	})

	It("does not renew another CA, says when it has expired, and signs nothing with it after the rotation", func() {
		w.ca.Validity = 30 * day
		w.pass()
		w.clock.Step(29 * day)
		Expect(w.pass().writes).To(BeEmpty())
		w.clock.Step(2 * day)
		Expect(w.try()).Error().To(MatchError(ContainSubstring("expired on 2030-01-31; rotate")))
		w.beginRotation()
		o := w.pass()
		Expect(w.verify(o.server, o.BundlePEM())).To(Succeed())
	})

	It("agrees with a replica that has looked at the same time, at first and at a renewal", func() {
		w.ca = secrets.CA{Name: "ca", Validity: 30 * day, Renew: true}
		for range 2 {
			slow := w.manager()
			must(slow.CA(w.ctx, secrets.CA{Name: "unrelated"})) // It has now listed the Secrets.
			quick := w.pass()
			w.clock.Step(7 * time.Second)
			w.server.SignedBy = must(slow.CA(w.ctx, w.ca))
			Expect(w.server.SignedBy.BundlePEM()).To(Equal(quick.BundlePEM()))
			Expect(must(slow.Certificate(w.ctx, w.server)).Data).To(Equal(quick.server.Data))
			w.clock.Step(21 * day)
		}
	})

	It("finds the newest of a name without asking for it", func() {
		reader := w.manager()
		Expect(reader.Newest(w.ctx, "server")).Error().To(Satisfy(apierrors.IsNotFound))
		w.pass()
		for _, w.server.CommonName = range []string{"b", "a", "c"} {
			w.clock.Step(time.Second)
			latest := must(w.manager().Certificate(w.ctx, w.server))
			Expect(reader.Newest(w.ctx, "server")).To(Equal(latest))
		}
		Expect(reader.Newest(w.ctx, "ca-bundle")).To(Equal(w.server.SignedBy.Bundle))
	})

	Describe("given a certificate that another version of Go has named", func() {
		BeforeEach(func() {
			w.replace(w.pass().server, func(s *corev1.Secret) { s.Name, s.Labels["checksum-of-config"] = "server-0a0a0a0a", "1" })
		})
		It("adopts it", func() {
			Expect(w.pass()).To(Satisfy(func(o outcome) bool { return o.server.Name == "server-0a0a0a0a" && len(o.writes) == 0 }))
		})
		DescribeTable("replaces it if it is to have another", func(change func(*secrets.Certificate)) {
			change(&w.server)
			Expect(w.pass().server.Name).NotTo(Equal("server-0a0a0a0a"))
		},
			Entry("common name", func(c *secrets.Certificate) { c.CommonName = "x" }),
			Entry("organization", func(c *secrets.Certificate) { c.Organization = []string{"x"} }),
			Entry("DNS name", func(c *secrets.Certificate) { c.DNSNames = []string{"x"} }),
			Entry("address", func(c *secrets.Certificate) { c.IPAddresses = []net.IP{net.IPv6loopback} }),
			Entry("usage", func(c *secrets.Certificate) { c.Usage = secrets.ServerAndClient }),
			Entry("validity", func(c *secrets.Certificate) { c.Validity = 100 * day }),
			Entry("set of keys", func(c *secrets.Certificate) { c.OmitCA = true }),
			Entry("chain", func(c *secrets.Certificate) { c.Chain = true }),
		)
	})

	DescribeTable("names a damaged Secret, and changes nothing", func(name, complaint string, damage func(s *corev1.Secret, other outcome)) {
		w.ca.Renew, w.ca.Validity = true, 30*day
		w.pass()
		w.clock.Step(21 * day)
		w.pass()
		secret := must(w.manager().Newest(w.ctx, name))
		w.replace(secret, func(s *corev1.Secret) { damage(s, newWorld().pass()) })
		o, err := w.try()
		Expect(err).To(MatchError(And(ContainSubstring(secret.Name+" is damaged"), ContainSubstring(complaint))))
		Expect(err.Error()).NotTo(ContainSubstring("MII"))
		Expect(o.writes).To(BeEmpty())
	},
		Entry("a CA without its key", "ca", "no ca.key; restore it from a backup", func(s *corev1.Secret, _ outcome) { delete(s.Data, "ca.key") }),
		Entry("a CA cut short", "ca", "destroys that CA", func(s *corev1.Secret, _ outcome) { s.Data["ca.crt"] = s.Data["ca.crt"][:200] }),
		Entry("a CA with another's key", "ca", "does not match", func(s *corev1.Secret, o outcome) { s.Data["ca.key"] = o.Secret.Data["ca.key"] }),
		Entry("a leaf in a CA's place", "ca", "not the certificate of a CA", func(s *corev1.Secret, o outcome) {
			s.Data["ca.crt"], s.Data["ca.key"] = o.server.Data["tls.crt"], o.server.Data["tls.key"]
		}),
		Entry("a CA with an edited rotation time", "ca", "labels", func(s *corev1.Secret, _ outcome) { s.Labels["last-rotation-initiation-time"] = "9999999999" }),
		Entry("a bundle of other CAs", "ca-bundle", "made again", func(s *corev1.Secret, o outcome) { s.Data = o.Bundle.Data }),
		Entry("an empty leaf", "server", "no tls.crt; delete it", func(s *corev1.Secret, _ outcome) { s.Data = nil }),
		Entry("a leaf of another CA", "server", "did not sign it", func(s *corev1.Secret, o outcome) { s.Data = o.server.Data }),
	)

	DescribeTable("keeps the CA and sets its labels right", func(edit func(*corev1.Secret)) {
		w.ca.Renew = true
		before := w.pass()
		w.replace(before.Secret, edit)
		after := w.pass()
		Expect(after.Secret).To(And(HaveField("Data", before.Secret.Data), HaveField("Labels", before.Secret.Labels), HaveField("Immutable", HaveValue(BeTrue()))))
		Expect(w.warnings).To(BeEmpty())
	},
		Entry("if it has lost them", func(s *corev1.Secret) { s.Labels, s.Immutable = nil, nil }),
		Entry("if they say that it has expired", func(s *corev1.Secret) { s.Labels["valid-until-time"] = "1" }),
	)

	It("warns when it must make a CA outside a rotation", func() {
		first := w.pass()
		w.ca.Validity = 100 * day
		second := w.pass()
		Expect(second.Old.Name).To(Equal(first.Secret.Name))
		Expect(w.warnings).To(ConsistOf(ContainSubstring("differs from that of " + first.Secret.Name)))
		Expect(w.Delete(w.ctx, second.Secret)).To(Succeed())
		Expect(w.Delete(w.ctx, second.Old)).To(Succeed())
		w.pass()
		Expect(w.warnings[1:]).To(ConsistOf(ContainSubstring("its Secret was gone")))
	})

	It("warns when the current CA has gone in the middle of a rotation", func() {
		w.pass()
		w.beginRotation()
		Expect(w.Delete(w.ctx, w.pass().Secret)).To(Succeed())
		w.pass()
		Expect(w.warnings).To(ConsistOf(ContainSubstring("its Secret was gone")))
	})

	It("leaves another identity's CA alone", func() {
		w.pass()
		other := secrets.New(secrets.Options{Namespace: namespace, Identity: "other"})
		Expect(other.CA(w.ctx, w.ca)).Error().To(MatchError(ContainSubstring(`belongs to the identity "test"`)))
		Expect(w.pass().writes).To(BeEmpty())
	})

	It("cleans up nothing after a failure", func() {
		w.pass()
		m := w.manager()
		Expect(m.CA(w.ctx, secrets.CA{Name: "ca", Validity: -1})).Error().To(HaveOccurred())
		Expect(m.CleanUp(w.ctx)).To(MatchError(ContainSubstring("no Secret was cleaned up")))
		Expect(w.stored()).To(HaveLen(4))
	})

	DescribeTable("refuses", func(complaint string, change func()) {
		w.pass()
		change()
		o, err := w.try()
		Expect(err).To(MatchError(ContainSubstring(complaint)))
		Expect(o.writes).To(BeEmpty())
	},
		Entry("a CA without a name", "its Name must be 1 to 56", func() { w.ca.Name = "" }),
		Entry("a name that leaves no room for the bundle's", "its Name", func() { w.ca.Name = strings.Repeat("a", 57) }),
		Entry("a name in capitals", `certificate "Server": its Name`, func() { w.server.Name = "Server" }),
		Entry("a validity in days without the unit", "Validity is 90ns", func() { w.server.Validity = 90 }),
		Entry("a URL for a DNS name", `"https://a"`, func() { w.server.DNSNames = []string{"https://a"} }),
		Entry("a stray space", `"a "`, func() { w.server.DNSNames = []string{"a "} }),
		Entry("what ParseIP could not read", "IPAddresses", func() { w.server.IPAddresses = []net.IP{nil} }),
		Entry("an unknown usage", `Usage is "ca"`, func() { w.server.Usage = "ca" }),
		Entry("an unknown signer", `Signer is "new"`, func() { w.server.Signer = "new" }),
		Entry("a certificate of its CA's name", "something else of that name", func() { w.server.Name = "ca" }),
	)

	It("says what its options lack", func(ctx context.Context) {
		Expect(secrets.New(secrets.Options{}).CleanUp(w.ctx)).To(MatchError(ContainSubstring("Identity")))
		Expect(secrets.New(secrets.Options{Identity: "a"}).CleanUp(w.ctx)).To(MatchError(ContainSubstring("set Namespace")))
		Expect(w.manager().CleanUp(ctx)).To(MatchError(ContainSubstring("no client")))
		Expect(w.manager().Certificate(w.ctx, w.server)).Error().To(MatchError(ContainSubstring("set SignedBy")))
	})
})
