package dnsserver

import (
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/miekg/dns"
)

func (s *Server) handle(w dns.ResponseWriter, req *dns.Msg) {
	if req.Response {
		return
	}
	reply := new(dns.Msg).SetReply(req)
	signature, tsigError := req.IsTsig(), tsigErrorOf(w.TsigStatus())
	switch {
	case len(req.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	case tsigError != dns.RcodeSuccess:
		reply.Rcode = dns.RcodeNotAuth
	case req.Opcode == dns.OpcodeQuery && req.Question[0].Qtype == dns.TypeAXFR:
		reply.Rcode = s.transfer(reply, signature != nil)
	case req.Opcode == dns.OpcodeQuery:
		s.query(reply)
	case req.Opcode == dns.OpcodeUpdate:
		reply.Rcode = s.update(req)
	default:
		reply.Rcode = dns.RcodeNotImplemented
	}
	fit(reply, req, w.LocalAddr())
	if signature != nil {
		reply.SetTsig(signature.Hdr.Name, signature.Algorithm, signature.Fudge, time.Now().Unix())
		reply.IsTsig().Error = tsigError
	}
	_ = w.WriteMsg(reply) // The client has gone; there is nobody to tell.
}

func tsigErrorOf(err error) uint16 {
	switch {
	case err == nil:
		return dns.RcodeSuccess
	case errors.Is(err, dns.ErrSecret), errors.Is(err, dns.ErrKeyAlg):
		return dns.RcodeBadKey
	case errors.Is(err, dns.ErrTime):
		return dns.RcodeBadTime
	default:
		return dns.RcodeBadSig
	}
}

// fit cuts a reply down to what its transport can carry.
func fit(reply, req *dns.Msg, local net.Addr) {
	size := dns.MinMsgSize
	if opt := req.IsEdns0(); opt != nil {
		size = int(opt.UDPSize())
		reply.SetEdns0(dns.DefaultMsgSize, false)
	}
	if local.Network() == "udp" {
		reply.Truncate(size)
	}
	reply.Compress = true
}

func (s *Server) query(reply *dns.Msg) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	name := dns.CanonicalName(reply.Question[0].Name)
	for _, ancestor := range lineage(name) {
		if z := s.zones[ancestor]; z != nil {
			z.answer(reply, name, reply.Question[0].Qtype)
			return
		}
	}
	reply.Rcode = dns.RcodeRefused
}

// transfer puts a whole zone into one message, which is enough for a demo's.
func (s *Server) transfer(reply *dns.Msg, signed bool) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	z := s.zones[dns.CanonicalName(reply.Question[0].Name)]
	if z == nil || !signed {
		return dns.RcodeRefused
	}
	records := slices.Clone(z.nodes[z.origin]) // The SOA is first.
	for _, name := range slices.Sorted(maps.Keys(z.nodes)) {
		if name != z.origin {
			records = append(records, z.nodes[name]...)
		}
	}
	records = append(records, records[0])
	reply.Authoritative, reply.Compress, reply.Answer = true, true, records
	if reply.Len() > dns.MaxMsgSize-dns.MinMsgSize { // The rest is for the signature.
		reply.Answer = nil
		return dns.RcodeServerFailure
	}
	return dns.RcodeSuccess
}

func (s *Server) update(req *dns.Msg) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zones[dns.CanonicalName(req.Question[0].Name)]
	switch {
	case z == nil:
		return dns.RcodeNotAuth
	case req.IsTsig() == nil:
		return dns.RcodeRefused
	default:
		return z.update(req.Answer, req.Ns)
	}
}
