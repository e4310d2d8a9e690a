package app_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/lab/assets"
	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

// supervisor starts a server again when it dies, once there is no file named hold.
const supervisor = `#!/bin/sh
case "$*" in *--version*) exec %[1]s "$@" ;; esac
echo "$@" >"$0.args"
while :; do
	%[1]s "$@" &
	echo $! >"$0.pid"
	wait
	while [ -e "${0%%/*}/hold" ]; do sleep 0.05; done
done
`

// restorable is a seed whose etcd can be taken back in time. It is the folder of its servers' supervisors.
type restorable string

func startRestorable(ctx context.Context) (*testenv.Seed, restorable) {
	GinkgoHelper()
	specs.Needs("kube-apiserver and etcd")
	servers, err := assets.Find(ctx, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	dir := GinkgoT().TempDir()
	for _, name := range []string{assets.Etcd, assets.APIServer} {
		Expect(os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, supervisor, tether.Quote(filepath.Join(servers, name))), 0o700)).To(Succeed())
	}
	GinkgoT().Setenv("KUBEBUILDER_ASSETS", dir)
	return testenv.StartSeed(ctx), restorable(dir)
}

func (r restorable) path(name string) string { return filepath.Join(string(r), name) }

func (r restorable) read(name string) string {
	GinkgoHelper()
	text, err := os.ReadFile(r.path(name))
	Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(string(text))
}

func (r restorable) signal(server string, signal syscall.Signal) error {
	GinkgoHelper()
	pid, err := strconv.Atoi(r.read(server + ".pid"))
	Expect(err).NotTo(HaveOccurred())
	return syscall.Kill(pid, signal)
}

func (r restorable) dataDir() string {
	return regexp.MustCompile(`--data-dir=(\S+)`).FindStringSubmatch(r.read(assets.Etcd + ".args"))[1]
}

func (r restorable) snapshot() {
	GinkgoHelper()
	Expect(r.signal(assets.Etcd, syscall.SIGSTOP)).To(Succeed())
	Expect(os.CopyFS(r.path("snapshot"), os.DirFS(r.dataDir()))).To(Succeed())
	Expect(r.signal(assets.Etcd, syscall.SIGCONT)).To(Succeed())
}

// restore stops both servers, and starts them on the snapshot once meanwhile has returned.
func (r restorable) restore(meanwhile func()) {
	GinkgoHelper()
	Expect(os.WriteFile(r.path("hold"), nil, 0o600)).To(Succeed())
	for _, server := range []string{assets.APIServer, assets.Etcd} {
		Expect(r.signal(server, syscall.SIGKILL)).To(Succeed())
		Eventually(r.signal).WithArguments(server, syscall.Signal(0)).ShouldNot(Succeed())
	}
	Expect(os.RemoveAll(r.dataDir())).To(Succeed())
	Expect(os.CopyFS(r.dataDir(), os.DirFS(r.path("snapshot")))).To(Succeed())
	meanwhile()
	Expect(os.Remove(r.path("hold"))).To(Succeed())
}

var _ = It("A standby resumes the work, with the Secrets as they are, after etcd is restored from a snapshot", func(ctx SpecContext) {
	shared := seed
	DeferCleanup(func() { seed = shared })
	var servers restorable
	seed, servers = startRestorable(ctx)
	namespace = seed.Namespace(ctx)
	putPassword := func(password string) {
		GinkgoHelper()
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "credentials"}}
		Expect(controllerutil.CreateOrPatch(ctx, seed.Client, secret, func() error {
			secret.Data = map[string][]byte{"word": []byte(password)}
			return nil
		})).Error().NotTo(HaveOccurred())
	}
	putPassword("early")
	args := []string{"--secret=credentials", "--leader-election-lease-duration=4s"}
	leader := start(args...)
	kept := create(ctx, "kept")
	Eventually(stateOf(ctx, kept)).Should(Equal("Create/Succeeded"))
	servers.snapshot()

	for i := range 300 { // Far more than the servers write by themselves while the spec waits.
		Expect(seed.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("filler-", i)}})).To(Succeed())
	}
	putPassword("late")
	Eventually(stateOf(ctx, create(ctx, "lost"))).Should(Equal("Create/Succeeded"))
	health := testenv.FreeAddress()
	standby := start(append(args, "--health-bind-address="+health)...)
	Eventually(testenv.Fetch(health, "/readyz")).Should(Equal("ok"))

	servers.restore(func() { Eventually(leader).Should(gexec.Exit(1)) })

	Eventually(stateOf(ctx, kept)).Should(Equal("Create/Succeeded"))
	Eventually(stateOf(ctx, create(ctx, "new")), "45s").Should(Equal("Create/Succeeded"))
	Eventually(standby).Should(gbytes.Say("new reads early"))
	putPassword("last")
	Eventually(standby).Should(gbytes.Say("kept reads last"))
})
