//go:build !linux

package rfc2136

import (
	"io"
	"net"
)

// acknowledging has no option to set here; see the version for Linux.
func acknowledging(conn net.Conn) io.Reader { return conn }
