package cloudflare

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// entry is one record as Cloudflare's API has it.
type entry struct {
	ID       string  `json:"id,omitempty"`
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	TTL      int64   `json:"ttl"`
	Content  string  `json:"content,omitempty"`
	Priority *uint16 `json:"priority,omitempty"`
	// Data has other fields for each type, and is read only for ours.
	Data    json.RawMessage `json:"data,omitempty"`
	Proxied bool            `json:"proxied,omitempty"`
	Comment string          `json:"comment,omitempty"`
	Tags    []string        `json:"tags,omitempty"`
	// Settings is sent only to put back what was deleted.
	Settings json.RawMessage `json:"settings,omitempty"`
}

type srvData struct {
	Priority uint16 `json:"priority"`
	Weight   uint16 `json:"weight"`
	Port     uint16 `json:"port"`
	Target   string `json:"target"`
}

type caaData struct {
	Flags uint8  `json:"flags"`
	Tag   string `json:"tag"`
	Value string `json:"value"`
}

// entriesOf returns one entry for each value of a set.
func entriesOf(set record.Set, proxied bool) []entry {
	entries := make([]entry, len(set.Values))
	for i, rr := range set.Records() {
		e := entry{Name: set.Name, Type: set.Type, TTL: set.TTL}
		switch rr := rr.(type) {
		case *dns.TXT:
			e.Content = record.Decimal.Quote(set.Values[i])
		case *dns.MX:
			e.Content, e.Priority = host(rr.Mx), &rr.Preference
		case *dns.SRV:
			e.Data, _ = json.Marshal(srvData{rr.Priority, rr.Weight, rr.Port, host(rr.Target)})
		case *dns.CAA:
			e.Data, _ = json.Marshal(caaData{rr.Flag, rr.Tag, record.Decimal.Unescape(rr.Value)})
		default:
			e.Content = set.Values[i]
		}
		// A tunnel can be reached only through the proxy.
		tunnel := set.Type == record.CNAME && strings.HasSuffix(e.Content, ".cfargotunnel.com")
		if resolves(set.Type) && (proxied || tunnel) {
			e.Proxied, e.TTL = true, automaticTTL
		}
		entries[i] = e
	}
	return entries
}

// resolves reports whether a type leads to addresses. Only those can be proxied.
func resolves(recordType string) bool {
	return recordType == record.A || recordType == record.AAAA || recordType == record.CNAME
}

// host drops the final dot, unless that is the whole name: it says that there is no such service.
func host(name string) string {
	if name == "." {
		return name
	}
	return strings.TrimSuffix(name, ".")
}

// value returns the entry's value as a [record.Set] holds it.
func (e entry) value() string {
	var srv srvData
	var caa caaData
	text := e.Content
	switch {
	case e.Type == record.TXT && len(text) > 1 && strings.HasPrefix(text, `"`) && strings.HasSuffix(text, `"`):
		return record.Decimal.Unquote(text)
	case e.Type == record.TXT: // Older records have no quotes.
		return text
	case e.Type == record.SRV && json.Unmarshal(e.Data, &srv) == nil && srv.Target != "":
		text = fmt.Sprintf("%d %d %d %s", srv.Priority, srv.Weight, srv.Port, dns.Fqdn(srv.Target))
	case e.Type == record.CAA && json.Unmarshal(e.Data, &caa) == nil && caa.Tag != "":
		text = fmt.Sprintf(`%d %s "%s"`, caa.Flags, caa.Tag, strings.Join(record.Decimal.Strings(caa.Value), ""))
	case (e.Type == record.MX || e.Type == record.SRV) && e.Priority != nil:
		text = fmt.Sprintf("%d %s", *e.Priority, dns.Fqdn(text))
	}
	return record.Stored(e.Type, text)
}

// answersAs reports whether two entries of one set give the same answer.
func (e entry) answersAs(other entry) bool {
	return e.value() == other.value() && e.Proxied == other.Proxied && (e.Proxied || e.TTL == other.TTL)
}
