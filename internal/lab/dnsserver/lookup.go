package dnsserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// Lookup asks the server at addr, over TCP, for the records of one name and
// type, such as "A". It returns their values sorted, as dig +short prints them,
// and no values if there is no such record.
func Lookup(ctx context.Context, addr, name, recordType string) ([]string, error) {
	rrtype := dns.StringToType[recordType]
	client := dns.Client{Net: "tcp", Timeout: 10 * time.Second}
	reply, _, err := client.ExchangeContext(ctx, new(dns.Msg).SetQuestion(dns.Fqdn(name), rrtype), addr)
	if err != nil {
		return nil, fmt.Errorf("looking up %s %s: %w", recordType, name, err)
	}
	if reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError {
		return nil, fmt.Errorf("looking up %s %s: the server answered %s", recordType, name, dns.RcodeToString[reply.Rcode])
	}
	var values []string
	for _, rr := range node(reply.Answer).ofType(rrtype) {
		values = append(values, strings.TrimPrefix(rr.String(), rr.Header().String()))
	}
	slices.Sort(values)
	return values, nil
}
