package soak_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const keptBackups = 3

// backup is a file, and what the user had written when it was taken.
type backup struct {
	file  []byte
	specs map[string]spec
}

func (t *tenant) takeBackup(ctx context.Context) (file []byte, err error) {
	taken, err := migration.TakeBackup(ctx, t.namespace, migration.Cluster{Name: t.home.name, Config: t.home.Config()}, migration.Options{})
	if err != nil {
		return nil, err
	}
	t.note("backup", taken.Contents(), "in", t.home)
	var buffer bytes.Buffer
	_, err = taken.WriteTo(&buffer)
	return buffer.Bytes(), err
}

func (t *tenant) backUp(ctx context.Context) {
	file, err := t.takeBackup(ctx)
	t.Expect(err).NotTo(HaveOccurred())
	t.backups = append(t.backups[max(0, len(t.backups)+1-keptBackups):], backup{file, maps.Clone(t.wanted)})
}

// restore brings back what the home lacks, as it was when the backup was taken.
func (t *tenant) restore(ctx context.Context, b backup) {
	t.note("restore", b.specs, "in", t.home)
	t.persist(ctx, func(ctx context.Context, reach reach) (*migration.Plan, error) {
		read, err := migration.ReadBackup(bytes.NewReader(b.file), "backup")
		if err != nil {
			return nil, err
		}
		return migration.PlanRestore(ctx, read, reach(t.home), migration.Options{})
	})
	t.gain(ctx, b.specs)
}

func (t *tenant) persist(ctx context.Context, plan planner) {
	t.Eventually(func() error { return t.attempt(ctx, plan, t.oneIn(2), func() {}) }).WithContext(ctx).Should(Succeed())
}

func (t *tenant) gain(ctx context.Context, specs map[string]spec) {
	for name, brought := range specs {
		if _, kept := t.wanted[name]; !kept {
			t.wanted[name] = brought
		}
	}
	t.expectIntact(ctx)
}

// moveInto often has a move under way when the outage strikes.
func (t *tenant) moveInto(ctx context.Context, o *outage) {
	defer t.note("outage", o.victim, o.fate)
	switch {
	case t.oneIn(3) && t.home == o.victim:
		t.edit(ctx, t.home, t.anyObject())
		return
	case t.home == o.victim || t.oneIn(2):
		t.begin(pick(t.dice, t.others()))
	default:
		t.begin(o.victim)
	}
	if t.attempt(o.noticed, t.planTrip, false, func() { o.tick(); t.meddle(ctx) }) == nil {
		t.arrive(ctx)
	}
}

// recover follows the runbook that fits, or waits for the cluster to return. Then life goes on.
func (t *tenant) recover(ctx context.Context) {
	switch hit := t.home.down || t.trip != nil && t.trip.to.down; {
	case !hit && t.trip != nil:
		t.finish(ctx)
	case !hit:
	case t.oneIn(6):
		t.note("wait for its return")
		return
	case t.trip != nil:
		t.salvage(ctx)
	default:
		t.replaceHome(ctx)
	}
	for range calmSteps / 2 {
		t.step(ctx)
	}
}

// replaceHome restores any backup elsewhere, or applies the manifests to the lost cluster's twin.
func (t *tenant) replaceHome(ctx context.Context) {
	others := t.others()
	twin := slices.IndexFunc(others, func(c *cluster) bool { return c.seedName == t.home.seedName })
	if t.former = t.home; twin < 0 || t.oneIn(2) {
		t.note("lost home")
		t.home, t.wanted, t.clearable = pick(t.dice, others), map[string]spec{}, true
		t.restore(ctx, pick(t.dice, t.backups))
		return
	}
	t.home, t.backups = others[twin], nil
	t.note("rebuild", "in", t.home)
	t.deleteNamespace(ctx, t.home, func() {})
	t.furnish(ctx, t.home)
	for name := range t.wanted {
		t.apply(ctx, name)
	}
	t.backUp(ctx)
}

// salvage ends a move in the one of its clusters that is left: a backup and a restore there, then an older backup for the rest.
func (t *tenant) salvage(ctx context.Context) {
	before := maps.Clone(t.wanted)
	if t.home.down {
		t.note("lost source")
		t.former, t.home = t.home, t.trip.to
		for _, obj := range t.list(ctx, t.home) {
			if operation.Requested(&obj) == operation.WaitForState && obj.Status.State == nil {
				t.delete(ctx, t.home, obj.Name)
			}
		}
	} else {
		t.note("lost target")
		t.former = t.trip.to
	}
	// What was written only to the lost cluster is lost with it.
	t.wanted = t.specsIn(ctx, t.home)
	complete := len(t.wanted) == len(before)
	if t.home == t.trip.to && !complete { // The source has stopped, and will not clean up after what did not arrive.
		for name := range before {
			_, arrived := t.wanted[name]
			t.strays[name] = t.strays[name] || !arrived
		}
	}
	t.trip = nil
	file, err := t.takeBackup(ctx)
	if err == nil {
		t.restore(ctx, backup{file: file})
	} else {
		t.Expect(err).To(MatchError(Or(ContainSubstring("has no extension object"), ContainSubstring("there is no namespace"))))
	}
	if err != nil || !complete {
		t.restore(ctx, pick(t.dice, t.backups))
	}
}

// tidyUp comes after the return of the lost cluster.
func (t *tenant) tidyUp(ctx context.Context) {
	t.note("return")
	if t.trip != nil {
		t.finish(ctx)
	}
	if t.former != nil {
		for _, obj := range t.list(ctx, t.former) { // Someone has not heard that it is a former holder.
			t.note("former holder", obj.Name, specOf(&obj), operation.Requested(&obj))
			if t.oneIn(2) {
				t.patch(ctx, t.former, obj.Name, fmt.Sprintf(`"values":[%q]`, t.address()))
			}
		}
		t.churn(ctx)
		t.clearFormer(ctx)
	}
	t.former, t.clearable = nil, false
	t.expectConverged(ctx)
}

func (t *tenant) clearFormer(ctx context.Context) {
	if !t.clearable || t.oneIn(2) {
		t.note("delete the former holder", "in", t.former)
		t.deleteNamespace(ctx, t.former, func() { t.expectAnswers(ctx) })
		return
	}
	theirs := t.specsIn(ctx, t.former)
	t.note("migrate from the former holder", theirs, "in", t.former)
	t.persist(ctx, func(ctx context.Context, reach reach) (*migration.Plan, error) {
		return migration.PlanMove(ctx, t.namespace, reach(t.former), reach(t.home), migration.Options{})
	})
	for name := range theirs { // Its objects go without Delete, and may have had other DNS names.
		t.strays[name] = true
	}
	t.gain(ctx, theirs)
}

// deleteNamespace also does the work of Kubernetes' namespace controller, which a sandbox lacks.
func (t *tenant) deleteNamespace(ctx context.Context, c *cluster, meanwhile func()) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}}
	err := c.Client.Delete(ctx, namespace)
	if t.Expect(client.IgnoreNotFound(err)).To(Succeed()); err != nil {
		return
	}
	t.Expect(c.Client.DeleteAllOf(ctx, &record{}, client.InNamespace(t.namespace))).To(Succeed())
	t.Expect(c.Client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(t.namespace))).To(Succeed())
	t.Eventually(func() []string {
		defer meanwhile()
		return append(t.describe(ctx, c), t.secretFinalizers(ctx, c)...)
	}).WithContext(ctx).Should(BeEmpty())
	t.Expect(c.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)).To(Succeed())
	namespace.Spec.Finalizers = nil
	t.Expect(c.Client.SubResource("finalize").Update(ctx, namespace)).To(Succeed())
}
