package dns_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"github.com/spf13/pflag"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/cloudflare"
	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

type dnsRecord = extensionsv1alpha1.DNSRecord

const (
	misconfigured   = gardencorev1beta1.ErrorConfigurationProblem
	unauthenticated = gardencorev1beta1.ErrorInfraUnauthenticated
	unauthorized    = gardencorev1beta1.ErrorInfraUnauthorized
	throttled       = gardencorev1beta1.ErrorInfraRateLimitsExceeded
	unavailable     = gardencorev1beta1.ErrorRetryableInfraDependencies
)

// TestMain sees to it that no test, whatever it forgets to set, lets the AWS SDK ask the machine for credentials.
func TestMain(m *testing.M) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestDNS(t *testing.T) {
	EnforceDefaultTimeoutsWhenUsingContexts()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
		_ = flag.Set("rapid.checks", "25")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	specs.Run(t, "dns")
}

// The real servers are shared by the specs, each with zones of its own.
var (
	sharedBIND = shared(func() *dnstest.NameServer {
		return dnstest.StartBIND(testenv.RequireProgram("named", "apt-get install bind9"))
	})
	sharedKnot = shared(func() *dnstest.NameServer {
		return dnstest.StartKnot(testenv.RequireProgram("knotd", "apt-get install knot"))
	})
	sharedPowerDNS = shared(func() *dnstest.NameServer {
		const hint = "apt-get install pdns-server pdns-backend-sqlite3 sqlite3"
		return dnstest.StartPowerDNS(testenv.RequireProgram("pdns_server", hint), testenv.RequireProgram("sqlite3", hint))
	})
)

func shared(start func() *dnstest.NameServer) func() *dnstest.NameServer {
	var server *dnstest.NameServer
	need := specs.Once(func(context.Context) {
		server = start()
		specs.Cleanup(func() { Expect(server.Close()).To(Succeed()) })
	})
	return func() *dnstest.NameServer {
		need()
		return server
	}
}

// world is a DNS service with one fresh zone, and the provider that speaks to it.
type world struct {
	dnstest.Service
	provider     dns.Provider
	zone, zoneID string
}

var zoneCount atomic.Int64

func newWorld(service dnstest.Service, provider dns.Provider, flags ...string) *world {
	if addFlags := backend.SpecOf(provider).AddFlags; addFlags != nil {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		addFlags(set)
		Expect(set.Parse(flags)).To(Succeed())
	}
	w := &world{Service: service, provider: provider}
	w.zone, w.zoneID = w.newZone()
	return w
}

func (w *world) newZone() (name, id string) {
	name = fmt.Sprintf("example%d.test", zoneCount.Add(1))
	return name, w.AddZone(name)
}

// name returns the full form of a name that is relative to the zone.
func (w *world) name(relative string) string {
	if relative == "@" {
		return w.zone
	}
	return relative + "." + w.zone
}

func (w *world) values(relative, recordType string) []string {
	return w.Get(w.name(relative), recordType).Values
}

// record returns a DNSRecord that is named after its relative name.
func (w *world) record(relative, recordType string, values ...string) *dnsRecord {
	obj := &dnsRecord{Spec: extensionsv1alpha1.DNSRecordSpec{
		Name: w.name(relative), RecordType: extensionsv1alpha1.DNSRecordType(recordType), Values: values,
	}}
	obj.Namespace, obj.Name, obj.Spec.Type, obj.Spec.SecretRef.Name = "team", relative, w.provider.Type(), "dns"
	return obj
}

func onEmbedded() *world {
	server := dnstest.StartEmbedded()
	DeferCleanup(server.Close)
	return newWorld(server, rfc2136.Provider())
}

func onBIND() *world           { return onShared(sharedBIND(), false) }
func onSignedBIND() *world     { return onShared(sharedBIND(), true) }
func onKnot() *world           { return onShared(sharedKnot(), false) }
func onSignedKnot() *world     { return onShared(sharedKnot(), true) }
func onPowerDNS() *world       { return onShared(sharedPowerDNS(), false) }
func onSignedPowerDNS() *world { return onShared(sharedPowerDNS(), true) }

func onShared(server *dnstest.NameServer, signed bool) *world {
	DeferCleanup(server.Reset)
	server.Options.Signed = signed
	return newWorld(server, rfc2136.Provider())
}

func onRoute53() *world { return onRoute53With("--route53-qps=-1") }

func onRoute53With(flags ...string) *world {
	fake := dnstest.StartRoute53()
	DeferCleanup(fake.Close)
	for name, value := range dnstest.AWSEnv(fake.URL) {
		GinkgoT().Setenv(name, value)
	}
	return newWorld(fake, route53.Provider(), flags...)
}

func onCloudflare() *world {
	fake := dnstest.StartCloudflare()
	DeferCleanup(fake.Close)
	return newWorld(fake, cloudflare.Provider(), "--cloudflare-api-url="+fake.URL)
}

// These are the rows of the suites that several backends share.
var (
	realServers = []TableEntry{
		Entry("BIND", onBIND), Entry("signed BIND", onSignedBIND), Entry("Knot", onKnot), Entry("signed Knot", onSignedKnot),
		Entry("PowerDNS", onPowerDNS), Entry("signed PowerDNS", onSignedPowerDNS),
	}
	nameServers = append([]TableEntry{Entry("the embedded server", onEmbedded)}, realServers...)
	services    = append([]TableEntry{Entry("Route 53", onRoute53), Entry("Cloudflare", onCloudflare)}, nameServers...)
)

// failWith matches an error that has exactly this code, and all the phrases.
func failWith(code gardencorev1beta1.ErrorCode, phrases ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveOccurred()}
	for _, phrase := range phrases {
		matchers = append(matchers, MatchError(ContainSubstring(phrase)))
	}
	return SatisfyAll(append(matchers, WithTransform(actuator.Codes, ConsistOf(code)))...)
}

// atOnce calls do for all objects, from as many workers as the extension has, and returns the outcomes in order.
func atOnce(ctx context.Context, objects []*dnsRecord, do func(context.Context, *dnsRecord) error) []error {
	outcomes := make([]error, len(objects))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range 256 {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(objects)); i = next.Add(1) - 1 {
				outcomes[i] = do(ctx, objects[i])
			}
		})
	}
	workers.Wait()
	return outcomes
}

func (w *world) records(count int) []*dnsRecord {
	objects := make([]*dnsRecord, count)
	for i := range objects {
		objects[i] = w.record(fmt.Sprintf("r%d", i), "A", "192.0.2.1")
	}
	return objects
}
