package cloudflare

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// onFakeTime runs a test against the fake, with a function that publishes a record in a zone.
func onFakeTime(t *testing.T, test func(g Gomega, fake *dnstest.Cloudflare, publish func(name string) error)) {
	fake := dnstest.StartCloudflare()
	defer fake.Close()
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		opened, err := open(fake.URL, backend.Config{Secret: fake.Secret()})
		g.Expect(err).NotTo(HaveOccurred())
		opened.(*account).api.http = dnstest.InMemory(fake.Server)
		u := updater.New(opened)
		test(g, fake, func(name string) error {
			ctx := context.Background()
			zone, err := u.FindZone(ctx, backend.ZoneQuery{Name: name})
			if err == nil {
				_, err = u.Ensure(ctx, zone, updater.Request{
					Slot: backend.Slot{Name: name, Type: record.A, MarkerName: record.MarkerName(name, record.A)},
					Sets: []record.Set{{Name: name, Type: record.A, TTL: 120, Values: []string{"192.0.2.1"}}}, Claim: updater.Claim{Holder: record.Holder{Name: name}},
				})
			}
			return err
		})
	})
}

func TestABacklogKeepsToTheLimit(t *testing.T) {
	onFakeTime(t, func(g Gomega, fake *dnstest.Cloudflare, publish func(string) error) {
		const records, zones = 700, 5
		for i := range zones {
			fake.AddZone(fmt.Sprintf("zone%d.test", i))
		}
		start := time.Now()
		outcomes := make([]error, records)
		var workers sync.WaitGroup
		for i := range records {
			workers.Go(func() {
				for outcomes[i] = batch.ErrBusy; errors.Is(outcomes[i], batch.ErrBusy); time.Sleep(2 * time.Second) {
					outcomes[i] = publish(fmt.Sprintf("r%d.zone%d.test", i, i%zones))
				}
			})
		}
		workers.Wait()
		g.Expect(fake.LockedOut()).To(BeFalse())
		g.Expect(outcomes).To(HaveEach(Succeed()))
		g.Expect(fake.Writes()).To(Equal(2 * records))
		g.Expect(time.Since(start)).To(BeNumerically("<", 3*window), "2,800 requests fit into three windows")
	})
}

func TestAShortPauseIsWaitedOut(t *testing.T) {
	onFakeTime(t, func(g Gomega, fake *dnstest.Cloudflare, publish func(string) error) {
		fake.AddZone("example.test")
		start := time.Now()
		fake.FailOnce(dnstest.CloudflareFailure{Match: "192.0.2.1", Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "7"}})
		g.Expect(publish("a.example.test")).To(Succeed())
		g.Expect(time.Since(start)).To(Equal(7 * time.Second))
		g.Expect(fake.Get("a.example.test", "A").Values).To(HaveLen(1))
	})
}

func TestNothingIsSentInALongPause(t *testing.T) {
	for name, header := range map[string]map[string]string{
		"seconds":   {"Retry-After": "300"},
		"date":      {"Retry-After": "Sat, 01 Jan 2000 00:05:00 GMT"}, // Fake time begins at that midnight.
		"Ratelimit": {"Ratelimit": `"default";r=0;t=300`},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(g Gomega, fake *dnstest.Cloudflare, publish func(string) error) {
				fake.AddZone("example.test")
				fake.FailOnce(dnstest.CloudflareFailure{Status: http.StatusTooManyRequests, Header: header})
				g.Expect(actuator.Codes(publish("a.example.test"))).To(ConsistOf(backend.Throttled))
				time.Sleep(4 * time.Minute)
				result := actuator.ResultOf(publish("b.example.test"))
				g.Expect(result).To(SatisfyAll(HaveField("Codes", ConsistOf(backend.Throttled)), HaveField("Delay", time.Minute)))
				g.Expect(fake.Requests()).To(HaveLen(1))
				time.Sleep(result.Delay)
				g.Expect(publish("b.example.test")).To(Succeed())
			})
		})
	}
}
