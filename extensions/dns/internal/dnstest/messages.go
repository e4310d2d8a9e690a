package dnstest

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/lab/relay"
)

// Hook sees a DNS message on its way and returns what to pass on; nil cuts the connection.
type Hook func(wire []byte) []byte

// Relay reads the DNS messages on their way to a server, counts them, and lets a test step in between.
type Relay struct {
	link                      *relay.Relay
	writes, updates, messages atomic.Int64
	// Delay is how many nanoseconds each reply spends on its way, as over a long distance.
	Delay atomic.Int64
	// OnWrite sees each request for a change, and OnReply each reply to an update.
	OnWrite, OnReply atomic.Pointer[Hook]
}

func startRelay(target string) *Relay {
	r := &Relay{}
	link, err := relay.Start(target, eachMessage(r.request), r.delayed(eachMessage(r.reply)))
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	r.link = link
	return r
}

// Writes implements Service.
func (r *Relay) Writes() int { return int(r.writes.Load()) }

// Updates counts update messages, those with nothing but prerequisites too.
func (r *Relay) Updates() int { return int(r.updates.Load()) }

// Messages counts updates and queries.
func (r *Relay) Messages() int { return int(r.messages.Load()) }

func isUpdate(wire []byte) bool { return wire[2]>>3&0xf == dns.OpcodeUpdate }

func (r *Relay) request(wire []byte) []byte {
	if r.messages.Add(1); !isUpdate(wire) {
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

// delayed lets what a tap writes arrive late, without holding up what follows.
func (r *Relay) delayed(tap relay.Tap) relay.Tap {
	return func(to io.Writer, from net.Conn) {
		line := delayLine{&r.Delay, make(chan parcel, 1024)}
		go func() {
			defer close(line.parcels)
			tap(line, from)
		}()
		for p := range line.parcels {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // The other direction notices a client that has gone.
		}
	}
}

type parcel struct {
	data []byte
	due  time.Time
}

type delayLine struct {
	delay   *atomic.Int64
	parcels chan parcel
}

func (d delayLine) Write(data []byte) (int, error) {
	d.parcels <- parcel{slices.Clone(data), time.Now().Add(time.Duration(d.delay.Load()))}
	return len(data), nil
}

func eachMessage(hook Hook) relay.Tap {
	return func(to io.Writer, from net.Conn) {
		for in := (dns.Conn{Conn: from}); ; {
			wire, err := in.ReadMsgHeader(nil)
			if err != nil {
				return
			}
			if wire = hook(wire); wire == nil {
				return
			}
			if _, err := to.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(wire))), wire...)); err != nil {
				return
			}
		}
	}
}
