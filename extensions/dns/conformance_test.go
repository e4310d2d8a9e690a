package dns_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

// suite describes the actuator on this world's service, with a change of spec that moves the record.
func (w *world) suite(to *dnsRecord) actuatortest.Suite[*dnsRecord] {
	return actuatortest.Suite[*dnsRecord]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[*dnsRecord] {
			return dns.NewActuator(true, false, w.provider)
		},
		Object:    w.record("a", "A", "192.0.2.1"),
		Change:    func(obj *dnsRecord) { obj.Spec = to.Spec },
		Neighbour: func(obj *dnsRecord) { obj.Spec.Name = w.name("n") },
		Observe:   w.observe,
		Options:   actuatortest.Options{Objects: []client.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "dns"}, Data: w.Secret()}}},
	}
}

// observe counts markers, because their text names the seed.
func (w *world) observe(context.Context, client.Client) (actuatortest.World, error) {
	found := actuatortest.World{}
	for _, slot := range [][2]string{{"a", "A"}, {"a", "CNAME"}, {"b", "A"}, {"n", "A"}} {
		name, recordType := slot[0], slot[1]
		if values := w.values(name, recordType); len(values) > 0 {
			found[recordType+" "+name] = fmt.Sprint(values)
		}
		if markers := w.values("_trellis-"+strings.ToLower(recordType)+"."+name, "TXT"); len(markers) > 0 {
			found["markers of "+recordType+" "+name] = fmt.Sprint(len(markers))
		}
	}
	return found, nil
}

var _ = DescribeTable("The actuator conforms on", func(start func() *world) {
	w := start()
	actuatortest.Conformance(GinkgoT(), w.suite(w.record("a", "CNAME", "t.other.test")))
}, services)

var _ = It("The harness stores the first place, as the extension does", func(ctx SpecContext) {
	w := onEmbedded()
	suite := w.suite(nil)
	h := actuatortest.New(GinkgoT(), suite.NewActuator(ctx, nil), suite.Options).Apply(suite.Object)
	Expect(h.Object().Annotations).To(HaveKeyWithValue("trellis.dev/first-dns-place", ContainSubstring(w.name("a"))))
})

var _ = It("The actuator survives the sweep while its record is renamed", func() {
	w := onEmbedded()
	suite := w.suite(w.record("b", "A", "192.0.2.2"))
	suite.MaxFaults = 30 // All of them take half a minute under the race detector.
	actuatortest.Sweep(GinkgoT(), suite)
})

var _ = DescribeTable("The actuator survives the sweep, with faults at each request to", func(start func() *world) {
	w := start()
	spec := backend.SpecOf(w.provider)
	open := spec.Open
	spec.Open = func(ctx context.Context, tenant backend.Config) (backend.Backend, error) {
		if fake, limited := w.Service.(*dnstest.Cloudflare); limited { // All the stories together make more requests than it allows.
			fake.ForgetRequests()
		}
		tenant.Transport = actuatortest.Transport
		return open(ctx, tenant)
	}
	w.provider = backend.NewProvider(spec)
	suite := w.suite(w.record("b", "A", "192.0.2.2"))
	if os.Getenv("TRELLIS_SOAK") == "" {
		suite.MaxFaults = 60
	}
	actuatortest.Sweep(GinkgoT(), suite)
}, Entry("Route 53", onRoute53), Entry("Cloudflare", onCloudflare))
