package cni_test

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/extensions/cni"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

// BenchmarkUnchangedPass compares a pass that finds nothing to do with an upgrade that changes nothing, on the
// newest Cilium chart in $CNI_CHARTS. All of them reach a real API server through the same door.
func BenchmarkUnchangedPass(b *testing.B) {
	versions := upstreamVersions("cilium")
	program, err := exec.LookPath("helm")
	if len(versions) == 0 || err != nil {
		b.Skip("needs helm on PATH, and CNI_CHARTS set to a folder with a Cilium chart")
	}
	RegisterTestingT(b)
	log.SetLogger(logr.Discard())
	cluster, served, home := must(sandbox.StartSeed(b.Context(), sandbox.Options{})), serveUpstream(), b.TempDir()
	entrance := testenv.OpenDoor(cluster.Config())
	b.Cleanup(func() { served.Close(); _ = cluster.Stop(); entrance.Close() })
	version, kubeconfig := versions[len(versions)-1], filepath.Join(home, "kubeconfig")
	Expect(os.WriteFile(kubeconfig, entrance.Kubeconfig(), 0o600)).To(Succeed())

	secret := kubeconfigSecret("gardener", entrance.Kubeconfig())
	ctx := actuator.WithScope(b.Context(), actuator.Scope{Secret: func(context.Context, client.ObjectKey) (*corev1.Secret, error) { return secret, nil }})
	start := func() actuator.Actuator[*network] { return must(cni.NewActuator(ctx, chartFlags(served.HTTP())...)) }
	reconcile := func(act actuator.Actuator[*network]) error {
		return act.Reconcile(ctx, logr.Discard(), cilium("version: "+version), nil)
	}
	running, spent := start(), map[string]time.Duration{}
	measure := func(name string, times int, work func() error) {
		began := time.Now()
		for range times {
			Expect(work()).To(Succeed())
		}
		spent[name] += time.Since(began) / time.Duration(times)
	}

	var reads int
	for b.Loop() {
		Expect(reconcile(running)).To(Succeed()) // Installs, or takes the release back from Helm.
		entrance.Forget()
		measure("pass", 20, func() error { return reconcile(running) })
		reads = len(entrance.Requests(testenv.All)) / 20
		measure("first-pass", 3, func() error { return reconcile(start()) })
		Expect(entrance.Requests(testenv.All)).To(HaveEach(HaveField("Method", http.MethodGet)))

		measure("sdk-upgrade", 1, func() error { return upgradeInProcess(kubeconfig, home, upstreamArchive("cilium", version)) })
		measure("helm-upgrade", 1, func() error {
			command := exec.CommandContext(ctx, program, "upgrade", "cilium", upstreamArchive("cilium", version), "--reuse-values",
				"--namespace=kube-system", "--kubeconfig="+kubeconfig, "--history-max=5", "--force-conflicts", "--qps=10000", "--burst-limit=10000")
			command.Env, command.Stderr = []string{"HOME=" + home}, os.Stderr
			return command.Run()
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(reads), "reads/pass")
	for name, total := range spent {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms/"+name)
	}
	b.ReportMetric(float64(spent["helm-upgrade"])/float64(spent["pass"]), "x-cheaper-than-helm")
	b.ReportMetric(float64(spent["sdk-upgrade"])/float64(spent["pass"]), "x-cheaper-than-sdk")
}

// upgradeInProcess is "helm upgrade" without the start of a program, and without validation in the client.
func upgradeInProcess(kubeconfig, cacheDir, archive string) error {
	flags := &genericclioptions.ConfigFlags{KubeConfig: &kubeconfig, CacheDir: &cacheDir, Namespace: new("kube-system")}
	flags.WithDiscoveryQPS(-1).WithWrapConfigFn(func(config *rest.Config) *rest.Config { config.QPS = -1; return config })
	helm := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	Expect(helm.Init(flags, "kube-system", "secret")).To(Succeed())
	upgrade := action.NewUpgrade(helm)
	upgrade.ForceConflicts = true
	upgrade.ReuseValues, upgrade.MaxHistory, upgrade.WaitStrategy, upgrade.DisableOpenAPIValidation = true, 5, kube.HookOnlyStrategy, true
	_, err := upgrade.Run("cilium", must(loader.Load(archive)), nil)
	return err
}
