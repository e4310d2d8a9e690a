package kube_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
)

const kubeconfig = `
current-context: west
contexts: [{name: west, context: {cluster: one, user: me}}]
clusters: [{name: one, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: me, user: {token: secret}}]
`

func TestLoadNamesTheFault(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "my config")
	t.Setenv("KUBECONFIG", path)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	load := func(flags kube.Flags, oldNew ...string) (*kube.Cluster, error) {
		g.Expect(os.WriteFile(path, []byte(strings.NewReplacer(oldNew...).Replace(kubeconfig)), 0o600)).To(Succeed())
		return flags.Load()
	}
	g.Expect(new(kube.Flags).Load()).Error().To(MatchError(ContainSubstring("there is no context in " + path)))
	g.Expect(load(kube.Flags{}, "current-context: west", "")).Error().To(MatchError(ContainSubstring(`no current-context, so one of ["west"]`)))
	g.Expect(load(kube.Flags{}, "cluster: one", "cluster: two")).Error().To(MatchError(ContainSubstring(`west names the cluster "two"`)))
	g.Expect(load(kube.Flags{}, "user: me", "user: you")).Error().To(MatchError(ContainSubstring(`west names the user "you"`)))
	g.Expect(load(kube.Flags{}, "user: me", "user: you", "https://", "")).To(HaveField("Name", "west"))
	g.Expect(load(kube.Flags{})).To(HaveField("Flags", ""))
	g.Expect(load(kube.Flags{Kubeconfig: path, Context: "west", Namespace: "team"})).To(HaveField("Flags", " -n team --context west --kubeconfig '"+path+"'"))
}

// parse binds the flags of one cluster, or of two if there is a target.
func parse(t *testing.T, line string, target *kube.Flags) *kube.Flags {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "config")
	g.Expect(os.WriteFile(path, []byte(kubeconfig), 0o600)).To(Succeed())
	t.Setenv("KUBECONFIG", path)
	cmd, flags := &cobra.Command{}, &kube.Flags{}
	if target == nil {
		flags.Bind(cmd)
		flags.BindNamespace(cmd)
	} else {
		flags.BindWithTarget(cmd, target)
	}
	g.Expect(cmd.ParseFlags(strings.Fields(line))).To(Succeed())
	return flags
}

func TestHintsCarryTheFlagsButNoSecret(t *testing.T) {
	flags := parse(t, "-n team --as ann --as-group ops --as-group c;d --token hunter2 --server https://ann:hunter2@127.0.0.1:2 "+
		"--insecure-skip-tls-verify --request-timeout 3", nil)
	NewWithT(t).Expect(flags.Load()).To(And(
		HaveField("Name", "https://127.0.0.1:2"), HaveField("Config.BearerToken", "hunter2"), HaveField("Config.Timeout", 3*time.Second),
		HaveField("Flags", " -n team --as=ann --as-group=ops --as-group='c;d' --server=https://127.0.0.1:2 --insecure-skip-tls-verify=true --request-timeout=3"),
	))
}

func TestBadOverridesAreRefused(t *testing.T) {
	for line, message := range map[string]string{
		"--request-timeout soon": "write it as 10s", "--request-timeout -1s": "write it as 10s",
		"--as-group admins": "without impersonating a user", "--user you": `"you" does not exist`,
	} {
		NewWithT(t).Expect(parse(t, line, nil).Load()).Error().To(MatchError(ContainSubstring(message)), line)
	}
}

func TestTwoClustersShareOnlyWhatSuitsBoth(t *testing.T) {
	g, target := NewWithT(t), &kube.Flags{}
	source := parse(t, "--as ann --as-group ops --to-as bob --request-timeout 5s --from-request-timeout 0 --server https://127.0.0.1:2 --from-token own", target)
	g.Expect(source.Load()).To(HaveField("Config", And(
		HaveField("Impersonate", rest.ImpersonationConfig{UserName: "ann", Groups: []string{"ops"}}),
		HaveField("Host", "https://127.0.0.1:2"), HaveField("BearerToken", "own"), HaveField("Timeout", BeZero()))))
	g.Expect(target.Load()).To(HaveField("Config", And(
		HaveField("Impersonate", rest.ImpersonationConfig{UserName: "bob", Groups: []string{"ops"}}),
		HaveField("Host", "https://127.0.0.1:1"), HaveField("BearerToken", "secret"), HaveField("Timeout", 5*time.Second))))
	g.Expect(target.Named()).To(BeFalse())

	target = &kube.Flags{}
	parse(t, "--to-server https://127.0.0.1:3 --kubeconfig absent", target)
	g.Expect(target.Named()).To(BeTrue())
	g.Expect(target.Load()).Error().To(MatchError(ContainSubstring("absent")))
}
