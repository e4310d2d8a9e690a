package charts_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/seaweed"
)

func fileWith(content string) string {
	path := filepath.Join(GinkgoT().TempDir(), "file.yaml")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

// newBackupRelease has a record and its Secret in the tenant's namespace.
func newBackupRelease(ctx context.Context) *release {
	r := newRelease(ctx, "backup")
	record := r.newRecord()
	record.Spec.Type = "unserved"
	Expect(hub.Client.Create(ctx, record)).To(Succeed())
	Expect(hub.Client.Create(ctx, &corev1.Secret{ObjectMeta: r.meta(secretName)})).To(Succeed())
	return r
}

func (r *release) installCronJob(ctx context.Context, values string, args ...any) {
	GinkgoHelper()
	helm("install", r.name, r.chart, "--namespace="+r.own, "--set=monitoring.enabled=true", "--values="+fileWith(fmt.Sprintf(values, args...)))
	job := &batchv1.CronJob{}
	Expect(hub.Client.Get(ctx, client.ObjectKey{Namespace: r.own, Name: r.name}, job)).To(Succeed())
	r.pod = job.Spec.JobTemplate.Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.own, Name: "trial"}, Spec: r.pod.Spec}
	Eventually(func() error { return hub.Client.Create(ctx, pod, client.DryRunAll) }).Should(Succeed())
	Eventually(r.may).WithContext(ctx).WithArguments("list", "apiextensions.k8s.io", "customresourcedefinitions", "").Should(BeTrue())
	Eventually(r.may).WithContext(ctx).WithArguments("get", "", "secrets", r.tenant).Should(BeTrue())
}

// runJob runs the binary as the kubelet would, with a folder in the place of the volume.
func (r *release) runJob(ctx context.Context, volume string, env ...string) *gexec.Session {
	GinkgoHelper()
	container := r.pod.Spec.Containers[0]
	expand := func(text string) string {
		return regexp.MustCompile(`\$\$|\$\(\w+\)`).ReplaceAllStringFunc(text, func(match string) string {
			return map[bool]string{true: "$", false: "a-variable"}[match == "$$"]
		})
	}
	for _, from := range container.EnvFrom {
		secret := &corev1.Secret{}
		Expect(hub.Client.Get(ctx, client.ObjectKey{Namespace: r.own, Name: from.SecretRef.Name}, secret)).To(Succeed())
		for name, value := range secret.Data {
			env = append(env, name+"="+string(value))
		}
	}
	for _, variable := range container.Env {
		env = append(env, variable.Name+"="+expand(variable.Value))
	}
	var args []string
	for _, arg := range container.Args {
		for _, mount := range container.VolumeMounts {
			arg = strings.Replace(arg, "="+mount.MountPath, "="+volume, 1)
		}
		args = append(args, expand(arg))
	}
	return testenv.StartWithEnv(env, testenv.Build(ctx, "cmd/trellis"), append(args, "--kubeconfig="+r.kubeconfig(ctx))...).Wait()
}

func (r *release) expectOnlyReading(ctx context.Context) {
	GinkgoHelper()
	for _, verb := range []string{"list", "watch", "create", "update", "patch", "delete"} {
		Expect(r.may(ctx, verb, "", "secrets", r.tenant)).To(BeFalse(), "it may %s Secrets", verb)
	}
	Expect(r.may(ctx, "patch", "extensions.gardener.cloud", "dnsrecords", r.tenant)).To(BeFalse())
}

var _ = Describe("The backup chart", func() {
	const enough = "--set=namespaces={team},s3.url=s3://bucket,unencrypted=true"

	It("saves its namespaces to a bucket, encrypted, and can read no other's Secrets", func(ctx SpecContext) {
		r, store := newBackupRelease(ctx), seaweed.Start(ctx)
		identity, err := age.GenerateX25519Identity()
		Expect(err).NotTo(HaveOccurred())
		Expect(hub.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: r.own, Name: "store"},
			StringData: map[string]string{"AWS_ACCESS_KEY_ID": seaweed.Admin, "AWS_SECRET_ACCESS_KEY": seaweed.Secret},
		})).To(Succeed())
		const prefix = `a: "b" #$(AWS_SECRET_ACCESS_KEY) {{.}}`
		url := "s3://" + seaweed.Bucket + "/" + prefix
		r.installCronJob(ctx, `{namespaces: [%s], encryptTo: [%s], s3: {url: %q, endpoint: %q, secretName: store, keep: 2, keepFor: ""}}`,
			r.tenant, identity.Recipient(), url, store.Endpoint)

		// The address and the key must come from the chart. What stands in for them otherwise is on loopback too.
		unset := slices.Concat(store.Env(), []string{"AWS_ENDPOINT_URL_S3=", "AWS_ENDPOINT_URL=http://" + testenv.FreeAddress(), "AWS_SECRET_ACCESS_KEY=wrong"})
		for range 3 {
			Expect(r.runJob(ctx, "", unset...)).To(gexec.Exit(0))
		}
		Expect(store.Keys(ctx, prefix+"/")).To(HaveExactElements(HaveSuffix(".yaml.age"), HaveSuffix(".yaml.age")))
		restore := testenv.StartWithEnv(store.Env(), testenv.Build(ctx, "cmd/trellis"),
			"restore", url, "--dry-run", "--identity="+fileWith(identity.String()), "--kubeconfig="+remote.Kubeconfig()).Wait()
		Expect(restore).To(gexec.Exit(0))
		Expect(string(restore.Out.Contents())).To(And(ContainSubstring("dnsrecord/www"), ContainSubstring("secret/"+secretName)))

		r.expectOnlyReading(ctx)
		for _, other := range []string{r.own, "kube-system"} {
			Expect(r.may(ctx, "get", "", "secrets", other)).To(BeFalse())
		}
	})

	It("saves the namespaces that match to a volume, and lists Secrets only on a hub", func(ctx SpecContext) {
		r, fleet, volume := newBackupRelease(ctx), newRelease(ctx, "backup"), GinkgoT().TempDir()
		synced := &corev1.Secret{ObjectMeta: fleet.meta("shared")}
		synced.Annotations = map[string]string{"trellis.dev/secret-type": "test"}
		Expect(hub.Client.Create(ctx, synced)).To(Succeed())
		Expect(hub.Client.Create(ctx, fleet.newSeed())).To(Succeed())
		r.installCronJob(ctx, `{allNamespaces: true, selector: "kubernetes.io/metadata.name in (%s, %s)", hubNamespaces: [%[2]s], volumeClaim: backups, unencrypted: true}`,
			r.tenant, fleet.tenant)
		Eventually(r.may).WithContext(ctx).WithArguments("list", "", "secrets", fleet.tenant).Should(BeTrue())

		Expect(r.runJob(ctx, volume)).To(gexec.Exit(0))
		Expect(os.ReadDir(volume)).To(HaveLen(2))
		Expect(os.ReadFile(filepath.Join(volume, r.tenant+".yaml"))).To(ContainSubstring("kind: Secret"))
		Expect(os.ReadFile(filepath.Join(volume, fleet.tenant+".yaml"))).To(ContainSubstring("name: shared"))
		r.expectOnlyReading(ctx)
	})

	It("alerts when the last success is too old, or there is none", func() {
		var rule struct{ Spec map[string]any }
		Expect(yaml.Unmarshal([]byte(helm("template", "trellis-backup", chartPath("backup"), "--namespace=ops", enough,
			"--set=monitoring.enabled=true", "--show-only=templates/alerts.yaml")), &rule)).To(Succeed())
		rules, err := yaml.Marshal(rule.Spec)
		Expect(err).NotTo(HaveOccurred())
		cases, err := os.ReadFile("testdata/backup-alerts.yaml")
		Expect(err).NotTo(HaveOccurred())
		output, err := exec.Command(testenv.RequireProgram("promtool", "apt-get install prometheus"), "test", "rules",
			fileWith(fmt.Sprintf("rule_files: [%q]\n%s", fileWith(string(rules)), cases))).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(output))
	})

	It("installs under the longest name that Helm allows", func(ctx SpecContext) {
		r := newRelease(ctx, "backup")
		helm("install", strings.Repeat("n", 53), chartPath("backup"), "--namespace="+r.own, enough, "--set=namespaces={"+r.tenant+"},env[0].name=AWS_EC2_METADATA_DISABLED")
	})

	DescribeTable("refuses a bad value by name", func(value, complaint string) {
		output, err := tryHelm("template", chartPath("backup"), enough, "--set="+value)
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring(complaint))
	},
		Entry(nil, "namespaces=null", "set either namespaces"),
		Entry(nil, "allNamespaces=true", "set either namespaces"),
		Entry(nil, "namespaces={-A}", "namespaces"),
		Entry(nil, "selector=a", "selector needs allNamespaces"),
		Entry(nil, "s3.url=", "set either s3.url or volumeClaim"),
		Entry(nil, "s3.keepFor=6m", "keepFor"),
		Entry(nil, "unencrypted=false", "backups hold Secrets"),
		Entry(nil, "unencrypted=false,encryptTo={AGE-SECRET-KEY-1ABC}", "holds a private key"),
	)
})
