package charts_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	digest       = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	backupValues = "allNamespaces=true,volumeClaim=backups,unencrypted=true"
)

var _ = Describe("The charts", func() {
	It("install a missing CRD, and leave CRDs and objects when they are uninstalled", func(ctx SpecContext) {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "bastions.extensions.gardener.cloud"}}
		Expect(hub.Client.Delete(ctx, crd)).To(Succeed())
		Eventually(exists(ctx, hub, crd)).Should(BeFalse())
		r := newRelease(ctx, "dns")
		helm("install", "trellis-crds", chartPath("crds"), "--namespace="+r.own)
		r.install(ctx)
		record := r.newRecord()
		record.Spec.Type = "unserved"
		Expect(hub.Client.Create(ctx, record)).To(Succeed())

		helm("uninstall", "trellis-crds", r.name, "--namespace="+r.own)

		Expect(exists(ctx, hub, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: r.own, Name: r.name}})()).To(BeFalse())
		Expect(exists(ctx, hub, crd)()).To(BeTrue())
		Expect(exists(ctx, hub, record)()).To(BeTrue())
		Expect(record.DeletionTimestamp).To(BeNil())
	})

	DescribeTable("render a value", func(chart, value, want string) {
		Expect(helm("template", "second", chartPath(chart), "--set="+value)).To(ContainSubstring(want))
	},
		Entry(nil, "dns", "workerName=two", "- --worker-name=two\n"),
		Entry(nil, "dns", "image.registry=registry.example.test", `"registry.example.test/trellis-dns:devel"`),
		Entry(nil, "dns", "image.registry=unused,image.repository=localhost:5000/team/dns,image.tag=v1", `"localhost:5000/team/dns:v1"`),
		Entry(nil, "cni", "image.registry=registry.example.test/,image.digest="+digest, `"registry.example.test/trellis-cni@`+digest+`"`),
		Entry(nil, "backup", backupValues+",image.repository=mirror/backup,image.tag=v1,image.digest="+digest, `"mirror/backup:v1@`+digest+`"`),
		Entry(nil, "plant", "fullnameOverride=plants", "--leader-election-id=plants-leader-election"),
		Entry(nil, "backup", backupValues+",fullnameOverride=nightly", "serviceAccountName: nightly"),
		Entry(nil, "dns", "podSecurityContext.runAsUser=,podSecurityContext.runAsGroup=0", "runAsGroup: 0\n        runAsNonRoot: true\n        seccompProfile:"),
		Entry(nil, "backup", backupValues+",podSecurityContext.fsGroup=2000,hostNetwork=true", "fsGroup: 2000\n"),
		Entry(nil, "cni", "hostNetwork=true", "hostNetwork: true\n      dnsPolicy: ClusterFirstWithHostNet"),
		Entry(nil, "cni", "ports.metrics=9180", "--metrics-bind-address=:9180"),
		Entry(nil, "dns", "gardener.version=v1,ports.metrics=9180,podAnnotations.a=b",
			"a: b\n        prometheus.io/name: trellis-dns-second\n        prometheus.io/port: \"9180\"\n        prometheus.io/scrape: \"true\""),
		Entry(nil, "dns", "monitoring.dashboard.enabled=true", `\"title\": \"Trellis\"`),
		Entry(nil, "dns", "flags.ownership-markers=false", `"--ownership-markers=false"`),
		Entry(nil, "dns", "gardener.runtimeCluster.enabled=true", "--extension-classes=garden"),
		Entry(nil, "dns", "gardener.runtimeCluster.priorityClassName=p", "--gardener-version=unknown"),
		Entry(nil, "dns", "gardener.version=v1", "from-all-seed-scrape-targets-allowed-ports"),
		Entry(nil, "plant", "replicas=2", "kind: PodDisruptionBudget"),
		Entry(nil, "secretsync", "ownerCheck=true", "dnsrecords"),
		Entry(nil, "cni", "gardener.version=v1", "to-all-shoots-kube-apiserver-tcp-443: allowed"),
		Entry(nil, "cni", "extraRules[0].resources={addons}", "- addons"),
	)

	DescribeTable("print notes", func(chart, values, want string) {
		Expect(helm("install", "noted", chartPath(chart), "--dry-run=client", "--set="+values)).To(MatchRegexp(`(?s)\nNOTES:\n.*` + want))
	},
		Entry(nil, "dns", "hostNetwork=true", "deployment/trellis-dns-noted.*trellis doctor.*names no registry.*seedName is not set.*ports 8080 and 8081"),
		Entry(nil, "backup", backupValues, "create job --from=cronjob/trellis-backup-noted"),
		Entry(nil, "crds", "global.none=0", "trellis crds"),
	)

	DescribeTable("grant no patch of Secrets under Gardener", func(value string) {
		Expect(helm("template", chartPath("dns"), "--set="+value)).To(MatchRegexp(`- secrets\s+verbs:\s+- get\s+- list\s+- watch\s+- apiGroups`))
	},
		Entry(nil, "gardener.version=v1"),
		Entry(nil, "gardener.runtimeCluster.enabled=true"),
	)

	DescribeTable("refuse a bad value by name", func(value, complaint string) {
		output, err := tryHelm("template", chartPath("dns"), "--set="+value)
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring(complaint))
	},
		Entry(nil, "replica=2", "replica"),
		Entry(nil, "image.digest=abc", "digest"),
		Entry(nil, "image.repository=team/dns:v1", "repository"),
		Entry(nil, "ports.health=8080", "ports.metrics and ports.health are the same"),
		Entry(nil, "monitoring.enabled=true,monitoring.alerts.TrellisNoLeder.for=1m", "TrellisNoLeder is not an alert of this chart; there are TrellisNoLeader, "),
		Entry(nil, "monitoring.enabled=true,monitoring.alerts.TrellisNoLeader.threshold=1", "has no threshold"),
		Entry(nil, "monitoring.alerts.TrellisNoLeader.for=soon", "for"),
		Entry(nil, "workerName=Shard_1", "workerName"),
		Entry(nil, "flags.types=rfc2136", "flags.types cannot be set; use the value types"),
		Entry(nil, "flags.leader-election=false", "flags.leader-election cannot be set"),
	)
})
