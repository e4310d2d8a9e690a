// Package relay is the part of the tests' fault injector that works on whole TCP connections.
package relay

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Relay passes TCP connections on to a server, and can cut its clients off.
type Relay struct {
	listener          net.Listener
	target            string
	requests, replies Tap

	mu   sync.Mutex
	cut  bool
	open []net.Conn

	live    atomic.Int32
	stalled atomic.Bool
}

// Tap carries one direction of a connection, which ends when it returns. One that knows the protocol can count or change messages.
type Tap func(to io.Writer, from net.Conn)

// Verbatim is the Tap that changes nothing.
func Verbatim(to io.Writer, from net.Conn) { _, _ = io.Copy(to, from) }

// Start returns a relay on loopback. The caller must call Close.
func Start(target string, requests, replies Tap) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, target: target, requests: requests, replies: replies}
	go r.serve()
	return r, nil
}

// Close ends the relay and its connections.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.Cut()
}

// Addr returns the relay's host and port.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// URL returns the address at which the relay stands for an API server.
func (r *Relay) URL() string { return "https://" + r.Addr() }

// Connections counts the clients that are connected.
func (r *Relay) Connections() int { return int(r.live.Load()) }

// Cut ends every connection, and each new one until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close()
	}
	r.cut, r.open = true, nil
}

// Stall keeps connections open, and from now on drops all that is sent through them.
func (r *Relay) Stall() { r.stalled.Store(true) }

// Mend lets connections through again.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = false
}

func (r *Relay) serve() {
	for {
		conn, err := r.listener.Accept()
		if err != nil {
			return
		}
		if !r.connect(conn) {
			_ = conn.Close()
		}
	}
}

func (r *Relay) connect(client net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		return false
	}
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return false
	}
	r.open = append(r.open, client, server)
	go r.pipe(r.replies, client, server)
	r.live.Add(1)
	go func() {
		defer r.live.Add(-1)
		r.pipe(r.requests, server, client)
	}()
	return true
}

func (r *Relay) pipe(tap Tap, to, from net.Conn) {
	tap(lossy{to, &r.stalled}, from)
	_ = to.Close()
}

type lossy struct {
	io.Writer
	drops *atomic.Bool
}

func (l lossy) Write(data []byte) (int, error) {
	if l.drops.Load() {
		return len(data), nil
	}
	return l.Writer.Write(data)
}
