package rfc2136

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/netguard"
)

const (
	// timeout is how long the server may stay silent.
	timeout = 10 * time.Second
	// window is how many messages are sent before their replies are awaited. It is small enough
	// for the socket's buffer, and for BIND's quota of queued updates.
	window = 64
)

// exchange sends signed messages over TCP and returns their verified replies, in order.
func (s *server) exchange(ctx context.Context, messages ...*dns.Msg) ([]*dns.Msg, error) {
	replies, _, err := s.exchangeOrRepeat(ctx, messages)
	return replies, err
}

// exchangeOrRepeat also reports whether the server may have got a message twice.
func (s *server) exchangeOrRepeat(ctx context.Context, messages []*dns.Msg) (replies []*dns.Msg, repeated bool, err error) {
	replies = make([]*dns.Msg, len(messages))
	for open := len(messages); open > 0; {
		conn := s.connections.take()
		if conn == nil {
			if conn, err = dial(ctx, s.address); err != nil {
				return nil, false, s.explain(ctx, err)
			}
		}
		used, before := conn.messages > 0, open
		err = s.converse(ctx, conn, messages, replies)
		// Some servers hang up after so many messages; carry on as long as each new connection gets further.
		if open = len(unanswered(replies)); err != nil && (!hungUp(err) || (open == before && !used)) {
			return nil, false, s.explain(ctx, err)
		}
		repeated = repeated || err != nil
	}
	return replies, repeated, nil
}

func unanswered(replies []*dns.Msg) []int {
	var indexes []int
	for i, reply := range replies {
		if reply == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// converse fills in the missing replies over a connection, and then closes it or returns it to the pool.
func (s *server) converse(ctx context.Context, conn *connection, messages, replies []*dns.Msg) (err error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer func() {
		if stop() && err == nil {
			s.connections.put(conn)
		} else {
			_ = conn.Close()
		}
	}()
	for indexes := range slices.Chunk(unanswered(replies), window) {
		conn.messages += len(indexes)
		macs, err := s.send(conn, messages, indexes)
		for err == nil && len(macs) > 0 {
			_ = conn.SetDeadline(time.Now().Add(timeout))
			var reply *dns.Msg
			if reply, err = s.receive(conn.in, macs); err == nil {
				replies[reply.Id] = reply
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send writes messages with their index as ID, and returns the MAC of each by that ID.
func (s *server) send(conn net.Conn, messages []*dns.Msg, indexes []int) (map[uint16]string, error) {
	macs := make(map[uint16]string, len(indexes))
	var out []byte
	for _, i := range indexes {
		messages[i].Id = uint16(i) //nolint:gosec // A batch is far smaller.
		wire, mac, err := s.key.sign(messages[i])
		if err != nil {
			return nil, backend.Failed.Errorf(backend.Misconfigured, "encoding a DNS message: %w", err)
		}
		macs[messages[i].Id] = mac
		out = append(binary.BigEndian.AppendUint16(out, uint16(len(wire))), wire...) //nolint:gosec // Apply checks the size.
	}
	_ = conn.SetDeadline(time.Now().Add(timeout))
	_, err := conn.Write(out)
	return macs, err
}

// receive reads the reply to one of the pending messages, and strikes that off.
func (s *server) receive(in io.Reader, pending map[uint16]string) (*dns.Msg, error) {
	var size uint16
	if err := binary.Read(in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	wire := make([]byte, size)
	if _, err := io.ReadFull(in, wire); err != nil {
		return nil, err
	}
	reply := new(dns.Msg)
	if reply.Unpack(wire) != nil || !reply.Response || pending[reply.Id] == "" {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "%s does not answer as a DNS server does; check the Secret's key server", s.address)
	}
	defer delete(pending, reply.Id)
	return reply, s.authenticate(reply, wire, pending[reply.Id])
}

func (s *server) authenticate(reply *dns.Msg, wire []byte, requestMAC string) error {
	var problem string
	switch signature := reply.IsTsig(); {
	case signature == nil && reply.Rcode == dns.RcodeServerFailure: // It failed before it got to the key.
		return backend.Failed.Errorf(backend.Unavailable, "DNS server %s answers SERVFAIL; see its log", s.address)
	case signature == nil:
		problem = fmt.Sprintf("answered %s without a TSIG signature, so the answer is not trusted; check that it has the key that the Secret's tsigKeyName names",
			dns.RcodeToString[reply.Rcode])
	case signature.Error == dns.RcodeBadKey:
		problem = "does not know the TSIG key (BADKEY); check the Secret's keys tsigKeyName and algorithm"
	case signature.Error == dns.RcodeBadTime:
		problem = fmt.Sprintf("has a clock more than %d seconds off ours (BADTIME); set both clocks right", fudge)
	case signature.Error != dns.RcodeSuccess:
		problem = fmt.Sprintf("rejects the TSIG signature (%s); check the Secret's key tsigSecret", dns.RcodeToString[int(signature.Error)])
	case s.key.verify(wire, requestMAC) != nil:
		problem = "answered with a wrong TSIG signature, so the answer is not trusted; check the Secret's keys server and tsigSecret"
	default:
		return nil
	}
	return backend.Failed.Errorf(backend.Unauthenticated, "DNS server %s %s", s.address, problem)
}

// explain words a network error without our own port, which would make each retry look like a new failure.
func (s *server) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, backend.Failed):
		return err
	case errors.Is(err, netguard.ErrForbidden):
		return backend.Failed.Errorf(backend.Misconfigured, "the Secret's key server names %s: %w", s.address, netguard.ErrForbidden)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New("its name cannot be resolved")
	} else if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return backend.Unreachable.Errorf(backend.Unavailable, "DNS server %s does not answer over TCP: %w; check the Secret's key server, and the network", s.address, err)
}
