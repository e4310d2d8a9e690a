package dnstest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/lab/tether"
)

const namedConf = `key "trellis." { algorithm hmac-sha256; secret %[1]q; };
controls { };
logging { channel errors { stderr; severity critical; }; category default { errors; }; };
options {
	directory %[2]q; pid-file none; session-keyfile none;
	listen-on port %[3]d { 127.0.0.1; }; listen-on-v6 { none; };
	recursion no; dnssec-validation no; notify no;
};
`

// bind is a running named. It has the methods of dnsserver.Server that a NameServer needs.
type bind struct {
	dir     *tether.Tether
	process *exec.Cmd
	port    int
	secret  string
	// zones maps each name to its options.
	zones map[string]string
}

// StartBIND starts the named at the given path.
func StartBIND(named string) *NameServer {
	dir, err := tether.New()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	b := &bind{dir: dir, port: freePort(), secret: base64.StdEncoding.EncodeToString([]byte(rand.Text())), zones: map[string]string{}}
	b.declare("ready.test")
	b.process = dir.Command(named, "-f", "-4", "-n", "1", "-c", dir.Path("named.conf"))
	b.process.Stderr = os.Stderr
	gomega.Expect(b.process.Start()).To(gomega.Succeed())
	gomega.Eventually(b.serves, time.Minute, 10*time.Millisecond).WithArguments("ready.test").Should(gomega.BeTrue(), "named did not start")
	return newNameServer(b)
}

func freePort() int {
	probe, err := dnsserver.Start() // It knows how to find a port that is free for both protocols.
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	defer probe.Close()
	addr, err := net.ResolveTCPAddr("tcp", probe.Addr())
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return addr.Port
}

func (b *bind) Addr() string { return fmt.Sprintf("127.0.0.1:%d", b.port) }

func (b *bind) SecretData() map[string][]byte {
	return map[string][]byte{"server": []byte(b.Addr()), "tsigKeyName": []byte("trellis."), "tsigSecret": []byte(b.secret)}
}

func (b *bind) AddZone(name string) {
	b.declare(name)
	b.reload(name, true)
}

func (b *bind) RemoveZone(name string) {
	delete(b.zones, name)
	b.writeConf()
	b.reload(name, false)
}

// RefuseQueries keeps a zone of BIND's, but lets nobody query it.
func (n *NameServer) RefuseQueries(zone string) {
	b := n.server.(*bind)
	b.zones[zone] += " allow-query { none; };"
	b.writeConf()
	b.reload(zone, false)
}

func (b *bind) Close() error {
	err := b.dir.Close()
	_ = b.process.Wait() // It reports the kill.
	return err
}

// declare adds a zone in which the key may change everything but the name "denied".
func (b *bind) declare(name string) {
	b.zones[name] = fmt.Sprintf("update-policy { deny trellis. name denied.%s. ANY; grant trellis. zonesub A AAAA CNAME TXT NS MX; };", name)
	b.write(name+".zone", "$TTL 60\n@ SOA localhost. hostmaster 1 3600 600 86400 1\n@ NS localhost.\n")
	b.writeConf()
}

func (b *bind) writeConf() {
	var conf strings.Builder
	fmt.Fprintf(&conf, namedConf, b.secret, b.dir.Path(""), b.port)
	for name, options := range b.zones {
		fmt.Fprintf(&conf, "zone %q { type primary; file %q; %s };\n", name, name+".zone", options)
	}
	b.write("named.conf", conf.String())
}

func (b *bind) write(file, content string) {
	gomega.Expect(os.WriteFile(b.dir.Path(file+".new"), []byte(content), 0o600)).To(gomega.Succeed())
	gomega.Expect(os.Rename(b.dir.Path(file+".new"), b.dir.Path(file))).To(gomega.Succeed())
}

// reload repeats its signal, because named ignores one that comes while it is still loading.
func (b *bind) reload(zone string, served bool) {
	var signaled time.Time
	gomega.Eventually(func() bool {
		if time.Since(signaled) > 200*time.Millisecond {
			gomega.Expect(b.process.Process.Signal(syscall.SIGHUP)).To(gomega.Succeed())
			signaled = time.Now()
		}
		return b.serves(zone)
	}, time.Minute, 2*time.Millisecond).Should(gomega.Equal(served))
}

func (b *bind) serves(zone string) bool {
	soa, _ := dnsserver.Lookup(context.Background(), b.Addr(), zone, "SOA")
	return len(soa) > 0
}
