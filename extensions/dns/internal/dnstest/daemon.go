package dnstest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/lab/tether"
)

const (
	emptyZone = "$TTL 60\n@ SOA localhost. hostmaster 1 3600 600 86400 1\n@ NS localhost.\n"
	// firstZone shows that a server has started.
	firstZone = "ready.test"
)

// daemon is what BIND, Knot and PowerDNS have in common: a process with a folder, a port and a key.
type daemon struct {
	dir     *tether.Tether
	process *exec.Cmd
	port    int
	secret  string
}

func newDaemon() daemon {
	dir, err := tether.New()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return daemon{dir: dir, port: freePort(), secret: base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
}

func freePort() int {
	probe, err := dnsserver.Start() // It knows how to find a port that is free for both protocols.
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	defer probe.Close()
	addr, err := net.ResolveTCPAddr("tcp", probe.Addr())
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return addr.Port
}

func (d *daemon) start(program string, args ...string) {
	d.process = d.dir.Command(program, args...)
	d.process.Stderr = os.Stderr
	gomega.Expect(d.process.Start()).To(gomega.Succeed())
}

func (d *daemon) Addr() string { return fmt.Sprintf("127.0.0.1:%d", d.port) }

func (d *daemon) SecretData() map[string][]byte {
	return map[string][]byte{"server": []byte(d.Addr()), "tsigKeyName": []byte("trellis."), "tsigSecret": []byte(d.secret)}
}

func (d *daemon) Close() error {
	d.dir.Cut()
	_ = d.process.Wait() // It reports the kill.
	return d.dir.Close()
}

func (d *daemon) write(file, content string) {
	gomega.Expect(os.WriteFile(d.dir.Path(file+".new"), []byte(content), 0o600)).To(gomega.Succeed())
	gomega.Expect(os.Rename(d.dir.Path(file+".new"), d.dir.Path(file))).To(gomega.Succeed())
}

// reloadUntil repeats its signal, because a server ignores one that comes while it is still loading.
func (d *daemon) reloadUntil(done func() bool) {
	var signaled time.Time
	await(func() bool {
		if time.Since(signaled) > 200*time.Millisecond {
			gomega.Expect(d.process.Process.Signal(syscall.SIGHUP)).To(gomega.Succeed())
			signaled = time.Now()
		}
		return done()
	})
}

func await(done func() bool) {
	gomega.EventuallyWithOffset(1, done, time.Minute, 2*time.Millisecond).Should(gomega.BeTrue(), "the DNS server did not get ready")
}

func (d *daemon) serves(zone string) bool { return d.has(zone, "SOA") }

func (d *daemon) has(name, recordType string) bool {
	values, _ := dnsserver.Lookup(context.Background(), d.Addr(), name, recordType)
	return len(values) > 0
}

// zoneFiles is a daemon that reads its zones from files, and its configuration anew on SIGHUP.
type zoneFiles struct {
	daemon
	zones     map[string]ZoneOptions
	writeConf func()
}

func (z *zoneFiles) declare(name string, options ZoneOptions) {
	z.zones[name] = options
	z.write(name+".zone", emptyZone)
	z.writeConf()
}

func (z *zoneFiles) addZone(name string, options ZoneOptions) {
	z.declare(name, options)
	z.reloadUntil(func() bool { return z.serves(name) })
	await(func() bool { return !options.Signed || z.has(name, "NSEC") })
}

func (z *zoneFiles) removeZones(names ...string) {
	for _, name := range names {
		delete(z.zones, name)
	}
	z.writeConf()
	z.reloadUntil(func() bool { return !slices.ContainsFunc(names, z.serves) })
	for _, name := range names {
		_ = os.Remove(z.dir.Path(name + ".zone.jnl")) // BIND would replay it into a new zone of that name.
	}
}

// configure knows that the server has read the options when it serves a zone that was declared along with them.
func (z *zoneFiles) configure(name string, options ZoneOptions) {
	z.zones[name] = options
	z.addZone("reloaded.test", ZoneOptions{})
	z.removeZones("reloaded.test")
}
