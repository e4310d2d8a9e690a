package soak_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/miekg/dns"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const markerPrefix = "_trellis-aaaa."

func isReady(obj *record) bool {
	ready, last := actuator.Condition(obj, actuator.ConditionReady), obj.Status.LastOperation
	return ready != nil && ready.Status == gardencorev1beta1.ConditionTrue && last.State == gardencorev1beta1.LastOperationStateSucceeded &&
		obj.Status.ObservedGeneration == obj.Generation && operation.Requested(obj) == operation.None && obj.DeletionTimestamp == nil
}

// expectAnswers does not wait: what is Ready at home answers now, under that holder's marker, whatever a former one does.
func (t *tenant) expectAnswers(ctx context.Context) {
	objects := t.list(ctx, t.home)
	published := t.published()
	for _, obj := range objects {
		if isReady(&obj) {
			under := slices.DeleteFunc(slices.Clone(published), func(line string) bool {
				return !strings.HasPrefix(strings.TrimPrefix(line, markerPrefix), obj.Spec.Name+". ")
			})
			t.Expect(under).To(ConsistOf(t.linesOf(obj.Name, specOf(&obj))), "%s is Ready in %s", obj.Name, t.home)
		}
	}
}

// expectIntact follows a run that has ended well.
func (t *tenant) expectIntact(ctx context.Context) {
	t.Expect(fmt.Sprint(t.specsIn(ctx, t.home))).To(BeIdenticalTo(fmt.Sprint(t.wanted)), "%s lacks what the user wrote", t.home)
	t.expectAnswers(ctx)
}

// expectConverged waits until the wanted objects are Ready at home, and are all that the clusters and the zone hold.
func (t *tenant) expectConverged(ctx context.Context) {
	var objects, published []string
	for name, want := range t.wanted {
		objects = append(objects, fmt.Sprint(t.home, " ", name, " ", want, " ready"))
		published = append(published, t.linesOf(name, want)...)
	}
	t.Eventually(func() (all []string) {
		for _, c := range t.world.clusters {
			all = append(all, t.describe(ctx, c)...)
		}
		return all
	}).WithContext(ctx).Should(ConsistOf(objects))
	t.removeStrays()
	t.Expect(t.published()).To(ConsistOf(published))
}

func (t *tenant) expectCleanEnd(ctx context.Context) {
	for name := range t.wanted {
		t.delete(ctx, t.home, name)
	}
	t.expectConverged(ctx)
	for _, c := range t.world.clusters {
		t.Eventually(t.secretFinalizers).WithArguments(ctx, c).Should(BeEmpty())
	}
}

// removeStrays is the operator's work by hand. It never touches a name that is wanted.
func (t *tenant) removeStrays() {
	for _, rr := range t.transfer() {
		name := strings.TrimPrefix(rr.Header().Name, markerPrefix)
		if object, _, _ := strings.Cut(name, "-"); t.strays[object] && name != t.wanted[object].name+"." {
			t.note("remove by hand", rr.Header().Name)
			update := new(dns.Msg).SetUpdate(t.zone + ".")
			update.RemoveRRset([]dns.RR{rr})
			t.Expect(t.world.bind.Exchange(update).Rcode).To(BeZero())
		}
	}
	clear(t.strays)
}

func (t *tenant) describe(ctx context.Context, c *cluster) (lines []string) {
	for _, obj := range t.list(ctx, c) {
		state := "ready"
		if !isReady(&obj) {
			state = fmt.Sprintf("%+v %v %v", obj.Status.LastOperation, obj.Annotations, obj.DeletionTimestamp)
		}
		lines = append(lines, fmt.Sprint(c, " ", obj.Name, " ", specOf(&obj), " ", state))
	}
	return lines
}

func (t *tenant) secretFinalizers(ctx context.Context, c *cluster) []string {
	secret := &corev1.Secret{}
	t.Expect(client.IgnoreNotFound(c.Client.Get(ctx, client.ObjectKey{Namespace: t.namespace, Name: secretName}, secret))).To(Succeed())
	return secret.Finalizers
}

func (t *tenant) linesOf(object string, s spec) []string {
	return []string{
		s.name + ". " + s.address,
		fmt.Sprintf("%s%s. trellis/v1 seed=%s namespace=%s name=%s", markerPrefix, s.name, t.home.seedName, t.namespace, object),
	}
}

// published leaves out the markers' epochs.
func (t *tenant) published() (lines []string) {
	for _, rr := range t.transfer() {
		value, _, _ := strings.Cut(strings.TrimPrefix(rr.String(), rr.Header().String()), " epoch=")
		lines = append(lines, rr.Header().Name+" "+strings.Trim(value, `"`))
	}
	return lines
}

// transfer reads the whole zone, so that no leak can hide under a name that was not asked for.
func (t *tenant) transfer() (records []dns.RR) {
	for _, line := range t.world.bind.Dump(t.zone) {
		rr, err := dns.NewRR(line)
		t.Expect(err).NotTo(HaveOccurred())
		if rr.Header().Name != t.zone+"." {
			records = append(records, rr)
		}
	}
	return records
}
