package cni_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

var _ = Describe("Enforcing", func() {
	BeforeEach(needShoot)

	It("only reads when nothing has changed, after a restart too, and needs no repository", func() {
		h := gardener.install(cilium(""))
		markReady()
		h.Advance(period)
		stored, calls, fetches := h.Object(), len(h.Calls()), repository.Requests.Load()
		door.Forget()

		h.Advance(2 * period)
		Expect(len(h.Calls())).To(BeNumerically(">=", calls+2))
		Expect(h.Object()).To(Equal(stored))
		Expect(door.Requests(testenv.All)).To(HaveEach(And(HaveField("Method", http.MethodGet), HaveField("Path", Not(ContainSubstring("sh.helm.release"))))))

		gardener.install(cilium(""))
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())
		Expect(repository.Requests.Load()).To(Equal(fetches))
	})

	It("repairs edited and deleted objects without a revision, and leaves what others have added", func() {
		h := gardener.install(cilium(""))
		random := config.field("data.random")
		account.delete()
		ownerLayer.delete()
		config.patch("data: {random: edited, theirs: kept}")
		role.patch("rules: []")
		agent.patch("{metadata: {labels: {" + noCleanup + ": null}}, spec: {template: {spec: {hostPID: true}}}}")

		Expect(h.Advance(period)).To(beReady())
		Expect(account.get().GetAnnotations()).To(HaveKeyWithValue("meta.helm.sh/release-name", "cilium"))
		Expect(ownerValues()).To(ContainSubstring("cronJob"))
		Expect(config.field("data")).To(And(HaveKeyWithValue("random", random), HaveKeyWithValue("theirs", "kept")))
		Expect(role.field("rules")).To(HaveLen(1))
		Expect(agent.get().GetLabels()).To(HaveKey(noCleanup))
		Expect(agent.field("spec.template.spec.hostPID")).To(BeNil())
		Expect(revisions()).To(Equal([]string{"1 deployed"}))
	})

	It("does not unpack a record of any size", func() {
		h := plain.install(cilium(""))
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		must(packer.Write(make([]byte, 1<<20)))
		Expect(packer.Close()).To(Succeed())
		huge := base64.StdEncoding.EncodeToString(bytes.Repeat(packed.Bytes(), 65))
		thing{"v1", "Secret", "kube-system", records()[0].Name}.patch("stringData: {release: " + huge + "}")
		Expect(h.Apply(cilium(""))).To(haveError("unpack to more than 64 MiB"))

		record := thing{"v1", "Secret", "kube-system", records()[0].Name}
		record.patch("stringData: {release: " + base64.StdEncoding.EncodeToString([]byte(`{"hooks":[`+strings.Repeat("{},", 50_000)+"{}]}")) + "}")
		Expect(h.Apply(cilium(""))).To(haveError("more entries than the limit of 50000"))

		record.patch("stringData: {release: damaged}")
		Expect(h.Apply(cilium(""))).To(haveError("delete the Secret, which loses that revision"))
		record.delete()
		Expect(h.Apply(cilium(""))).To(beReady())
	})

	It("does not expand the aliases that a value brings into a template without quotes", func() {
		aliased := "[&a " + strings.Repeat("x", 60_000) + strings.Repeat(", *a", 300) + "]"
		Expect(plain.apply(cilium("values: {tunnelProtocol: '" + aliased + "'}"))).To(haveError("limit of 16 MiB", misconfigured))
		Expect(records()).To(BeEmpty())
	})
})

var _ = Describe("The owner's values", func() {
	BeforeEach(needShoot)

	It("are seeded from the annotation, which goes, and never hold our overrides", func() {
		const initial = `{"debug": true, "cni": {"exclusive": true}}`
		h := plain.install(annotated(cilium(""), initialValues, initial))
		Expect(h.Object().Annotations).NotTo(HaveKey(initialValues))
		Expect(applied("debug")).To(BeTrue())
		Expect(applied("hubble.relay.enabled")).To(BeNil())
		Expect(applied("cni")).To(Equal(map[string]any{"exclusive": false}))
		Expect(h).To(haveUnapplied("overridden or dropped: cni.exclusive."))

		Expect(h.Apply(cilium("{proxyMode: ebpf, apiServer: {host: api.example.com}}"))).To(beReady())
		Expect(applied("k8sServiceHost")).To(Equal("api.example.com"))
		Expect(ownerValues()).To(Equal(initial))
	})

	It("choose the proxy mode and the chaining unless the Network does, which is reported", func() {
		h := plain.install(annotated(cilium(""), initialValues, "{kubeProxyReplacement: true, cni: {chainingMode: generic-veth}}"))
		Expect(config.field("data")).To(And(HaveKeyWithValue("kube-proxy-replacement", "true"), HaveKeyWithValue("cni-chaining-mode", "generic-veth")))
		Expect(actuator.Condition(h.Object(), settingsApplied)).To(BeNil())

		Expect(h.Apply(cilium("proxyMode: ipvs"))).To(And(beReady(), haveUnapplied("overridden or dropped: kubeProxyReplacement.")))
		Expect(config.field("data.kube-proxy-replacement")).To(Equal("false"))
		setOwnerValues("{}")
		Expect(actuator.Condition(h.Advance(period).Object(), settingsApplied)).To(BeNil())
	})

	It("lie beneath providerConfig.values, which never reach their ConfigMap", func() {
		h := plain.install(annotated(cilium("values: {a: {b: spec}}"), initialValues, "a: {b: owner, c: owner}"))
		Expect(applied("a")).To(Equal(map[string]any{"b": "spec", "c": "owner"}))
		Expect(h.Apply(cilium("values: {a: '{{ now }}'}"))).To(haveError(`providerConfig.values cannot be used: a contains "{{"`, misconfigured))
		ownerLayer.delete()
		Expect(h.Apply(cilium(""))).To(beReady())
		Expect(applied("a.b")).To(Equal("owner"))
	})

	It("may be a long file of comments, or one in UTF-16", func() {
		h := plain.install(cilium(""))
		setOwnerValues(strings.Repeat("# What the next value is for, at some length.\n", 5000) + "origin: commented")
		Expect(h.Advance(period)).To(beReady())
		Expect(applied("origin")).To(Equal("commented"))

		file := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte("origin: Köln\r\n")))
		ownerLayer.patch("{data: null, binaryData: {values.yaml: " + base64.StdEncoding.EncodeToString(file) + "}}")
		Expect(h.Advance(period)).To(beReady())
		Expect(applied("origin")).To(Equal("Köln"))
	})

	It("are seeded from the operator's defaults, may be edited, and survive their deletion", func() {
		file := filepath.Join(GinkgoT().TempDir(), "values.yaml")
		Expect(os.WriteFile(file, []byte("origin: operator"), 0o600)).To(Succeed())
		h := setup{flags: []string{"--default-values=cilium=" + file, "--registry-overwrite=mirror.example.com/"}}.install(cilium(""))
		Expect(applied("origin")).To(Equal("operator"))
		Expect(applied("image.repository")).To(Equal("mirror.example.com/cilium/cilium"))

		setOwnerValues("origin: owner # mine")
		h.Advance(period)
		Expect(applied("origin")).To(Equal("owner"))
		ownerLayer.delete()
		h.Advance(period)
		Expect(ownerValues()).To(Equal("origin: owner # mine"))
		Expect(revisions()).To(HaveLen(2))
	})

	It("are seeded once, and an annotation that comes later is reported", func() {
		h := plain.install(annotated(cilium(""), initialValues, "{}"))
		Expect(h.Object().Annotations).NotTo(HaveKey(initialValues))

		Expect(h.Edit(annotate(initialValues, "late: true"))).To(And(beReady(), actuatortest.HaveCondition("InitialValuesUsed", "False")))
		Expect(h.Object().Annotations).To(HaveKey(initialValues))
		Expect(ownerValues()).To(Equal("{}"))
		h.Edit(func(obj *network) { delete(obj.Annotations, initialValues) })
		Expect(actuator.Condition(h.Object(), "InitialValuesUsed")).To(BeNil())
	})

	It("are not kept from a first install that the server refused", func() {
		h := plain.apply(annotated(cilium(""), initialValues, "operator: {replicas: -1}"))
		Expect(h).To(haveError("replicas", misconfigured))
		Expect(h.Edit(func(obj *network) { delete(obj.Annotations, initialValues) })).To(beReady())
	})

	It("can be corrected in the annotation until the chart has taken them", func() {
		h := plain.apply(annotated(cilium(""), initialValues, "refuse: no good"))
		Expect(h).To(haveError("no good", misconfigured))
		Expect(h.Edit(annotate(initialValues, "a: ["))).To(haveError("the annotation "+initialValues, misconfigured))
		Expect(h.Edit(annotate(initialValues, "a: b"))).To(beReady())
		Expect(ownerValues()).To(Equal("a: b"))
	})
})

var _ = Describe("A running release", func() {
	BeforeEach(needShoot)

	It("stays as it was through bad input, which is named", func() {
		h := plain.install(cilium("version: 1.18.0"))
		before := config.get()
		for providerConfig, complaint := range map[string]string{
			"repository: https://charts.example.com": `unknown field "repository"`,
			"additionalPodCIDRs: [10.0.0.0/33]":      `additionalPodCIDRs[0] is "10.0.0.0/33"`,
			"version: 1.13.0":                        "version 1.13.0 of cilium is not supported",
			"version: ../../chart":                   `"../../chart" is not a chart version`,
			"version: 1.18.9":                        "chart cilium 1.18.9 cannot be had from " + repository.HTTP(),
		} {
			Expect(h.Apply(cilium(providerConfig))).To(haveError(complaint))
		}
		for text, complaint := range map[string]string{
			"a: [":                      "ConfigMap kube-system/trellis-cilium-values cannot be used",
			"a: '{{ now }}'":            `a contains "{{"`,
			"ipam: text":                "ipam must be a map",
			"refuse: no good":           "no good",
			"operator: {replicas: -1}":  "spec.replicas",
			"operator: {replicas: two}": "spec.replicas",
		} {
			setOwnerValues(text)
			Expect(h.Apply(cilium(""))).To(haveError(complaint, misconfigured))
		}
		ownerLayer.patch("data: {values.yaml: null, values.yml: '{}'}")
		Expect(h.Apply(cilium(""))).To(haveError("no text under the key values.yaml"))
		Expect(revisions()).To(Equal([]string{"1 deployed"}))
		Expect(config.get()).To(Equal(before))

		ownerLayer.delete()
		Expect(h.Settle()).To(beReady())
	})

	It("keeps its version unless one is named, and skips a minor version only when allowed to", func() {
		h := plain.install(cilium("version: 1.16.0"))
		Expect(h.Apply(cilium(""))).To(beReady())
		Expect(h.Apply(cilium("version: 1.18.0"))).To(haveError("from version 1.16.0 to 1.18.0", misconfigured))
		Expect(revisions()).To(Equal([]string{"1 deployed"}))

		Expect(h.Edit(annotate(allowUnsafe, "true"))).To(beReady())
		Expect(h.Object().Annotations).NotTo(HaveKey(allowUnsafe))
		Expect(h.Apply(cilium("version: 1.16.0"))).To(haveError("from version 1.18.0 to 1.16.0"))
		setup{flags: []string{"--default-version=cilium=1.17.0"}}.install(cilium(""))
		Expect(config.field("data.version")).To(Equal("1.17.0"))
	})

	It("gains a pod CIDR freely, but loses one only when allowed to, even to a new Network", func() {
		h := plain.install(cilium(""))
		Expect(h.Apply(cilium("additionalPodCIDRs: ['fd00::/56']"))).To(beReady())
		Expect(fmt.Sprint(h.Object().Status.IPFamilies)).To(Equal("[IPv4 IPv6]"))
		Expect(h.Apply(cilium(""))).To(haveError("without the running [fd00::/56]"))
		Expect(h.Delete()).To(beGone())

		moved := cilium("")
		moved.Spec.PodCIDR = "10.1.0.0/16"
		h = plain.apply(moved)
		Expect(h).To(haveError("without the running [100.96.0.0/11 fd00::/56]", misconfigured))
		Expect(h.Edit(annotate(allowUnsafe, "true"))).To(beReady())
		Expect(applied("ipam.operator.clusterPoolIPv4PodCIDRList")).To(ConsistOf("10.1.0.0/16"))
	})
})
