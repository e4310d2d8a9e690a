package conformance

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/extensions"
	"github.com/miekg/dns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/cloud"
)

const dnsType = "rfc2136"

var _ = Describe("trellis-dns", Ordered, ContinueOnFailure, func() {
	BeforeAll(func() {
		startDNS(source, "--heartbeat-namespace=default")
		startDNS(destination)
	})

	itFollowsGardenlet(recordKind, particulars{}, func(_ context.Context, s shoot) subject {
		credentials := nameserver.SecretData()
		return subject{
			flow:    func(s shoot, want string) flow { return dnsRecordFlow(s, dnsType, want, credentials) },
			backend: s.resolve,
			code:    gardencorev1beta1.ErrorInfraUnauthenticated,
			refuse: func(refused bool) {
				if credentials = nameserver.SecretData(); refused {
					credentials["tsigSecret"] = base64.StdEncoding.AppendEncode(nil, []byte("a key that has been revoked"))
				}
			},
		}
	})

	It("renews the heartbeat that gardenlet reads", func(ctx context.Context) {
		lease, key := &coordinationv1.Lease{}, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: extensions.HeartBeatResourceName}
		Eventually(func() error { return source.Client.Get(ctx, key, lease) }).Should(Succeed())
		Expect(lease.Spec.RenewTime.Time).To(BeTemporally("~", time.Now(), 5*time.Minute))
	})
})

var _ = It("A live record goes from a provider on Gardener's library to trellis-dns, and back", func(ctx context.Context) {
	s := newShoot(ctx)
	theCloud.Behave(s.Name, func(ctx context.Context, call cloud.Call, _ func() cloud.Reply) cloud.Reply {
		if err := writeRecord(ctx, s.domain(), call); err != nil {
			return cloud.Reply{Error: err.Error()}
		}
		return cloud.Reply{ID: "the-old-provider's"}
	})
	change := func(address string) {
		GinkgoHelper()
		deploy(ctx, flowFor(recordKind, s, dnsType, address))
		Expect(s.resolve(ctx)).To(Equal(address))
	}
	theirs := startProvider(gardener, dnsType, source.Kubeconfig())
	change(first)
	kill(theirs)

	By("adopting the record, which has no marker")
	ours := startDNS(source)
	change(first)
	change(second)
	kill(ours)

	By("going back")
	theirs = startProvider(gardener, dnsType, source.Kubeconfig())
	change(first)
	kill(theirs)

	By("deleting what both have written")
	startDNS(source)
	destroy(ctx, flowFor(recordKind, s, dnsType, first))
	Expect(s.resolve(ctx)).To(BeEmpty())
	Expect(dnsserver.Lookup(ctx, nameserver.Addr(), "_trellis-a."+s.domain(), "TXT")).To(BeEmpty())
})

func startDNS(seed *testenv.Seed, flags ...string) *gexec.Session {
	GinkgoHelper()
	return testenv.Start(dnsBinary, chartFlags(append(flags, "--kubeconfig="+seed.Kubeconfig())...)...)
}

// resolve asks the DNS server for the shoot's address.
func (s shoot) resolve(ctx context.Context) string {
	GinkgoHelper()
	addresses, err := dnsserver.Lookup(ctx, nameserver.Addr(), s.domain(), "A")
	Expect(err).NotTo(HaveOccurred())
	return strings.Join(addresses, " ")
}

// writeRecord overwrites an address and leaves no marker, as Gardener's DNS providers do.
func writeRecord(ctx context.Context, name string, call cloud.Call) error {
	record, err := dns.NewRR(fmt.Sprintf("%s. 120 A %s", name, call.Address))
	if err != nil {
		return err
	}
	key := nameserver.SecretData()
	update := new(dns.Msg).SetUpdate(dns.Fqdn(zone))
	update.RemoveRRset([]dns.RR{record})
	update.Insert([]dns.RR{record})
	update.SetTsig(string(key["tsigKeyName"]), dns.HmacSHA256, 300, time.Now().Unix())
	sender := dns.Client{Net: "tcp", Timeout: timeout, TsigSecret: map[string]string{string(key["tsigKeyName"]): string(key["tsigSecret"])}}
	_, _, err = sender.ExchangeContext(ctx, update, nameserver.Addr())
	return err
}
