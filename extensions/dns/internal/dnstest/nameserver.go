package dnstest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
	"github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
)

type server interface {
	Addr() string
	SecretData() map[string][]byte
	AddZone(name string)
	RemoveZone(name string)
	Close() error
}

// NameServer is a Service that speaks RFC 2136. The extension reaches it through a Relay.
type NameServer struct {
	*Relay
	server server
	zones  []string
}

// StartEmbedded starts the server that the demo uses.
func StartEmbedded() *NameServer {
	embedded, err := dnsserver.Start()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return newNameServer(embedded)
}

func newNameServer(s server) *NameServer { return &NameServer{Relay: startRelay(s.Addr()), server: s} }

// Close stops the server.
func (n *NameServer) Close() error {
	n.link.Close()
	return n.server.Close()
}

// DirectSecret returns the data of a Secret that bypasses the Relay.
func (n *NameServer) DirectSecret() map[string][]byte { return n.server.SecretData() }

// Secret implements Service.
func (n *NameServer) Secret() map[string][]byte {
	data := n.server.SecretData()
	data["server"] = []byte(n.link.Addr())
	return data
}

// AddZone implements Service.
func (n *NameServer) AddZone(name string) string {
	n.server.AddZone(name)
	n.zones = append(n.zones, name)
	return name + "."
}

// RemoveZone implements Service.
func (n *NameServer) RemoveZone(name string) {
	n.server.RemoveZone(name)
	n.zones = slices.DeleteFunc(n.zones, func(zone string) bool { return zone == name })
}

// RemoveZones removes all zones, because BIND takes longer to add one the more it has.
func (n *NameServer) RemoveZones() {
	for _, zone := range slices.Clone(n.zones) {
		n.RemoveZone(zone)
	}
}

// Get implements Service.
func (n *NameServer) Get(name, recordType string) Records {
	var found Records
	for _, rr := range n.Exchange(new(dns.Msg).SetQuestion(name+".", dns.StringToType[recordType])).Answer {
		if h := rr.Header(); h.Name == name+"." && h.Rrtype == dns.StringToType[recordType] {
			found.TTL, found.Values = int64(h.Ttl), append(found.Values, valueOf(rr))
		}
	}
	slices.Sort(found.Values)
	return found
}

// valueOf takes text from the record's bytes on the wire.
func valueOf(rr dns.RR) string {
	if rr.Header().Rrtype != dns.TypeTXT {
		return strings.TrimSuffix(dns.Field(rr, 1), ".")
	}
	wire := make([]byte, dns.MaxMsgSize)
	end, err := dns.PackRR(rr, wire, 0, nil, false)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	var text []byte
	for data := wire[end-int(rr.Header().Rdlength) : end]; len(data) > 0; data = data[1+int(data[0]):] {
		text = append(text, data[1:1+int(data[0])]...)
	}
	return string(text)
}

// Put implements Service.
func (n *NameServer) Put(name, recordType string, values ...string) {
	zone := ""
	for _, candidate := range n.zones {
		if inZone(name, candidate) && len(candidate) > len(zone) {
			zone = candidate
		}
	}
	update := new(dns.Msg).SetUpdate(zone + ".")
	update.RemoveRRset([]dns.RR{&dns.ANY{Hdr: dns.RR_Header{Name: name + ".", Rrtype: dns.StringToType[recordType]}}})
	for _, value := range values {
		if recordType == "TXT" {
			value = `"` + value + `"`
		}
		rr, err := dns.NewRR(fmt.Sprintf("%s. %d %s %s", name, handTTL, recordType, value))
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		update.Insert([]dns.RR{rr})
	}
	gomega.Expect(n.Exchange(update).Rcode).To(gomega.BeZero())
}

// Exchange signs a message and sends it straight to the server.
func (n *NameServer) Exchange(msg *dns.Msg) *dns.Msg {
	key := n.server.SecretData()
	name := string(key["tsigKeyName"])
	client := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{name: string(key["tsigSecret"])}}
	reply, _, err := client.Exchange(msg.SetTsig(name, dns.HmacSHA256, 300, time.Now().Unix()), n.server.Addr())
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return reply
}
