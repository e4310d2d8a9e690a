package dnstest

import (
	"fmt"
	"strings"
)

const knotConf = `server:
  rundir: %[2]q
  listen: 127.0.0.1@%[3]d
  udp-workers: 1
  tcp-workers: 2
  background-workers: 2
  tcp-io-timeout: 10000
log:
  - target: stderr
    any: critical
database:
  storage: %[2]q
key:
  - id: trellis.
    algorithm: hmac-sha256
    secret: %[1]s
acl:
  - id: transfer
    key: trellis.
    action: transfer
template:
  - id: default
    storage: %[2]q
    zonefile-sync: -1
    journal-content: none
`

const knotZone = `acl:
  - id: %[1]s
    key: trellis.
    action: update
%[2]s
zone:
  - domain: %[1]s
    acl: [%[1]s, transfer]
    dnssec-signing: %[3]t
`

// StartKnot starts the knotd at the given path.
func StartKnot(knotd string) *NameServer {
	k := &zoneFiles{daemon: newDaemon(), zones: map[string]ZoneOptions{}}
	k.writeConf = func() {
		var conf strings.Builder
		fmt.Fprintf(&conf, knotConf, k.secret, k.dir.Path(""), k.port)
		for name, options := range k.zones {
			types := ""
			if len(options.Types) > 0 {
				types = "    update-type: [" + strings.Join(options.Types, ", ") + "]"
			}
			fmt.Fprintf(&conf, knotZone, name, types, options.Signed)
		}
		k.write("knot.conf", conf.String())
	}
	k.declare(firstZone, ZoneOptions{})
	k.start(knotd, "-c", k.dir.Path("knot.conf"))
	await(func() bool { return k.serves(firstZone) })
	return newNameServer(k)
}
