package dns_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/onsi/gomega/gstruct"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// The extension's own binary runs here, against a real API server. Its shards stand for three kinds of seed.
var _ = Describe("trellis-dns", Ordered, ContinueOnFailure, func() {
	var (
		api        *testenv.Seed
		server     *dnstest.NameServer
		route53    *dnstest.Route53
		cloudflare *dnstest.Cloudflare
		w          *world
		namespace  string
	)
	BeforeAll(func(ctx SpecContext) {
		api, server = testenv.StartSeed(ctx), dnstest.StartEmbedded()
		route53, cloudflare = dnstest.StartRoute53(), dnstest.StartCloudflare()
		DeferCleanup(server.Close)
		DeferCleanup(route53.Close)
		DeferCleanup(cloudflare.Close)
		var env []string
		for name, value := range dnstest.AWSEnv(route53.URL) {
			env = append(env, name+"="+value)
		}
		for _, flags := range [][]string{
			{"--seed-name=plain", "--ignore-operation-annotation", "--resync-period=300ms"},
			{"--seed-name=gardener", "--worker-name=gardener", "--gardener-version=v1.155.2"},
			{"--seed-name=plain", "--worker-name=unmarked", "--ignore-operation-annotation", "--ownership-markers=false"},
		} {
			testenv.StartWithEnv(env, testenv.Build(ctx, "extensions/dns/cmd/trellis-dns"), append(flags, "--kubeconfig="+api.Kubeconfig(),
				"--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0", "--cloudflare-api-url="+cloudflare.URL)...)
		}
	})

	putSecret := func(ctx context.Context, name string, data map[string][]byte) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		Eventually(func() error {
			_, err := controllerutil.CreateOrUpdate(ctx, api.Client, secret, func() error { secret.Data = data; return nil })
			return err
		}).Should(Succeed())
	}
	create := func(ctx context.Context, obj *dnsRecord) *dnsRecord {
		obj.Namespace = namespace
		Expect(api.Client.Create(ctx, obj)).To(Succeed())
		return obj
	}
	patch := func(ctx context.Context, obj *dnsRecord, change string) {
		Expect(api.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(change)))).To(Succeed())
	}
	latest := func(ctx context.Context, obj *dnsRecord) (*dnsRecord, error) {
		now := &dnsRecord{}
		return now, api.Client.Get(ctx, client.ObjectKeyFromObject(obj), now)
	}
	awaitState := func(ctx context.Context, obj *dnsRecord, operation, state string) {
		GinkgoHelper()
		Eventually(ctx, latest).WithArguments(obj).Should(HaveField("Status.LastOperation", gstruct.PointTo(SatisfyAll(
			HaveField("Type", BeEquivalentTo(operation)), HaveField("State", BeEquivalentTo(state))))))
	}
	awaitError := func(ctx context.Context, obj *dnsRecord, code gardencorev1beta1.ErrorCode, phrase string) {
		GinkgoHelper()
		Eventually(ctx, latest).WithArguments(obj).Should(HaveField("Status.LastError", gstruct.PointTo(SatisfyAll(
			HaveField("Codes", ConsistOf(code)), HaveField("Description", ContainSubstring(phrase))))))
	}
	remove := func(ctx context.Context, obj *dnsRecord) {
		GinkgoHelper()
		Expect(api.Client.Delete(ctx, obj)).To(Succeed())
		Eventually(func() error { _, err := latest(ctx, obj); return err }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	}
	events := func(ctx context.Context) ([]eventsv1.Event, error) {
		list := &eventsv1.EventList{}
		err := api.Client.List(ctx, list, client.InNamespace(namespace))
		return list.Items, err
	}
	served := func() []string { return w.values("a", "A") }

	BeforeEach(func(ctx SpecContext) {
		w, namespace = newWorld(server, rfc2136.Provider()), api.Namespace(ctx)
		putSecret(ctx, "dns", w.Secret())
	})

	It("creates, updates, repairs and deletes a record", func(ctx SpecContext) {
		obj := create(ctx, w.record("a", "A", "192.0.2.1"))
		Eventually(ctx, latest).WithArguments(obj).Should(HaveField("Status.Zone", HaveValue(Equal(w.zoneID))))
		Expect(served()).To(ConsistOf("192.0.2.1"))

		patch(ctx, obj, `{"spec":{"values":["192.0.2.2"]}}`)
		Eventually(served).Should(ConsistOf("192.0.2.2"))
		w.Put(w.name("a"), "A", "192.0.2.9")
		Eventually(served).Should(ConsistOf("192.0.2.2"))
		patch(ctx, obj, `{"spec":{"name":"`+w.name("b")+`"}}`)
		Eventually(served).Should(BeEmpty())
		Expect(w.values("b", "A")).To(ConsistOf("192.0.2.2"))

		remove(ctx, obj)
		Expect(w.values("b", "A")).To(BeEmpty())
	})

	It("serves an object that has no room for the note of its first place, and refuses a name of 300 KB", func(ctx SpecContext) {
		full, long := w.record("a", "A", "192.0.2.1"), w.record("b", "A", "192.0.2.1")
		full.Annotations, long.Spec.Name = map[string]string{"full": strings.Repeat("a", 256<<10-10)}, strings.Repeat("b", 300<<10)
		awaitState(ctx, create(ctx, full), "Create", "Succeeded")
		awaitError(ctx, create(ctx, long), misconfigured, "spec.name")
		Expect(served()).To(ConsistOf("192.0.2.1"))
		remove(ctx, full)
		remove(ctx, long)
		Expect(served()).To(BeEmpty())
	})

	It("leaves no record of a first attempt that crashed, though the name changes before the restart", func(ctx SpecContext) {
		obj := create(ctx, w.record("a", "A", "192.0.2.1"))
		awaitState(ctx, obj, "Create", "Succeeded")
		patch(ctx, obj, `{"metadata":{"annotations":{"trellis.dev/paused":"true"}}}`)
		Eventually(ctx, events).Should(ContainElement(HaveField("Reason", "Paused")))
		Expect(api.Client.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"status":null}`)))).To(Succeed())

		patch(ctx, obj, `{"metadata":{"annotations":{"trellis.dev/paused":null}},"spec":{"name":"`+w.name("b")+`"}}`)

		awaitState(ctx, obj, "Create", "Succeeded")
		Expect(w.values("b", "A")).To(ConsistOf("192.0.2.1"))
		Expect(served()).To(BeEmpty())
	})

	It("plans an adoption, reports what it drops, and lets the record go", func(ctx SpecContext) {
		pool := []string{"192.0.2.1", "192.0.2.2", "192.0.2.3"}
		obj := w.existing("a", "A", pool...)
		obj.APIVersion, obj.Kind, obj.Namespace = "extensions.gardener.cloud/v1alpha1", "DNSRecord", namespace
		plan := func(status int) string {
			GinkgoHelper()
			manifest, err := yaml.Marshal(obj)
			file := filepath.Join(GinkgoT().TempDir(), "record.yaml")
			Expect(errors.Join(err, os.WriteFile(file, manifest, 0o600))).To(Succeed())
			writes := w.Writes()
			session := testenv.Start(testenv.Build(ctx, "extensions/dns/cmd/trellis-dns"), "--kubeconfig="+api.Kubeconfig(), "--seed-name=plain", "--plan="+file)
			Eventually(session).Should(gexec.Exit(status))
			Expect(w.Writes()).To(Equal(writes))
			return string(session.Out.Contents())
		}
		Expect(plan(0)).To(ContainSubstring("adopt A " + w.name("a")))
		obj.Spec.Values = pool[:1]
		Expect(plan(2)).To(ContainSubstring("would lose 192.0.2.2, 192.0.2.3"))
		obj.Annotations = map[string]string{"trellis.dev/adopt": "true", "trellis.dev/deletion-policy": "orphan"}
		Expect(plan(1)).To(MatchRegexp(`- ?192\.0\.2\.3`))

		awaitState(ctx, create(ctx, obj.DeepCopy()), "Create", "Succeeded")
		Eventually(ctx, events).Should(ContainElement(HaveField("Note", ContainSubstring(strings.Join(pool, "; ")))))
		plan(0)

		remove(ctx, obj)
		Expect(served()).To(Equal(pool[:1]))
		Expect(w.marker(obj)).To(BeEmpty())
	})

	It("says what may be left when the Secret has come to name a server without the zone", func(ctx SpecContext) {
		obj := create(ctx, w.record("a", "A", "192.0.2.1"))
		awaitState(ctx, obj, "Create", "Succeeded")
		putSecret(ctx, "dns", onEmbedded().Secret())
		awaitError(ctx, obj, misconfigured, "no zone")
		remove(ctx, obj)
		Eventually(ctx, events).Should(ContainElement(SatisfyAll(HaveField("Reason", "RecordMayBeLeft"), HaveField("Note", ContainSubstring(w.name("a"))))))
	})

	It("lets go of records for a server that has never answered", func(ctx SpecContext) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { _ = silent.Close() })
		data := w.Secret()
		data["server"] = []byte(silent.Addr().String())
		putSecret(ctx, "dns", data)
		objects := w.records(10)
		for _, obj := range objects {
			create(ctx, obj)
		}
		Eventually(func() (waiting int) {
			for _, obj := range objects {
				if now, _ := latest(ctx, obj); actuator.Condition(now, "Created") != nil {
					waiting++
				}
			}
			return waiting
		}).Should(BeNumerically(">=", 9))
		Expect(silent.Close()).To(Succeed())
		for _, obj := range objects {
			remove(ctx, obj)
		}
	})

	DescribeTable("lets objects trade names", func(ctx SpecContext, types ...string) {
		var objects []*dnsRecord
		for i, recordType := range types {
			value := map[string]string{"A": "192.0.2.%d", "CNAME": "t%d.other.test"}[recordType]
			objects = append(objects, create(ctx, w.record(fmt.Sprint("r", i), recordType, fmt.Sprintf(value, i))))
			awaitState(ctx, objects[i], "Create", "Succeeded")
		}
		for i, obj := range objects {
			patch(ctx, obj, fmt.Sprintf(`{"spec":{"name":"r%d.%s"}}`, (i+1)%len(objects), w.zone))
		}
		for _, obj := range objects {
			awaitState(ctx, obj, "Reconcile", "Succeeded")
			Eventually(w.served).WithArguments(obj).Should(Equal(obj.Spec.Values))
			Expect(w.marker(obj)).To(ConsistOf(ContainSubstring("name=" + obj.Name + " ")))
		}
		for _, obj := range objects {
			remove(ctx, obj)
		}
		for i, recordType := range types {
			old := w.record(fmt.Sprint("r", i), recordType)
			Expect(append(w.served(old), w.marker(old)...)).To(BeEmpty())
		}
	}, Entry("in a pair", "A", "A"), Entry("in a ring", "A", "A", "A"), Entry("with a CNAME", "A", "CNAME"))

	It("lets objects trade names when markers are off", func(ctx SpecContext) {
		objects := w.records(2)
		for _, obj := range objects {
			obj.Labels = map[string]string{"trellis.dev/worker-name": "unmarked"}
			awaitState(ctx, create(ctx, obj), "Create", "Succeeded")
		}
		for i, obj := range objects {
			patch(ctx, obj, fmt.Sprintf(`{"spec":{"name":"r%d.%s"}}`, 1-i, w.zone))
			awaitState(ctx, obj, "Reconcile", "Succeeded")
		}
		Expect(append(w.values("r0", "A"), w.values("r1", "A")...)).To(HaveLen(2))
	})

	It("gives nobody the old name of an object that cannot have its new one", func(ctx SpecContext) {
		w.Put(w.name("foreign"), "A", "192.0.2.9")
		stuck, next := create(ctx, w.record("a", "A", "192.0.2.1")), create(ctx, w.record("b", "A", "192.0.2.2"))
		awaitState(ctx, stuck, "Create", "Succeeded")
		awaitState(ctx, next, "Create", "Succeeded")
		patch(ctx, stuck, `{"spec":{"name":"`+w.name("foreign")+`"}}`)
		awaitError(ctx, stuck, misconfigured, "conflict")
		patch(ctx, next, `{"spec":{"name":"`+w.name("a")+`"}}`)
		awaitError(ctx, next, misconfigured, "conflict")
		Expect(served()).To(ConsistOf("192.0.2.1"))
	})

	It("reports each kind of bad input, changes nothing, and heals once it is corrected", func(ctx SpecContext) {
		writes := w.Writes()
		obj := w.record("a", "A", "2001:db8::1")
		obj.Spec.Name, obj.Spec.SecretRef = "a.unknown.test", corev1.SecretReference{Name: "late", Namespace: "kube-system"}
		awaitError(ctx, create(ctx, obj), misconfigured, "spec.values[0]")
		patch(ctx, obj, `{"spec":{"values":["192.0.2.1"]}}`)
		awaitError(ctx, obj, misconfigured, "--allow-cross-namespace-secrets")
		patch(ctx, obj, `{"spec":{"secretRef":{"namespace":null}}}`)
		awaitError(ctx, obj, misconfigured, `"late" not found`)

		data := w.Secret()
		delete(data, "tsigSecret")
		putSecret(ctx, "late", data)
		awaitError(ctx, obj, misconfigured, "key tsigSecret")
		data["tsigSecret"] = []byte("d3Jvbmc=")
		putSecret(ctx, "late", data)
		awaitError(ctx, obj, unauthenticated, "BADSIG")
		putSecret(ctx, "late", w.Secret())
		awaitError(ctx, obj, misconfigured, "no zone for a.unknown.test")
		Expect(w.Writes()).To(Equal(writes))

		patch(ctx, obj, `{"spec":{"name":"`+w.name("a")+`"}}`)
		Eventually(ctx, latest).WithArguments(obj).Should(HaveField("Status.LastError", BeNil()))
		Eventually(served).Should(ConsistOf("192.0.2.1"))
	})

	It("adopts an unmarked record unasked only under Gardener", func(ctx SpecContext) {
		w.Put(w.name("a"), "A", "192.0.2.9")
		w.Put(w.name("b"), "A", "192.0.2.9")
		plain, managed := create(ctx, w.record("a", "A", "192.0.2.1")), w.record("b", "A", "192.0.2.1")
		managed.Labels = map[string]string{"trellis.dev/worker-name": "gardener"}
		awaitState(ctx, create(ctx, managed), "Create", "Succeeded")
		awaitError(ctx, plain, misconfigured, "conflict")

		patch(ctx, plain, `{"metadata":{"annotations":{"trellis.dev/adopt":"true"}}}`)
		Eventually(served).Should(ConsistOf("192.0.2.1"))
	})

	It("hands a record from one seed to another", func(ctx SpecContext) {
		obj := create(ctx, w.record("a", "A", "192.0.2.1"))
		Eventually(served).Should(HaveLen(1))
		patch(ctx, obj, `{"metadata":{"annotations":{"gardener.cloud/operation":"migrate"}}}`)
		awaitState(ctx, obj, "Migrate", "Succeeded")
		remove(ctx, obj)
		Expect(served()).To(HaveLen(1))

		obj = w.record("a", "A", "192.0.2.1")
		obj.Labels = map[string]string{"trellis.dev/worker-name": "gardener"}
		obj.Annotations = map[string]string{"gardener.cloud/operation": "restore"}
		awaitState(ctx, create(ctx, obj), "Restore", "Succeeded")
		Expect(w.values("_trellis-a.a", "TXT")).To(ConsistOf(ContainSubstring("seed=gardener ")))
		remove(ctx, obj)
		Expect(served()).To(BeEmpty())
	})

	It("serves the example manifests", func(ctx SpecContext) {
		for file, example := range map[string]struct {
			service dnstest.Service
			secret  string
		}{"record.yaml": {server, "dns"}, "route53.yaml": {route53, "route53"}, "cloudflare.yaml": {cloudflare, "cloudflare"}} {
			content, err := os.ReadFile(testenv.Root("example/dns/" + file))
			Expect(err).NotTo(HaveOccurred())
			documents, obj := strings.Split(string(content), "\n---\n"), &dnsRecord{}
			Expect(yaml.UnmarshalStrict([]byte(documents[len(documents)-1]), obj)).To(Succeed())
			id := example.service.AddZone("example.test")
			putSecret(ctx, example.secret, example.service.Secret())
			Eventually(ctx, latest).WithArguments(create(ctx, obj)).Should(HaveField("Status.Zone", HaveValue(Equal(id))), file)
			remove(ctx, obj)
		}
	})
})
