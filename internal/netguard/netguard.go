// Package netguard guards connections to addresses that a tenant names. Clouds
// hand out a machine's credentials on link-local addresses, so a tenant must not
// be able to steer an extension there, by name, by number or by redirect.
// The package also has the limits on what such a server may send.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

var (
	// ErrForbidden is in the chain of every error for a refused address.
	ErrForbidden = errors.New("link-local and instance metadata addresses are not allowed")
	// ErrRedirect is returned in place of a reply that redirects.
	ErrRedirect = errors.New("the server answered with a redirect, which is not followed: name its final address")
)

var forbidden = []netip.Prefix{
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("fe80::/10"),
	netip.MustParsePrefix("64:ff9b::169.254.0.0/112"), // the first range, seen through NAT64
	netip.MustParsePrefix("fd00:ec2::/32"),            // AWS metadata and pod identity
	netip.MustParsePrefix("fd20:ce::254/128"),         // Google Cloud metadata
	netip.MustParsePrefix("100.100.100.200/32"),       // Alibaba Cloud metadata
}

// Check returns an error if a tenant may not connect to addr.
func Check(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	refused := addr.IsLinkLocalMulticast()
	for _, prefix := range forbidden {
		refused = refused || prefix.Contains(addr)
	}
	if refused {
		return fmt.Errorf("refusing to connect to %s: %w", addr, ErrForbidden)
	}
	return nil
}

// Control is a net.Dialer's Control function. It sees each address after name
// resolution, so a name that changes its answer cannot slip past it.
func Control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("checking address %q: %w", address, err)
	}
	return Check(target.Addr())
}

// DialContext dials like a net.Dialer, but not to a forbidden address. It fits
// http.Transport.DialContext and rest.Config.Dial.
func DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second, Control: Control}
	return dialer.DialContext(ctx, network, address)
}

// RefuseRedirects turns redirects into ErrRedirect. It works below the
// http.Client, so it also fits clients that others build: see rest.Config.Wrap.
func RefuseRedirects(next http.RoundTripper) http.RoundTripper {
	return noRedirects{next}
}

type noRedirects struct{ next http.RoundTripper }

func (n noRedirects) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := n.next.RoundTrip(req)
	if err == nil && resp.StatusCode/100 == 3 && resp.StatusCode != http.StatusNotModified {
		_ = resp.Body.Close()
		return nil, ErrRedirect
	}
	return resp, err
}

// WrappedRoundTripper lets client-go find the transport to close its idle connections.
func (n noRedirects) WrappedRoundTripper() http.RoundTripper { return n.next }
