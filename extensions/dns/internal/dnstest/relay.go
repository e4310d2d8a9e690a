package dnstest

import (
	"net"
	"sync/atomic"

	"github.com/miekg/dns"
	"github.com/onsi/gomega"
)

// Hook sees a DNS message on its way and returns what to pass on; nil cuts the connection.
type Hook func(wire []byte) []byte

// Relay passes DNS messages over TCP to a server, counts them, and lets a test step in between.
type Relay struct {
	listener        net.Listener
	writes, updates atomic.Int64
	// OnWrite sees each request for a change, and OnReply each reply to an update.
	OnWrite, OnReply atomic.Pointer[Hook]
}

func startRelay(target string) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	r := &Relay{listener: listener}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pump(client, server, r.request)
			go pump(server, client, r.reply)
		}
	}()
	return r
}

// Writes implements Service.
func (r *Relay) Writes() int { return int(r.writes.Load()) }

// Updates counts update messages, those with nothing but prerequisites too.
func (r *Relay) Updates() int { return int(r.updates.Load()) }

func isUpdate(wire []byte) bool { return wire[2]>>3&0xf == dns.OpcodeUpdate }

func (r *Relay) request(wire []byte) []byte {
	if !isUpdate(wire) {
		return wire
	}
	r.updates.Add(1)
	if hasChanges := wire[8] != 0 || wire[9] != 0; !hasChanges {
		return wire
	}
	r.writes.Add(1)
	return apply(r.OnWrite.Load(), wire)
}

func (r *Relay) reply(wire []byte) []byte {
	if !isUpdate(wire) {
		return wire
	}
	return apply(r.OnReply.Load(), wire)
}

func apply(hook *Hook, wire []byte) []byte {
	if hook == nil {
		return wire
	}
	return (*hook)(wire)
}

func pump(from, to net.Conn, hook Hook) {
	defer to.Close()
	in, out := dns.Conn{Conn: from}, dns.Conn{Conn: to}
	for {
		wire, err := in.ReadMsgHeader(nil)
		if err != nil {
			return
		}
		if wire = hook(wire); wire == nil {
			return
		}
		if _, err := out.Write(wire); err != nil {
			return
		}
	}
}
