package migration_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// announce gives a seed the Lease of a running extension for Widgets of one type, until the spec ends.
func (t *team) announce(ctx context.Context, s *seed, name, seedName, specType string) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name + "-leader-election"}}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &name, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(3600))}
	presence.Announcement{Name: name, SeedName: seedName, Serves: []presence.Service{{
		Group: exampleGroup.Group, Kind: "Widget", Types: []string{specType}, Classes: []extensionsv1alpha1.ExtensionClass{"shoot"}, Namespace: t.namespace,
	}}}.WriteTo(lease)
	s.create(ctx, lease)
	DeferCleanup(func(ctx context.Context) error { return s.Client.Delete(ctx, lease) })
	return lease
}

var _ = Describe("What extensions announce", func() {
	BeforeEach(needSeeds)

	var (
		t  *team
		to migration.Cluster
	)
	BeforeEach(func(ctx context.Context) { t, to = newSmallTeam(ctx), b.cluster() })
	plan := func(ctx context.Context) (*migration.Plan, error) {
		return migration.PlanMove(ctx, t.namespace, a.cluster(), to, patient)
	}
	noting := func(text string) OmegaMatcher { return HaveField("Notes", ContainElement(ContainSubstring(text))) }

	It("fails the checks for a type that is certain not to be served, and else warns", func(ctx context.Context) {
		t.announce(ctx, a, "widgets", "a", servedType)
		Expect(plan(ctx)).To(HaveField("Notes", BeEmpty()), "the target's may not have started")
		other := t.announce(ctx, b, "widgets", "b", "other")
		const refusal = `in seed-b: no extension serves widget/gear (type "cloud")`
		Expect(plan(ctx)).Error().To(MatchError(ContainSubstring(refusal)))
		Expect(migration.PlanRestore(ctx, t.backUp(ctx, a), to, patient)).Error().To(MatchError(ContainSubstring(refusal)))

		silent := t.announce(ctx, b, "older", "b", "other")
		b.patch(ctx, silent, `{"metadata":{"annotations":null}}`)
		Expect(plan(ctx)).To(noting("No extension in seed-b says that it serves widget/gear"))

		b.patch(ctx, other, `{"spec":{"renewTime":null}}`)
		stopped := t.announce(ctx, b, "stopped", "b", servedType)
		b.patch(ctx, stopped, `{"spec":{"renewTime":null}}`)
		Expect(plan(ctx)).To(noting("The extension in seed-b that serves widget/gear is not running"))
	})

	It("warns of a synced Secret that the target has, but would not sync", func(ctx context.Context) {
		a.create(ctx, t.syncedSecret("pull"))
		b.create(ctx, t.home(), t.secret("pull", "synced"))
		Expect(plan(ctx)).To(noting("would not sync them: secret/pull"))
	})

	It("names the target in the owner record, unless they disagree or a name is given", func(ctx context.Context) {
		a.create(ctx, t.record("site-owner", "TXT", "a"))
		t.announce(ctx, a, "widgets", "a", servedType)
		t.announce(ctx, b, "widgets", "b", servedType)
		Expect(plan(ctx)).To(noting(`"a" becomes "b"`))
		t.announce(ctx, b, "second", "c", servedType)
		Expect(plan(ctx)).Error().To(MatchError(MatchRegexp(`different seed names.*"c" \(Lease default/second-leader-election\).*--to-seed-name`)))
		to.SeedName = "d"
		Expect(plan(ctx)).To(noting(`"a" becomes "d"`))
	})

	It("tells a token from an owner record, which else the user must", func(ctx context.Context) {
		token := t.record("domain-owner", "TXT", "c0ffee")
		token.Spec.Name, to.SeedName = zone, "b"
		a.create(ctx, token)
		Expect(plan(ctx)).Error().To(MatchError(ContainSubstring("dnsrecord/domain-owner may be the owner record")))

		t.announce(ctx, a, "widgets", "a", servedType)
		spared := And(noting("dnsrecord/domain-owner names no seed"), Not(noting("becomes")))
		Expect(plan(ctx)).To(spared)
		Expect(migration.PlanRestore(ctx, t.backUp(ctx, a), to, patient)).To(spared)

		a.annotate(ctx, token, contract.AnnotationOwnerRecord, "true")
		Expect(plan(ctx)).To(noting(`"c0ffee" becomes "b"`))
	})
})
