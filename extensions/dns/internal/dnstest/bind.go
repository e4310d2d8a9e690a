package dnstest

import (
	"cmp"
	"fmt"
	"strings"
)

const namedConf = `key "trellis." { algorithm hmac-sha256; secret %[1]q; };
controls { };
logging { channel errors { stderr; severity critical; }; category default { errors; }; };
options {
	directory %[2]q; pid-file none; session-keyfile none;
	listen-on port %[3]d { 127.0.0.1; }; listen-on-v6 { none; };
	recursion no; dnssec-validation no; notify no; allow-transfer { key trellis.; };
};
`

// StartBIND starts the named at the given path.
func StartBIND(named string) *NameServer {
	b := &zoneFiles{daemon: newDaemon(), zones: map[string]ZoneOptions{}}
	b.writeConf = func() {
		var conf strings.Builder
		fmt.Fprintf(&conf, namedConf, b.secret, b.dir.Path(""), b.port)
		for name, options := range b.zones {
			fmt.Fprintf(&conf, "zone %q { type primary; file %q; %s };\n", name, name+".zone", namedZone(name, options))
		}
		b.write("named.conf", conf.String())
	}
	b.declare(firstZone, ZoneOptions{})
	b.start(named, "-f", "-4", "-n", "1", "-c", b.dir.Path("named.conf"))
	await(func() bool { return b.serves(firstZone) })
	return newNameServer(b)
}

func namedZone(name string, options ZoneOptions) string {
	conf := fmt.Sprintf("update-policy { deny trellis. name denied.%s. ANY; grant trellis. zonesub %s; }; %s",
		name, cmp.Or(strings.Join(options.Types, " "), "ANY"), options.BIND)
	if options.Signed {
		conf += " dnssec-policy default;"
	}
	return conf
}
