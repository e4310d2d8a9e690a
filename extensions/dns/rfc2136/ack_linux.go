package rfc2136

import (
	"io"
	"net"
	"syscall"
)

// acknowledging returns a reader that acknowledges data at once. BIND holds back further replies until its first is
// acknowledged, and Linux would wait 40 ms for something to send along with that.
func acknowledging(conn net.Conn) io.Reader {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if socket, err := tcp.SyscallConn(); err == nil {
			return quickAck{conn, socket}
		}
	}
	return conn
}

type quickAck struct {
	conn   net.Conn
	socket syscall.RawConn
}

// Read sets the option each time, because the kernel resets it. A failure costs only time.
func (q quickAck) Read(p []byte) (int, error) {
	_ = q.socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	return q.conn.Read(p)
}
