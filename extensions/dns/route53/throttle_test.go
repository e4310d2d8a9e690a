package route53

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// onFakeTime runs a test against the fake, with a function that opens the backend of a Secret.
func onFakeTime(t *testing.T, test func(g Gomega, fake *dnstest.Route53, open func(map[string][]byte) *account)) {
	fake := dnstest.StartRoute53()
	defer fake.Close()
	synctest.Test(t, func(t *testing.T) {
		g, o := NewWithT(t), &options{qps: 5}
		settings := aws.Config{
			Region: defaultRegion, BaseEndpoint: &fake.URL, HTTPClient: dnstest.InMemory(fake.Server), Retryer: func() aws.Retryer { return newRetryer(nil) },
		}
		test(g, fake, func(secret map[string][]byte) *account {
			granted, err := o.rightsOf(t.Context(), backend.Config{Secret: secret}, settings)
			g.Expect(err).NotTo(HaveOccurred())
			return o.newAccount(granted, settings)
		})
	})
}

func creations(zone backend.Zone, count int) []backend.Change {
	changes := make([]backend.Change, count)
	for i := range changes {
		changes[i].Sets = []record.Set{{Name: fmt.Sprintf("r%d.%s", i, zone.Name), Type: record.A, Values: []string{"192.0.2.1"}}}
	}
	return changes
}

func TestTheLimitOnChangesIsWaitedOut(t *testing.T) {
	onFakeTime(t, func(g Gomega, fake *dnstest.Route53, open func(map[string][]byte) *account) {
		fake.Throttle()
		a, outcomes, start := open(fake.Secret()), make([]error, 20), time.Now()
		var zones sync.WaitGroup
		for i := range outcomes {
			zone := backend.Zone{Name: fmt.Sprintf("zone%d.test", i)}
			zone.ID = fake.AddZone(zone.Name)
			zones.Go(func() { outcomes[i] = a.Apply(context.Background(), zone, creations(zone, 500)) })
		}
		zones.Wait()
		g.Expect(outcomes).To(HaveEach(Succeed()))
		g.Expect(fake.Calls("refused")).To(BeNumerically("~", 25, 20))
		g.Expect(time.Since(start)).To(BeNumerically("<", 2*time.Minute), "the limit allows 10,000 changes in 85 seconds")
	})
}

func TestEndlessThrottlingIsReported(t *testing.T) {
	onFakeTime(t, func(g Gomega, fake *dnstest.Route53, open func(map[string][]byte) *account) {
		zone := backend.Zone{ID: fake.AddZone("example.test"), Name: "example.test"}
		fake.FailWith(slices.Repeat([]string{"Throttling"}, 100)...)
		err := open(fake.Secret()).Apply(context.Background(), zone, creations(zone, 1))
		g.Expect(err).To(SatisfyAll(MatchError(backend.ErrNotSent), WithTransform(actuator.Codes, ConsistOf(backend.Throttled))))
	})
}

func TestAProofRunsOutAndTakesNoOtherSecretWithIt(t *testing.T) {
	onFakeTime(t, func(g Gomega, fake *dnstest.Route53, open func(map[string][]byte) *account) {
		ctx, zone := context.Background(), backend.Zone{ID: fake.AddZone("example.test"), Name: "example.test"}
		withToken := func(token string) *account {
			return open(map[string][]byte{"roleARN": []byte(dnstest.RoleARN), "token": []byte(token)})
		}
		fake.AcceptToken("first", "second")
		first, second := withToken("first"), withToken("second")
		identity, err := first.Identity(ctx)
		g.Expect(err).NotTo(HaveOccurred())

		fake.AcceptToken("second")
		time.Sleep(sessionLifetime + time.Second)
		g.Expect(second.Identity(ctx)).To(Equal(identity))
		fake.FailWith("InternalFailure")
		_, err = first.Identity(ctx)
		g.Expect(actuator.Codes(err)).To(ConsistOf(backend.Unavailable), "no answer is no proof")
		_, err = first.Identity(ctx)
		g.Expect(actuator.Codes(err)).To(ConsistOf(backend.Unauthenticated))
		g.Expect(first.Apply(ctx, zone, creations(zone, 1))).To(Succeed(), "the first backend goes on serving the others")
	})
}
