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
	"github.com/miekg/dns"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	slots      = 8
	secretName = "credentials"
)

type record = extensionsv1alpha1.DNSRecord

// tenant is a namespace with a zone of its own. It never waits for one change before it makes the next.
type tenant struct {
	namespace, zone string
	seeds           []*testenv.Seed
	bind            *dnstest.NameServer
	dice            *rand.Rand

	home   int
	wanted map[string]*record
	made   int
	steps  map[string]int
}

func newTenant(ctx context.Context, index int, seeds []*testenv.Seed, bind *dnstest.NameServer) *tenant {
	t := &tenant{seeds: seeds, bind: bind, dice: random(index), home: index % 2, wanted: map[string]*record{}, steps: map[string]int{}}
	t.namespace = seeds[t.home].Namespace(ctx)
	t.zone = t.namespace + ".test"
	bind.AddZone(t.zone)
	Expect(t.client().Create(ctx, &corev1.Secret{ObjectMeta: t.meta(secretName), Data: bind.DirectSecret()})).To(Succeed())
	return t
}

func (t *tenant) client() client.Client { return t.seeds[t.home].Client }

func (t *tenant) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}

func (t *tenant) step(ctx context.Context) {
	names := slices.Sorted(maps.Keys(t.wanted))
	slot, roll := t.dice.IntN(slots), t.dice.IntN(100)
	if slot >= len(names) {
		t.create(ctx)
		return
	}
	switch obj := t.wanted[names[slot]]; {
	case roll < 40:
		t.edit(ctx, obj, "edits", func() { obj.Spec.Values = t.address() })
	case roll < 55:
		t.edit(ctx, obj, "renames", func() { obj.Spec.Name = t.dnsName(obj.Name) })
	case roll < 75:
		t.steps["requests"]++
		Expect(operation.Request(ctx, t.client(), obj, operation.Reconcile)).To(Succeed())
	case roll < 93:
		t.delete(ctx, obj)
	default:
		t.move(ctx)
	}
}

func (t *tenant) address() []string { return []string{fmt.Sprint("192.0.2.", t.dice.IntN(256))} }

func (t *tenant) dnsName(object string) string {
	return fmt.Sprintf("%s-%d.%s", object, t.dice.IntN(3), t.zone)
}

// create never reuses a name, so that whatever is kept for each object would add up.
func (t *tenant) create(ctx context.Context) {
	t.steps["creates"]++
	t.made++
	obj := &record{ObjectMeta: t.meta(fmt.Sprint("r", t.made))}
	obj.Spec.Type, obj.Spec.SecretRef.Name = "rfc2136", secretName
	obj.Spec.Name, obj.Spec.RecordType, obj.Spec.Values = t.dnsName(obj.Name), extensionsv1alpha1.DNSRecordTypeA, t.address()
	Expect(t.client().Create(ctx, obj)).To(Succeed())
	t.wanted[obj.Name] = obj
}

func (t *tenant) edit(ctx context.Context, obj *record, step string, change func()) {
	t.steps[step]++
	patch := client.MergeFrom(obj.DeepCopy())
	change()
	Expect(t.client().Patch(ctx, obj.DeepCopy(), patch)).To(Succeed())
}

func (t *tenant) delete(ctx context.Context, obj *record) {
	t.steps["deletes"]++
	Expect(t.client().Delete(ctx, obj)).To(Succeed())
	delete(t.wanted, obj.Name)
}

// move starts a move, cuts it short at a random moment, and then finishes or aborts it.
func (t *tenant) move(ctx context.Context) {
	end := func(index int) migration.Cluster {
		return migration.Cluster{Config: t.seeds[index].Config(), SeedName: seedName(index)}
	}
	from, to := end(t.home), end(1-t.home)
	run := func(ctx context.Context, plan func(context.Context, string, migration.Cluster, migration.Cluster, migration.Options) (*migration.Plan, error)) error {
		p, err := plan(ctx, t.namespace, from, to, migration.Options{})
		if err != nil {
			return err
		}
		return p.Run(ctx)
	}
	brief, cancel := context.WithTimeout(ctx, time.Duration(t.dice.IntN(1500))*time.Millisecond)
	defer cancel()
	_ = run(brief, migration.PlanMove)

	step, plan := "aborts", migration.PlanAbort
	if t.dice.IntN(3) > 0 || !t.hasBegunToMove(ctx) {
		step, plan, t.home = "moves", migration.PlanMove, 1-t.home
	}
	t.steps[step]++
	Eventually(func() error { return run(ctx, plan) }).Should(Succeed())
	for name, obj := range t.wanted { // The objects on the other seed are new ones.
		t.wanted[name] = &record{ObjectMeta: t.meta(name), Spec: obj.Spec}
	}
}

func (t *tenant) hasBegunToMove(ctx context.Context) bool {
	namespace := &corev1.Namespace{}
	Expect(t.client().Get(ctx, client.ObjectKey{Name: t.namespace}, namespace)).To(Succeed())
	return metav1.HasAnnotation(namespace.ObjectMeta, operation.AnnotationMovedTo)
}

func (t *tenant) expectConverged(ctx context.Context) {
	var objects, published []string
	for name, obj := range t.wanted {
		objects = append(objects, fmt.Sprintf("%s %s %s %v ready", seedName(t.home), name, obj.Spec.Name, obj.Spec.Values))
		published = append(published, obj.Spec.Name+". "+obj.Spec.Values[0],
			fmt.Sprintf("_trellis-a.%s. trellis/v1 seed=%s namespace=%s name=%s", obj.Spec.Name, seedName(t.home), t.namespace, name))
	}
	Eventually(t.objects).WithContext(ctx).Should(ConsistOf(objects))
	Expect(t.published()).To(ConsistOf(published))
}

func (t *tenant) expectCleanEnd(ctx context.Context) {
	for _, obj := range t.wanted {
		t.delete(ctx, obj)
	}
	t.expectConverged(ctx)
	for _, seed := range t.seeds {
		Eventually(func() ([]string, error) {
			secret := &corev1.Secret{}
			err := seed.Client.Get(ctx, client.ObjectKey{Namespace: t.namespace, Name: secretName}, secret)
			return secret.Finalizers, client.IgnoreNotFound(err)
		}).Should(BeEmpty())
	}
}

// objects describes the tenant's DNSRecords on both seeds.
func (t *tenant) objects(ctx context.Context) []string {
	var lines []string
	for index, seed := range t.seeds {
		list := &extensionsv1alpha1.DNSRecordList{}
		Expect(seed.Client.List(ctx, list, client.InNamespace(t.namespace))).To(Succeed())
		for _, obj := range list.Items {
			state := "ready"
			ready := actuator.Condition(&obj, actuator.ConditionReady)
			if ready == nil || ready.Status != "True" || obj.Status.ObservedGeneration != obj.Generation || operation.Requested(&obj) != operation.None {
				state = fmt.Sprintf("%+v %v", obj.Status.LastOperation, obj.Annotations)
			}
			lines = append(lines, fmt.Sprintf("%s %s %s %v %s", seedName(index), obj.Name, obj.Spec.Name, obj.Spec.Values, state))
		}
	}
	return lines
}

// published transfers the whole zone, so that no leak can hide under a name that was not asked for.
func (t *tenant) published() []string {
	envelopes, err := new(dns.Transfer).In(new(dns.Msg).SetAxfr(t.zone+"."), string(t.bind.DirectSecret()["server"]))
	Expect(err).NotTo(HaveOccurred())
	var lines []string
	for envelope := range envelopes {
		Expect(envelope.Error).NotTo(HaveOccurred())
		for _, rr := range envelope.RR {
			if header := rr.Header(); header.Name != t.zone+"." {
				value, _, _ := strings.Cut(strings.TrimPrefix(rr.String(), header.String()), " epoch=")
				lines = append(lines, header.Name+" "+strings.Trim(value, `"`))
			}
		}
	}
	return lines
}
