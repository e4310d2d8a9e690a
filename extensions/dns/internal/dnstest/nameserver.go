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
	addZone(name string, options ZoneOptions)
	configure(name string, options ZoneOptions)
	removeZones(names ...string)
	Close() error
}

// ZoneOptions say how BIND, Knot or PowerDNS keeps a zone. BIND and PowerDNS never let the key change the name "denied".
type ZoneOptions struct {
	// Signed has the server sign the zone with DNSSEC.
	Signed bool
	// Types are all that the key may change; none means any.
	Types []string
	// BIND holds more statements for the zone in named.conf.
	BIND string
}

// NameServer is a Service that speaks RFC 2136. The extension reaches it through a Relay.
type NameServer struct {
	*Relay
	// Options are those of the zones that are added from now on.
	Options ZoneOptions
	server  server
	zones   []string
}

// StartEmbedded starts the server that the demo uses.
func StartEmbedded() *NameServer {
	started, err := dnsserver.Start()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return newNameServer(embedded{started})
}

type embedded struct{ *dnsserver.Server }

func (e embedded) addZone(name string, _ ZoneOptions) { e.AddZone(name) }

func (embedded) configure(string, ZoneOptions) { panic("the embedded server has no options") }

func (e embedded) removeZones(names ...string) {
	for _, name := range names {
		e.RemoveZone(name)
	}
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
	n.server.addZone(name, n.Options)
	n.zones = append(n.zones, name)
	return name + "."
}

// RemoveZone implements Service.
func (n *NameServer) RemoveZone(name string) {
	n.server.removeZones(name)
	n.zones = slices.DeleteFunc(n.zones, func(zone string) bool { return zone == name })
}

// Reset removes all zones, because a server takes longer to add one the more it has, and all hooks and options.
func (n *NameServer) Reset() {
	n.OnWrite.Store(nil)
	n.OnReply.Store(nil)
	n.Delay.Store(0)
	n.server.removeZones(n.zones...)
	n.zones, n.Options = nil, ZoneOptions{}
}

// Configure changes the options of a zone, apart from whether it is signed.
func (n *NameServer) Configure(zone string, options ZoneOptions) {
	options.Signed = n.Options.Signed
	n.server.configure(zone, options)
}

// Get implements Service.
func (n *NameServer) Get(name, recordType string) Records {
	var found Records
	reply := n.exchange(new(dns.Msg).SetQuestion(name+".", dns.StringToType[recordType]), nil)
	for _, rr := range append(reply.Answer, referral(reply)...) {
		if h := rr.Header(); h.Name == name+"." && h.Rrtype == dns.StringToType[recordType] {
			found.TTL, found.Values = int64(h.Ttl), append(found.Values, valueOf(rr))
		}
	}
	slices.Sort(found.Values)
	return found
}

func referral(reply *dns.Msg) []dns.RR {
	if reply.Authoritative {
		return nil
	}
	return reply.Ns
}

// valueOf takes text from the record's bytes on the wire. A value with several fields is as in a zone file.
func valueOf(rr dns.RR) string {
	if dns.NumField(rr) > 1 {
		return strings.TrimPrefix(rr.String(), rr.Header().String())
	}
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

// Load adds the records of a zone file's text.
func (n *NameServer) Load(zone, text string) {
	parser := dns.NewZoneParser(strings.NewReader(text), zone+".", "")
	update := new(dns.Msg).SetUpdate(zone + ".")
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		update.Insert([]dns.RR{rr})
	}
	gomega.Expect(parser.Err()).NotTo(gomega.HaveOccurred())
	gomega.Expect(n.Exchange(update).Rcode).To(gomega.BeZero())
}

// Dump transfers a zone, and returns its lines sorted, without the SOA and what signing adds.
func (n *NameServer) Dump(zone string) []string {
	request := new(dns.Msg).SetAxfr(zone + ".")
	transfer := dns.Transfer{ReadTimeout: time.Minute, TsigSecret: n.sign(request)}
	envelopes, err := transfer.In(request, n.server.Addr())
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	const bindSigningState = 65534
	generated := []uint16{dns.TypeSOA, dns.TypeRRSIG, dns.TypeNSEC, dns.TypeDNSKEY, dns.TypeCDS, dns.TypeCDNSKEY, bindSigningState}
	var lines []string
	for envelope := range envelopes {
		gomega.Expect(envelope.Error).NotTo(gomega.HaveOccurred())
		for _, rr := range envelope.RR {
			if _, ok := n.server.(*powerDNS); ok {
				foldCompressed(rr)
			}
			if !slices.Contains(generated, rr.Header().Rrtype) {
				lines = append(lines, strings.ReplaceAll(rr.String(), "\t", " "))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// foldCompressed is for PowerDNS, which spells a compressed name like whatever came before it in the message.
func foldCompressed(rr dns.RR) {
	rr.Header().Name = strings.ToLower(rr.Header().Name)
	if mx, ok := rr.(*dns.MX); ok {
		mx.Mx = strings.ToLower(mx.Mx)
	}
}

// Exchange signs a message and sends it straight to the server.
func (n *NameServer) Exchange(msg *dns.Msg) *dns.Msg { return n.exchange(msg, n.sign(msg)) }

func (n *NameServer) sign(msg *dns.Msg) (secrets map[string]string) {
	key := n.server.SecretData()
	name := string(key["tsigKeyName"])
	msg.SetTsig(name, dns.HmacSHA256, 300, time.Now().Unix())
	return map[string]string{name: string(key["tsigSecret"])}
}

func (n *NameServer) exchange(msg *dns.Msg, secrets map[string]string) *dns.Msg {
	client := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: secrets}
	reply, _, err := client.Exchange(msg, n.server.Addr())
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return reply
}
