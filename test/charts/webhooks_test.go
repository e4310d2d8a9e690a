package charts_test

import (
	"context"
	"fmt"
	"net"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
)

const webhookName = "gardener-extension-addon"

func addonChart() string { return testenv.Root("example/addon/chart") }

var _ = Describe("A chart with webhooks, and only its permissions,", func() {
	var (
		r          *release
		address    string
		local      []string
		mutating   *admissionregistrationv1.MutatingWebhookConfiguration
		validating *admissionregistrationv1.ValidatingWebhookConfiguration
	)
	BeforeEach(func(ctx context.Context) {
		r, address = newRelease(ctx, "addon"), testenv.FreeAddress()
		r.name, r.chart, r.main = "addon", addonChart(), "example/addon"
		host, port, _ := net.SplitHostPort(address)
		local = []string{"webhooks.port=" + port, "flags.webhook-config-server-host=" + host, "flags.webhook-drain-period=0s"}
		mutating = &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: webhookName}}
		validating = &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: mutating.ObjectMeta}
		DeferCleanup(func(ctx context.Context) {
			for _, registration := range []client.Object{mutating, validating} {
				Expect(client.IgnoreNotFound(hub.Client.Delete(ctx, registration))).To(Succeed())
			}
		})
	})
	entries := func(ctx context.Context) (int, error) {
		mutating.Webhooks, validating.Webhooks = nil, nil
		_, err := exists(ctx, hub, mutating)()
		if err == nil {
			_, err = exists(ctx, hub, validating)()
		}
		return len(mutating.Webhooks) + len(validating.Webhooks), err
	}
	stop := func() {
		GinkgoHelper()
		Eventually(r.process.Terminate()).Should(gexec.Exit(0))
		Expect(string(r.process.Err.Contents())).NotTo(ContainSubstring("is forbidden"))
	}

	It("has them called on plain Kubernetes, keeps them through an upgrade, and removes them with the release", func(ctx SpecContext) {
		values := append(local, "flags.webhook-config-mode=url", "flags.webhook-config-url="+address) // There is no kube-proxy.
		r.install(ctx, values...)
		r.run(ctx)
		Eventually(entries).WithContext(ctx).Should(Equal(2))
		Expect(r.may(ctx, "create", admissionregistrationv1.GroupName, "mutatingwebhookconfigurations", "")).To(BeFalse())
		misspelt := &extensionsv1alpha1.Extension{ObjectMeta: r.meta("addon")}
		misspelt.Spec.Type, misspelt.Spec.ProviderConfig = "addon", &runtime.RawExtension{Raw: []byte(`{"greting":"Hi"}`)}
		Eventually(func() error { return hub.Client.Create(ctx, misspelt.DeepCopy(), client.DryRunAll) }).
			Should(MatchError(ContainSubstring("spec.providerConfig.greting")))
		stop()

		r.install(ctx, append(values, "replicas=3")...)
		Expect(entries(ctx)).To(Equal(2))
		helm("uninstall", r.name, "--namespace="+r.own)
		Expect(entries(ctx)).To(BeZero())
	})

	It("registers its Service under Gardener, and takes that back when they are switched off", func(ctx SpecContext) {
		needSeedPriority(ctx)
		values := append(local, "gardener.version=v1.155.2", "gardener.seed.name=north")
		r.install(ctx, values...)
		r.run(ctx)
		Eventually(entries).WithContext(ctx).Should(Equal(2))
		stop()

		registered := mutating.Webhooks[0].ClientConfig.Service
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: registered.Namespace, Name: registered.Name}}
		Expect(exists(ctx, hub, service)()).To(BeTrue())
		Expect(service.Spec.Ports).To(ConsistOf(HaveField("Port", *registered.Port)))
		port := service.Spec.Ports[0].TargetPort.IntVal
		Expect(address).To(HaveSuffix(fmt.Sprint(":", port)))
		Expect(r.pod.Spec.Containers[0].Ports).To(ContainElement(HaveField("ContainerPort", port)))
		for key, value := range service.Spec.Selector {
			Expect(r.pod.Labels).To(HaveKeyWithValue(key, value))
		}
		for _, from := range []string{"from-world-to-ports", "from-all-webhook-targets-allowed-ports"} {
			Expect(service.Annotations["networking.resources.gardener.cloud/"+from]).To(MatchJSON(fmt.Sprintf(`[{"protocol":"TCP","port":%d}]`, port)))
		}

		r.install(ctx, append(values, "webhooks.enabled=false")...)
		Expect(exists(ctx, hub, service)()).To(BeFalse())
		r.run(ctx)
		Eventually(entries).WithContext(ctx).Should(BeZero())
		stop()
	})
})

var _ = Describe("A chart", func() {
	It("names the runtime cluster's webhooks as the binary does", func() {
		Expect(helm("template", addonChart(), "--namespace=runtime-extension-addon", "--set=gardener.runtimeCluster.enabled=true")).To(And(
			ContainSubstring(`  name: "`+webhookName+`-runtime"`),
			ContainSubstring(`{name: WEBHOOK_CONFIG_NAMESPACE, value: "runtime-extension-addon"}`),
			ContainSubstring("from-world-to-ports"),
		))
	})

	It("gives two Services two names, whatever the release is called", func() {
		manifest := helm("template", webhookName, addonChart(), "--set=monitoring.enabled=true")
		Expect(strings.Count(manifest, "kind: Service\nmetadata:\n  name: \""+webhookName+"\"\n")).To(Equal(1))
		Expect(manifest).To(And(ContainSubstring(`  name: "`+webhookName+`-metrics"`), ContainSubstring(`job="`+webhookName+`-metrics"`)))
	})

	It("that asks for no webhooks has nothing of them", func() {
		Expect(helm("template", chartPath("dns"), "--set=gardener.version=v1")).NotTo(MatchRegexp("(?i)webhook"))
	})

	DescribeTable("refuses a bad value for webhooks by name", func(chart func() string, value, complaint string) {
		output, err := tryHelm("template", chart(), "--set="+value)
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring(complaint))
	},
		Entry(nil, func() string { return chartPath("dns") }, "webhooks.port=9443", "this extension has none"),
		Entry(nil, addonChart, "webhooks.port=443", "webhooks/port"),
		Entry(nil, addonChart, "webhooks.port=8080", "serve metrics and health"),
		Entry(nil, addonChart, "flags.webhook-config-server-port=9443", "use the value webhooks.port"),
	)
})
