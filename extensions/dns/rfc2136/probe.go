package rfc2136

import (
	"cmp"
	"context"

	"github.com/miekg/dns"
)

func (s *server) Address() string { return s.address }

// Answers takes any reply, since a refusal is about one tenant's key or zone.
func (s *server) Answers(ctx context.Context) bool {
	conn, err := dial(ctx, s.address)
	if err != nil {
		return false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	name := cmp.Or(s.zone, ".")
	if _, valid := dns.IsDomainName(name); !valid {
		name = "."
	}
	stream := &dns.Conn{Conn: conn.Conn}
	if stream.WriteMsg(question(name, dns.TypeSOA)) != nil {
		return false
	}
	answer, err := stream.ReadMsg()
	return err == nil && answer.Response
}
