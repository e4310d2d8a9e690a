package rfc2136

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/internal/netguard"
)

// A connection is given up well before servers usually hang up on it: after some seconds, or 128 messages.
const (
	maxIdleTime = time.Second
	maxMessages = 64
)

// pool lets a run of exchanges share connections. It needs no closing, because idle ones expire.
type pool struct {
	mu   sync.Mutex
	idle []*connection
}

type connection struct {
	net.Conn
	in       *bufio.Reader
	messages int
	expiry   *time.Timer
}

func dial(ctx context.Context, address string) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := netguard.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, in: bufio.NewReader(acknowledging(conn))}, nil
}

func (p *pool) take(ctx context.Context, address string) (*connection, error) {
	if conn := p.takeIdle(); conn != nil {
		return conn, nil
	}
	return dial(ctx, address)
}

func (p *pool) takeIdle() *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		conn := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; conn.expiry.Stop() {
			return conn
		}
	}
	return nil
}

// put takes a connection on which no reply is due.
func (p *pool) put(conn *connection) {
	if conn.messages >= maxMessages {
		_ = conn.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	conn.expiry = time.AfterFunc(maxIdleTime, func() { _ = conn.Close() })
	p.idle = append(p.idle, conn)
}
