package testenv

import (
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/miekg/dns"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
)

const (
	ownerZone = "example.test."
	ownerName = "owner." + ownerZone
)

// OwnerZone is a DNS server in which a spec publishes a namespace's owner, as another seed would.
type OwnerZone struct{ *dnsserver.Server }

// StartOwnerZone starts one with nothing published.
func StartOwnerZone() OwnerZone {
	ginkgo.GinkgoHelper()
	server, err := dnsserver.Start(ownerZone)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	closeLater(server.Close)
	return OwnerZone{server}
}

// Record returns a namespace's owner record, of a type that no extension serves.
func (OwnerZone) Record(namespace string) *extensionsv1alpha1.DNSRecord {
	record := &extensionsv1alpha1.DNSRecord{}
	record.Namespace, record.Name = namespace, "shoot-owner"
	record.Spec.Type, record.Spec.SecretRef.Name = "unserved", "credentials"
	record.Spec.Name, record.Spec.RecordType, record.Spec.Values = ownerName, extensionsv1alpha1.DNSRecordTypeTXT, []string{"unused"}
	return record
}

// Publish replaces the published values.
func (z OwnerZone) Publish(owners ...string) {
	ginkgo.GinkgoHelper()
	header := dns.RR_Header{Name: ownerName, Rrtype: dns.TypeTXT, Class: dns.ClassINET}
	update := new(dns.Msg).SetUpdate(ownerZone)
	update.RemoveRRset([]dns.RR{&dns.TXT{Hdr: header}})
	for _, owner := range owners {
		update.Insert([]dns.RR{&dns.TXT{Hdr: header, Txt: []string{owner}}})
	}
	keyName := string(z.SecretData()["tsigKeyName"])
	sender := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{keyName: string(z.SecretData()["tsigSecret"])}}
	reply, _, err := sender.Exchange(update.SetTsig(keyName, dns.HmacSHA256, 300, time.Now().Unix()), z.Addr())
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	gomega.Expect(reply.Rcode).To(gomega.Equal(dns.RcodeSuccess))
}
