package actuatortest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Both run on synctest's clock, on which a call that hangs costs no time.

func TestGuaranteesThroughEveryFaultOfTheSweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, c, logged := NewWithT(t), newCloud(), &spy{TB: t}
		// Each of its calls changes status, so that resyncs and health checks have writes to disturb.
		suite := c.suite(func() actuator.Funcs[record] {
			funcs, reconcile := c.sound(), c.sound().ReconcileFunc
			funcs.ReconcileFunc = func(ctx context.Context, log logr.Logger, obj record, shoot *cluster.Cluster) error {
				return errors.Join(reconcile(ctx, log, obj, shoot), actuator.SetProviderStatus(obj, cloudState{c.newID()}))
			}
			funcs.HealthTypes, funcs.CheckHealthFunc = fitness(func() string { return "well" })
			return funcs
		})
		var auditors []*auditor
		suite.witness = func() witness[record] {
			auditors = append(auditors, &auditor{cloud: c})
			if len(auditors)%4 == 0 {
				auditors[len(auditors)-1].duringCall = func(h *Harness[record]) { g.Expect(meddle(h)).To(Succeed()) }
			}
			return auditors[len(auditors)-1]
		}
		suite.Object.Annotations = map[string]string{neighbourKey: "first"}
		suite.Options.Controller.Timeout = time.Second
		Sweep(logged, suite)
		for _, a := range auditors {
			g.Expect(a.findings).To(BeEmpty())
		}
		g.Expect(len(auditors)).To(BeNumerically(">", 250), logged.logged)
	})
}

func TestGuaranteesThroughRandomHistories(t *testing.T) {
	seed, checks := "1", "25"
	if os.Getenv("TRELLIS_SOAK") != "" {
		seed, checks = fmt.Sprint(1+rand.Uint32()), "2000"
	}
	g := NewWithT(t)
	for name, value := range map[string]string{"rapid.seed": seed, "rapid.checks": checks, "rapid.nofailfile": "true"} {
		g.Expect(setUnlessGiven(name, value)).To(Succeed())
	}
	t.Logf("To repeat these histories: -rapid.seed=%s -rapid.checks=%s", flag.Lookup("rapid.seed").Value, flag.Lookup("rapid.checks").Value)
	newCluster, err := connect[record](Options{})
	g.Expect(err).NotTo(HaveOccurred())
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := newModel(t, newCluster())
			defer m.close()
			t.Repeat(m.actions())
			m.checkEnd(t)
		})
	})
}

func setUnlessGiven(name, value string) error {
	given := false
	if flag.Visit(func(f *flag.Flag) { given = given || f.Name == name }); given {
		return nil
	}
	return flag.Set(name, value)
}

const fit = "Fit"

func fitness(message func() string) ([]gardencorev1beta1.ConditionType, func(context.Context, logr.Logger, record, *cluster.Cluster) ([]actuator.Health, error)) {
	return []gardencorev1beta1.ConditionType{fit}, func(context.Context, logr.Logger, record, *cluster.Cluster) ([]actuator.Health, error) {
		return []actuator.Health{{Type: fit, Status: gardencorev1beta1.ConditionTrue, Message: message()}}, nil
	}
}
