// Package rfc2136 serves DNSRecords of type rfc2136: dynamic updates, signed with TSIG, to a server such as BIND, Knot or PowerDNS.
//
// A record and its ownership marker change in one message, under prerequisites that the server checks.
// Servers answer NOERROR to updates that they drop, so each is then read back.
package rfc2136

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Provider returns the provider of type rfc2136, for [dns.Register].
func Provider() dns.Provider {
	return backend.NewProvider(backend.Spec{Type: "rfc2136", Open: open})
}

// server is one DNS server, reached with one key.
type server struct {
	address string
	key     key
	// zone is the Secret's Zone, if it has one.
	zone string

	connections pool
	// delegations maps a name to the NS record.Set that was last written there; see readHidden.
	delegations sync.Map
}

func open(_ context.Context, config backend.Config) (backend.Backend, error) {
	typed, err := config.Require("the DNS server's host, or host:port", "server", "Server")
	if err != nil {
		return nil, err
	}
	s := &server{zone: config.Get("zone", "Zone")}
	if s.address, err = hostPort(typed); err != nil {
		return nil, err
	}
	if s.key, err = keyFrom(config); err != nil {
		return nil, err
	}
	return s, nil
}

func (*server) Traits() backend.Traits {
	return backend.Traits{MaxBatch: 256, Patience: time.Second, BlindCreates: 1}
}

// hostPort adds the port and the brackets that people leave out.
func hostPort(typed string) (string, error) {
	host, port, err := net.SplitHostPort(typed)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(typed, "["), "]"), "53"
	}
	if _, err = netip.ParseAddr(host); err != nil {
		_, err = record.Name(host)
	}
	if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 {
		return "", backend.Failed.Errorf(backend.Misconfigured, "key server is not a host or host:port; write it like ns.example.com or 192.0.2.53:5353")
	}
	return net.JoinHostPort(host, port), nil
}
