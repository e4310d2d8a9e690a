package kube_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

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
