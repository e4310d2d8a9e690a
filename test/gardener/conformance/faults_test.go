package conformance

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// grace is how long a controller that has caught up gets to put a fault right.
	grace       = 3 * time.Second
	racedShoots = 20
	sideBySide  = "side by side"
)

// scenario is one fault. play returns what became of it, in words.
type scenario struct {
	name string
	play func(context.Context, *trial) string
	// Gardener's outcome is expected too, to show that the fault is really made, and that the docs are true.
	expected map[library]types.GomegaMatcher
}

var scenarios = []scenario{
	{"A crash after the request is consumed", crashAfterConsuming, map[library]types.GomegaMatcher{
		gardener: Equal("the request is lost"), trellis: Equal("the request is carried out"),
	}},
	{"A create errs after making its record; the object is deleted", errAfterMaking, map[library]types.GomegaMatcher{
		gardener: Equal("the record leaks"), trellis: Equal("the record is deleted"),
	}},
	{"Migrate is requested during a restore", migrateDuringRestore, map[library]types.GomegaMatcher{
		gardener: HavePrefix("lost in "), trellis: HavePrefix("lost in 0 of"), // For Gardener it is a race.
	}},
	{"A restore keeps failing", keepFailingRestore, map[library]types.GomegaMatcher{
		gardener: HavePrefix("no backoff"), trellis: HavePrefix("backs off"),
	}},
	{"The actuator panics", panicInActuator, map[library]types.GomegaMatcher{
		gardener: Equal("Processing, with no lastError"), trellis: Equal("Error, with the panic in lastError"),
	}},
	{"An object is seen before its Cluster", objectBeforeCluster, map[library]types.GomegaMatcher{
		gardener: Equal("it is dropped"), trellis: Equal("it is reconciled once the Cluster is there"),
	}},
}

var _ = Describe("The same fault on both libraries:", func() {
	for _, fault := range scenarios {
		for _, lib := range []library{gardener, trellis} {
			It(fmt.Sprintf("%s (%s)", fault.name, lib), func(ctx context.Context) {
				outcome := fault.play(ctx, &trial{library: lib, specType: "fault-" + rand.String(8)})
				AddReportEntry(sideBySide+fault.name+string(lib), outcome, ReportEntryVisibilityNever)
				Expect(outcome).To(fault.expected[lib])
			})
		}
	}
})

var _ = ReportAfterSuite("the faults, side by side", func(report Report) {
	outcomes := map[string]string{}
	for _, spec := range report.SpecReports {
		for _, entry := range spec.ReportEntries {
			if key, found := strings.CutPrefix(entry.Name, sideBySide); found {
				outcomes[key] = entry.StringRepresentation()
			}
		}
	}
	if len(outcomes) == 0 {
		return
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\n\nFault\t%s\t%s\n", gardener, trellis)
	for _, fault := range scenarios {
		fmt.Fprintf(table, "%s\t%s\t%s\n", fault.name, outcomes[fault.name+string(gardener)], outcomes[fault.name+string(trellis)])
	}
	Expect(table.Flush()).To(Succeed())
})

// trial is one library's turn at a scenario.
type trial struct {
	library  library
	specType string
	// witness is a shoot that nothing goes wrong for.
	witness shoot
}

func (t *trial) flow(s shoot, address string) flow {
	return flowFor(recordKind, s, t.specType, address)
}

// start returns once the provider is at work. It knows the shoots that were made before.
func (t *trial) start(ctx context.Context, kubeconfig string) *gexec.Session {
	GinkgoHelper()
	t.witness = newShoot(ctx)
	provider := startProvider(t.library, t.specType, kubeconfig, "--controllers=dnsrecord")
	t.catchUp(ctx)
	return provider
}

// catchUp returns once the provider has seen all that has happened to DNSRecords.
func (t *trial) catchUp(ctx context.Context) {
	GinkgoHelper()
	catchUp(ctx, t.flow(t.witness, first))
}

// catchUp returns once a provider has seen all that has happened to the kind of a witness.
func catchUp(ctx context.Context, witness flow) {
	GinkgoHelper()
	deploy(ctx, witness)
	destroy(ctx, witness)
}

// comesTrue reports whether something happens without anyone asking again.
func (t *trial) comesTrue(ctx context.Context, happened func() bool) bool {
	GinkgoHelper()
	t.catchUp(ctx)
	return wait.PollUntilContextTimeout(ctx, interval, grace, true, func(context.Context) (bool, error) { return happened(), nil }) == nil
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
