// Package dnsserver is a small authoritative DNS server for the demo and for
// tests. It keeps its zones in memory, listens on loopback, and takes RFC 2136
// updates signed with a key of its own making. Where BIND answers NOERROR to an
// update that it drops, so does this server: code that passes here must not be
// in for a surprise there.
package dnsserver

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/miekg/dns"
)

const keyName = "trellis."

// Server is a running DNS server.
type Server struct {
	addr      string
	secret    string
	listeners []*dns.Server

	mu    sync.RWMutex
	zones map[string]*zone
}

// Start serves the given zones, empty, over TCP and UDP on a free loopback port.
func Start(zones ...string) (*Server, error) {
	tcp, udp, err := listen()
	if err != nil {
		return nil, fmt.Errorf("starting the DNS server: %w", err)
	}
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	s := &Server{addr: tcp.Addr().String(), secret: base64.StdEncoding.EncodeToString(key), zones: map[string]*zone{}}
	for _, name := range zones {
		s.AddZone(name)
	}
	for _, listener := range []*dns.Server{{Listener: tcp}, {PacketConn: udp}} {
		if err := s.serve(listener); err != nil {
			return nil, errors.Join(fmt.Errorf("starting the DNS server: %w", err), s.Close())
		}
	}
	return s, nil
}

// listen finds a port that is free for both protocols.
func listen() (net.Listener, net.PacketConn, error) {
	loopback := net.IPv4(127, 0, 0, 1)
	for attempt := 0; ; attempt++ {
		udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback})
		if err != nil {
			return nil, nil, err
		}
		tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: udp.LocalAddr().(*net.UDPAddr).Port})
		if err == nil {
			return tcp, udp, nil
		}
		_ = udp.Close()
		if attempt == 20 {
			return nil, nil, err
		}
	}
}

func (s *Server) serve(listener *dns.Server) error {
	started := make(chan error, 2)
	listener.Handler = dns.HandlerFunc(s.handle)
	listener.TsigSecret = map[string]string{keyName: s.secret}
	listener.UDPSize = dns.DefaultMsgSize
	listener.ReadTimeout = 30 * time.Second
	listener.MsgAcceptFunc = func(dns.Header) dns.MsgAcceptAction { return dns.MsgAccept } // The default refuses updates.
	listener.NotifyStartedFunc = func() { started <- nil }
	go func() { started <- listener.ActivateAndServe() }()
	if err := <-started; err != nil {
		return err
	}
	s.listeners = append(s.listeners, listener)
	return nil
}

// Close stops the server and waits until it has stopped.
func (s *Server) Close() error {
	var errs []error
	for _, listener := range s.listeners {
		errs = append(errs, listener.Shutdown())
	}
	s.listeners = nil
	return errors.Join(errs...)
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return s.addr }

// SecretData returns the data of a Secret with which rfc2136 DNSRecords reach this server.
func (s *Server) SecretData() map[string][]byte {
	return map[string][]byte{"server": []byte(s.addr), "tsigKeyName": []byte(keyName), "tsigSecret": []byte(s.secret)}
}

// AddZone starts to serve an empty zone, in place of any of that name.
func (s *Server) AddZone(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.zones[dns.CanonicalName(name)] = newZone(dns.CanonicalName(name))
}

// RemoveZone forgets a zone and its records.
func (s *Server) RemoveZone(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.zones, dns.CanonicalName(name))
}
