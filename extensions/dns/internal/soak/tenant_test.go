package soak_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// A tenant has between fewest and slots records, unless a restore brings back more.
	fewest, slots = 2, 6
	secretName    = "credentials"
	historyLength = 50
)

type record = extensionsv1alpha1.DNSRecord

// spec is what a user writes. No address is written twice, so that a lost edit shows.
type spec struct{ name, address string }

func specOf(obj *record) spec { return spec{obj.Spec.Name, obj.Spec.Values[0]} }

// tenant is a namespace with a zone, a user and an operator. The user never waits for one change before the next.
type tenant struct {
	Gomega
	world           *world
	namespace, zone string
	dice            *rand.Rand
	serial          int
	history         []string
	tally           map[string]int

	home *cluster
	// wanted is what the user last wrote, by object.
	wanted map[string]spec
	// strays are the objects of which the docs or an error say that what they made may have to be removed by hand.
	strays  map[string]bool
	backups []backup
	// trip is the unfinished move, if any.
	trip *trip
	// former has been given up for dead. clearable says that a move from there may clear it out.
	former    *cluster
	clearable bool
}

func newTenant(ctx context.Context, w *world, index int) *tenant {
	t := &tenant{
		world: w, namespace: fmt.Sprint("team-", index), zone: fmt.Sprintf("team-%d.test", index), dice: w.random(index),
		home: w.clusters[index%len(w.clusters)], wanted: map[string]spec{}, strays: map[string]bool{}, tally: map[string]int{},
	}
	t.Gomega = NewGomega(func(message string, skip ...int) {
		Fail(fmt.Sprintf("%s\n\nSeed %d. What last happened to %s:\n%s", message, w.seed, t.namespace, strings.Join(t.history, "\n")), append(skip, 0)[0]+1)
	})
	w.bind.AddZone(t.zone)
	t.furnish(ctx, t.home)
	for range fewest + 1 {
		t.create(ctx)
	}
	t.backUp(ctx)
	return t
}

func (t *tenant) note(event string, details ...any) {
	t.tally[event]++
	line := fmt.Sprintf("%s %s: %s", time.Now().Format("15:04:05.000"), event, strings.TrimSpace(fmt.Sprintln(details...)))
	t.history = append(t.history[max(0, len(t.history)+1-historyLength):], line)
}

func (t *tenant) oneIn(n int) bool { return t.dice.IntN(n) == 0 }

func (t *tenant) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}

func (t *tenant) anyObject() string { return pick(t.dice, slices.Sorted(maps.Keys(t.wanted))) }

func (t *tenant) furnish(ctx context.Context, c *cluster) {
	t.Expect(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}})).To(Succeed())
	t.Expect(c.Client.Create(ctx, &corev1.Secret{ObjectMeta: t.meta(secretName), Data: t.world.bind.DirectSecret()})).To(Succeed())
}

func (t *tenant) churn(ctx context.Context) {
	for range calmSteps {
		passes(ctx, stepInterval)
		t.step(ctx)
		t.expectAnswers(ctx)
	}
}

func (t *tenant) step(ctx context.Context) {
	switch roll := t.dice.IntN(100); {
	case roll < 10:
		t.move(ctx)
	case roll < 20:
		t.backUp(ctx)
	case t.dice.IntN(slots) >= len(t.wanted):
		t.create(ctx)
	case roll < 60:
		t.edit(ctx, t.home, t.anyObject())
	case roll < 75 || len(t.wanted) <= fewest:
		name := t.anyObject()
		t.note("request", name)
		t.Expect(operation.Request(ctx, t.home.Client, &record{ObjectMeta: t.meta(name)}, operation.Reconcile)).To(Succeed())
	default:
		t.delete(ctx, t.home, t.anyObject())
	}
}

func (t *tenant) address() string {
	t.serial++
	return fmt.Sprintf("2001:db8::%x:%x", 1+t.serial>>16, t.serial&0xffff)
}

// dnsName goes back to earlier names only while the object has one copy, since another might still claim them.
func (t *tenant) dnsName(object string) string {
	suffix := t.dice.IntN(3)
	if t.trip != nil || t.former != nil {
		t.serial++
		suffix = 3 + t.serial
	}
	return fmt.Sprintf("%s-%d.%s", object, suffix, t.zone)
}

// create never reuses a name, so that whatever is kept for each object would add up.
func (t *tenant) create(ctx context.Context) {
	t.serial++
	name := fmt.Sprintf("r%dx", t.serial)
	t.wanted[name] = spec{t.dnsName(name), t.address()}
	t.note("create", name, t.wanted[name], "in", t.home)
	t.apply(ctx, name)
}

func (t *tenant) apply(ctx context.Context, name string) {
	obj := &record{ObjectMeta: t.meta(name)}
	obj.Spec.Type, obj.Spec.SecretRef.Name, obj.Spec.RecordType = "rfc2136", secretName, extensionsv1alpha1.DNSRecordTypeAAAA
	obj.Spec.Name, obj.Spec.Values = t.wanted[name].name, []string{t.wanted[name].address}
	t.Expect(t.home.Client.Create(ctx, obj)).To(Succeed())
}

// edit changes one field, if the cluster has the object.
func (t *tenant) edit(ctx context.Context, c *cluster, name string) {
	event, next := "edit", t.wanted[name]
	var change string
	if t.oneIn(3) {
		event, next.name = "rename", t.dnsName(name)
		change = fmt.Sprintf(`"name":%q`, next.name)
	} else {
		next.address = t.address()
		change = fmt.Sprintf(`"values":[%q]`, next.address)
	}
	if t.patch(ctx, c, name, change) {
		t.wanted[name] = next
		t.note(event, name, change, "in", c)
	}
}

func (t *tenant) patch(ctx context.Context, c *cluster, name, fields string) (found bool) {
	err := c.Client.Patch(ctx, &record{ObjectMeta: t.meta(name)}, client.RawPatch(types.MergePatchType, []byte(`{"spec":{`+fields+`}}`)))
	t.Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

func (t *tenant) delete(ctx context.Context, c *cluster, name string) (found bool) {
	err := c.Client.Delete(ctx, &record{ObjectMeta: t.meta(name)})
	if apierrors.IsNotFound(err) {
		return false
	}
	t.Expect(err).NotTo(HaveOccurred())
	t.note("delete", name, "in", c)
	delete(t.wanted, name)
	return true
}

func (t *tenant) list(ctx context.Context, c *cluster) []record {
	list := &extensionsv1alpha1.DNSRecordList{}
	t.Expect(c.Client.List(ctx, list, client.InNamespace(t.namespace))).To(Succeed())
	return list.Items
}

// specsIn leaves out what is being deleted.
func (t *tenant) specsIn(ctx context.Context, c *cluster) map[string]spec {
	found := map[string]spec{}
	for _, obj := range t.list(ctx, c) {
		if obj.DeletionTimestamp == nil {
			found[obj.Name] = specOf(&obj)
		}
	}
	return found
}
