package migration_test

import (
	"context"
	"net/http"
	"path/filepath"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

const zone = "example.test"

func (t *team) record(name string, recordType extensionsv1alpha1.DNSRecordType, value string) *extensionsv1alpha1.DNSRecord {
	r := &extensionsv1alpha1.DNSRecord{ObjectMeta: t.meta(name)}
	r.Spec.Type, r.Spec.SecretRef.Name, r.Spec.TTL = "rfc2136", "dns", new(int64(1))
	r.Spec.Name, r.Spec.RecordType, r.Spec.Values = name+"."+t.namespace+"."+zone, recordType, []string{value}
	return r
}

// Seed A's extension goes by its default name and seed B's by a name of its own. Both run without ownership
// markers, so that nothing but the owner check protects a record.
var _ = Describe("With an owner record", Ordered, ContinueOnFailure, func() {
	BeforeAll(needSeeds)

	var (
		server          *dnsserver.Server
		linkOfA         *testenv.Relay
		t               *team
		owner, www, api *extensionsv1alpha1.DNSRecord
	)

	BeforeAll(func(ctx context.Context) {
		var err error
		server, err = dnsserver.Start(zone)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
		linkOfA = a.Relay()
		flags := []string{
			"run-dns-extension", "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0", "--ignore-operation-annotation",
			"--ownership-markers=false", "--owner-check", "--owner-dns-server=" + server.Addr(), "--owner-check-period=2s",
		}
		testenv.Start(binaryPath(ctx), append(flags, "--kubeconfig="+a.Kubeconfig(), "--master="+linkOfA.URL(), "--resync-period=1s")...)
		testenv.Start(binaryPath(ctx), append(flags, "--kubeconfig="+b.Kubeconfig(), "--seed-name=north")...)
		for _, s := range []*seed{a, b} {
			Eventually(func() (presence.Census, error) {
				return presence.Read(ctx, coordinationclient.NewForConfigOrDie(s.Config()))
			}).Should(HaveField("Extensions", Not(BeEmpty())))
			DeferCleanup(s.Client.DeleteAllOf, &coordinationv1.Lease{}, client.InNamespace("default"))
		}
	})

	readyReason := func(ctx context.Context, s *seed, record *extensionsv1alpha1.DNSRecord) string {
		if ready := actuator.Condition(read(ctx, s, record), actuator.ConditionReady); ready != nil {
			return ready.Reason
		}
		return ""
	}
	answers := func(ctx context.Context) (all []string) {
		for _, record := range []*extensionsv1alpha1.DNSRecord{owner, www, api} {
			values, err := dnsserver.Lookup(ctx, server.Addr(), record.Spec.Name, string(record.Spec.RecordType))
			Expect(err).NotTo(HaveOccurred())
			all = append(all, values...)
		}
		return all
	}

	BeforeEach(func(ctx context.Context) {
		t = &team{namespace: a.Namespace(ctx)}
		owner, www, api = t.record("team-owner", "TXT", a.id(ctx)), t.record("www", "A", "192.0.2.1"), t.record("api", "A", "192.0.2.2")
		a.create(ctx, &corev1.Secret{ObjectMeta: t.meta("dns"), Data: server.SecretData()})
		for _, record := range []*extensionsv1alpha1.DNSRecord{owner, www, api} {
			a.create(ctx, record)
			Eventually(readyReason).WithArguments(ctx, a, record).Should(Equal("Succeeded"))
		}
	})

	It("a move names the target before any other Restore, and an abort names the source again", func(ctx context.Context) {
		to, opts := b.cluster(), patient
		Expect(migration.PlanMove(ctx, t.namespace, a.cluster(), to, opts)).To(HaveField("Notes", ConsistOf(HaveSuffix(a.id(ctx)+`" becomes "north".`))))
		var ownerAtFirstRestore string
		opts.Progress = func(p migration.Progress) {
			if p.Step == "Restore the objects in seed-b" && ownerAtFirstRestore == "" {
				Expect(operation.Requested(read(ctx, b, www))).To(Equal(operation.WaitForState))
				ownerAtFirstRestore = answers(ctx)[0]
			}
		}
		Expect(t.move(ctx, a.cluster(), to, opts)).To(Succeed())
		Expect(ownerAtFirstRestore).To(Equal(`"north"`))

		By("refusing to guess a name where seeds have names of their own, and Leases may not be listed")
		blind := &testenv.Traffic{}
		blind.Disturb(testenv.Always, testenv.About("leases"), testenv.Refuse(http.StatusForbidden))
		Expect(t.abort(ctx, a.through(blind), b.through(blind), patient)).To(MatchError(MatchRegexp(`names the seed "north".*give --from-seed-name`)))

		t.trellis(ctx, "migrate NS --to-context seed-b --abort --patience 2m")
		Expect(answers(ctx)).To(Equal([]string{`"` + a.id(ctx) + `"`, "192.0.2.1", "192.0.2.2"}))
	})

	It("a restore names a copy that is deleted while it waits for that record", func(ctx context.Context) {
		opts, deleted := patient, false
		opts.OwnerCheckPeriod = time.Millisecond
		opts.Progress = func(p migration.Progress) {
			if p.Step == "Name north in the owner record" && !deleted {
				deleted = true
				Expect(b.Client.Delete(ctx, api)).To(Succeed())
			}
		}
		err := carryOut(ctx)(migration.PlanRestore(ctx, t.backUp(ctx, a), b.cluster(), opts))
		Expect(err).To(MatchError(ContainSubstring("something has deleted or replaced dnsrecord/api")))
	})

	It("a move that was given a wrong seed name is mended by the right one", func(ctx context.Context) {
		ended := t.start(ctx, "migrate NS --to-context seed-b --to-seed-name "+b.id(ctx))
		Eventually(func() bool {
			exists, _ := b.exists(ctx, www)
			return exists && readyReason(ctx, b, www) == ownership.ReasonNotOwner
		}).Should(BeTrue())
		Expect(answers(ctx)[0]).To(Equal(`"` + b.id(ctx) + `"`))
		ended.Interrupt().Wait()
		t.trellis(ctx, "migrate NS --to-context seed-b --patience 2m --to-seed-name north")
		Expect(answers(ctx)).To(Equal([]string{`"north"`, "192.0.2.1", "192.0.2.2"}))
	})

	It("a seed that was cut off during a restore changes and deletes nothing when it returns", func(ctx context.Context) {
		file := filepath.Join(GinkgoT().TempDir(), "team.yaml")
		t.trellis(ctx, "backup NS -o "+file)
		linkOfA.Cut()
		DeferCleanup(linkOfA.Mend)
		a.patch(ctx, www, `{"spec":{"values":["192.0.2.66"]}}`)
		Expect(a.Client.Delete(ctx, api)).To(Succeed())

		t.trellis(ctx, "restore "+file+" --context seed-b --owner-check-period 2s --patience 2m")
		named := read(ctx, b, owner).Status.LastOperation.LastUpdateTime.Time
		Expect(operation.RequestedAt(read(ctx, b, www))).To(BeTemporally(">=", named.Add(3*time.Second)), "the TTL and a period")
		want := []string{`"north"`, "192.0.2.1", "192.0.2.2"}
		Expect(answers(ctx)).To(Equal(want))

		linkOfA.Mend()
		for _, record := range []*extensionsv1alpha1.DNSRecord{owner, www, api} {
			Eventually(readyReason).WithArguments(ctx, a, record).Should(Equal(ownership.ReasonNotOwner), record.Name)
		}
		Expect(t.trellis(ctx, "status dnsrecord/www -n NS")).To(ContainSubstring("not the owner"))
		Expect(a.Client.Delete(ctx, owner)).To(Succeed())
		Eventually(func() gardencorev1beta1.LastOperation { return *read(ctx, a, owner).Status.LastOperation }).Should(And(
			HaveField("Type", gardencorev1beta1.LastOperationTypeDelete), HaveField("State", gardencorev1beta1.LastOperationStateError)))
		Expect(answers(ctx)).To(Equal(want))

		By("cleaning up the returned seed with a move, which keeps what the target has")
		t.trellis(ctx, "migrate NS --to-context seed-b --patience 2m")
		for _, record := range []*extensionsv1alpha1.DNSRecord{owner, www, api} {
			Eventually(a.exists).WithArguments(ctx, record).Should(BeFalse())
			Expect(readyReason(ctx, b, record)).To(Equal("Succeeded"))
		}
		Expect(answers(ctx)).To(Equal(want))
	})
})
