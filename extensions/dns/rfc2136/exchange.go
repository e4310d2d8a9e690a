package rfc2136

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/internal/spans"
)

const (
	// timeout is how long the server may stay silent.
	timeout = 10 * time.Second
	// window is how many messages are sent before their replies are awaited. It is small enough
	// for the socket's buffer, and for BIND's quota of queued updates.
	window = 64
)

// reply is the answer to one message. Only its header may be read if it is not trusted.
type reply struct {
	*dns.Msg
	// distrust says why its signature is missing or wrong. That can depend on the zone, so others in a run may be good.
	distrust error
	// repeated says that the server may have got the message twice.
	repeated bool
}

// is reports whether the server has signed this rcode.
func (r reply) is(rcode int) bool { return r.distrust == nil && r.Rcode == rcode }

// exchange sends signed messages over TCP and returns their replies, in order.
func (s *server) exchange(ctx context.Context, messages ...*dns.Msg) (_ []reply, err error) {
	ctx, end := spans.Request(ctx, "DNS "+dns.OpcodeToString[opcodeOf(messages)], spans.Attributes{"server.address": s.address, "dns.messages": strconv.Itoa(len(messages))})
	defer func() { end(err) }()
	replies, repeated := make([]reply, len(messages)), false
	for open := len(messages); open > 0; repeated = true {
		conn, err := s.connections.take(ctx, s.address)
		if err != nil && !repeated {
			return nil, backend.NotSent(s.explain(ctx, err))
		} else if err != nil {
			return nil, s.explain(ctx, err)
		}
		for _, i := range unanswered(replies) {
			replies[i].repeated = repeated
		}
		used, before := conn.messages > 0, open
		err = s.converse(ctx, conn, messages, replies)
		// Some servers hang up after so many messages; carry on as long as each new connection gets further.
		if open = len(unanswered(replies)); err != nil && (!hungUp(err) || (open == before && !used)) {
			return nil, s.explain(ctx, err)
		}
	}
	return replies, nil
}

func opcodeOf(messages []*dns.Msg) int {
	if slices.ContainsFunc(messages, func(m *dns.Msg) bool { return m.Opcode == dns.OpcodeUpdate }) {
		return dns.OpcodeUpdate
	}
	return dns.OpcodeQuery
}

func unanswered(replies []reply) []int {
	var indexes []int
	for i, reply := range replies {
		if reply.Msg == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// converse fills in the missing replies over a connection, and then closes it or returns it to the pool.
func (s *server) converse(ctx context.Context, conn *connection, messages []*dns.Msg, replies []reply) (err error) {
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
			var msg *dns.Msg
			var wire []byte
			if msg, wire, err = s.receive(conn.in, macs); err == nil {
				replies[msg.Id].Msg, replies[msg.Id].distrust = msg, s.authenticate(messages[msg.Id], msg, wire, macs[msg.Id])
				delete(macs, msg.Id)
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

// receive reads the reply to one of the pending messages.
func (s *server) receive(in io.Reader, pending map[uint16]string) (*dns.Msg, []byte, error) {
	var size uint16
	if err := binary.Read(in, binary.BigEndian, &size); err != nil {
		return nil, nil, err
	}
	wire := make([]byte, size)
	if _, err := io.ReadFull(in, wire); err != nil {
		return nil, nil, err
	}
	msg := new(dns.Msg)
	if msg.Unpack(wire) != nil || !msg.Response || pending[msg.Id] == "" {
		return nil, nil, backend.Failed.Errorf(backend.Misconfigured, "%s does not answer as a DNS server does; check the Secret's key server", s.address)
	}
	return msg, wire, nil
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
