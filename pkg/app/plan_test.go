package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"golang.org/x/text/encoding/unicode"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("A plan", func() {
	BeforeEach(needNamespace)
	mirroring := []string{"--mirror", "--secret=login"}
	card := func(word string) string {
		return fmt.Sprintf("apiVersion: extensions.gardener.cloud/v1alpha1\nkind: Extension\nmetadata: {name: card, namespace: %s}\n"+
			"spec:\n  type: %[1]s\n  providerConfig: {word: %s}\n", namespace, word)
	}
	login := func(token string) string {
		return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: %s}\nstringData: {token: %s}\n", namespace, token)
	}
	file := func(text string) string {
		path := filepath.Join(GinkgoT().TempDir(), "manifests.yaml")
		Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		return "--plan=" + path
	}
	run := func(code int, args ...string) (out, complaint string) {
		GinkgoHelper()
		session := start(args...)
		Eventually(session).Should(gexec.Exit(code))
		return string(session.Out.Contents()), string(session.Err.Contents())
	}
	plan := func(code int, args ...string) string {
		GinkgoHelper()
		out, complaint := run(code, append(args, mirroring...)...)
		return out + complaint
	}
	// applied leaves the card reconciled, with the extension still running and leading.
	applied := func(ctx context.Context) extension {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "login"}, StringData: map[string]string{"token": "open-sesame"}}
		Expect(seed.Client.Create(ctx, secret)).To(Succeed())
		start(mirroring...)
		obj := create(ctx, "card", func(obj extension) { obj.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"word":"old"}`)} })
		Eventually(stateOf(ctx, obj)).Should(Equal("Create/Succeeded"))
		return obj
	}

	It("shows what new manifests would make, with their own Secret masked, and leaves no trace", func(ctx context.Context) {
		out := plan(1, file(card(`"a\e[2Jb\u202e"`)+login("open-sesame")), "--seed-name=here")
		Expect(out).To(Equal(strings.ReplaceAll(`Extension NS/card
  create ConfigMap NS/card
    + data:
    +   login: me:[redacted]
    +   word: "a\e[2Jb\u202e"

Not served by this extension: Secret NS/login
Seed here: of 1 object, 1 would change something (0 disruptive), and 0 have no complete plan.
`, "NS", namespace)))
		Expect(objects.List[*corev1.ConfigMap](ctx, seed.Client, seed.Client.Scheme(), client.InNamespace(namespace))).To(BeEmpty())
		Expect(objects.List[*coordinationv1.Lease](ctx, seed.Client, seed.Client.Scheme(), client.InNamespace(namespace))).To(BeEmpty())
	})

	It("compares with what is there, beside the running extension", func(ctx context.Context) {
		applied(ctx)
		Expect(plan(0, "--plan-all")).To(HavePrefix("Seed "))
		plan(0, file(card("old")))
		Expect(plan(1, file(card("new")))).To(And(ContainSubstring("    -   word: old\n    +   word: new\n"), ContainSubstring("only on request")))
		Expect(plan(1, "--plan-all", file(login("new-sesame")))).To(And(ContainSubstring("update ConfigMap"), Not(ContainSubstring("sesame"))))

		var whole struct {
			Objects []struct {
				Name    string
				Changes []struct{ Action, Before, After string }
			}
		}
		Expect(json.Unmarshal([]byte(plan(1, file(card("new")), "--plan-format=json")), &whole)).To(Succeed())
		Expect(whole.Objects).To(HaveExactElements(HaveField("Changes", HaveExactElements(
			And(HaveField("Action", "update"), HaveField("Before", ContainSubstring("word: old")), HaveField("After", ContainSubstring("word: new")))))))
	})

	It("sees past a pause only for an object that is asked about", func(ctx context.Context) {
		obj := applied(ctx)
		paused := obj.DeepCopy()
		paused.Annotations, paused.Spec.ProviderConfig.Raw = map[string]string{operation.AnnotationPaused: "true"}, []byte(`{"word":"new"}`)
		Expect(seed.Client.Patch(ctx, paused, client.MergeFrom(obj))).To(Succeed())
		Expect(plan(0, "--plan-all")).To(ContainSubstring("Nothing would be done: paused"))
		Expect(plan(1, file(card("new")))).To(ContainSubstring("until it is resumed"))
	})

	It("reads standard input, in the forms that kubectl and Windows write", func() {
		windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll("# a card\n---\n"+card("new")+login("open-sesame")+"---\n", "\n", "\r\n"))
		Expect(err).NotTo(HaveOccurred())
		list := "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(card("new")+"status: {lastOperation: {type: Migrate, state: Succeeded}}", "\n", "\n  ") + "\n" + login("open-sesame")
		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		for _, text := range []string{windows, "\ufeff" + list} {
			probe := exec.Command(self, append(mirroring, "--plan=-", "--kubeconfig="+seed.Kubeconfig())...)
			probe.Env, probe.Stdin = append(os.Environ(), probeType+"="+namespace), strings.NewReader(text)
			out, _ := probe.CombinedOutput()
			Expect(string(out)).To(ContainSubstring("+   word: new\n"))
			Expect(probe.ProcessState.ExitCode()).To(Equal(1))
		}
	})

	It("names an actuator that has none, and does not call it", func(ctx context.Context) {
		create(ctx, "card")
		out, complaint := run(2, "--plan-all")
		Expect(out).To(And(ContainSubstring("has no plan"), Not(ContainSubstring("begin")), Not(ContainSubstring("leading"))))
		Expect(complaint).To(ContainSubstring("Extension %s/card", namespace))
	})

	It("refuses a write that would be real", func() {
		Expect(plan(2, file(card("new")), "--stray")).To(ContainSubstring("a plan must write nothing"))
	})

	DescribeTable("exits with 2", func(flag func() string, cause string) {
		Expect(plan(2, flag())).To(And(ContainSubstring(cause), Not(ContainSubstring("sesame"))))
	},
		Entry("if the operation would fail", func() string { return file(card("new")) }, "create the Secret"),
		Entry("for an empty name, which must not start the extension", func() string { return "--plan=" }, "name a file"),
		Entry("for a file without objects", func() string { return file("# nothing\n") }, "has no objects"),
		Entry("for another's objects", func() string { return file(strings.Replace(card("new"), "type: ", "type: x", 1)) }, "spec.type"),
		Entry("for a mistyped field", func() string { return file(strings.Replace(card("new"), "providerConfig", "providerconfig", 1)) }, `unknown field "spec.providerconfig"`),
		Entry("for a mistyped kind", func() string { return file(strings.Replace(card("new"), "kind: Extension", "kind: Extensoin", 1)) }, "correct its kind"),
		Entry("for an object without a kind", func() string {
			return file(card("new") + strings.Replace(login("open-sesame"), "kind: Secret\n", "", 1))
		}, "document 2: it is no Kubernetes object"),
		Entry("for a type in the wrong case", func() string { return file(strings.Replace(card("new"), "type: t", "type: T", 1)) }, "which nothing would serve"),
		Entry("for a mistyped group", func() string { return file(strings.Replace(card("new"), "extensions.", "extension.", 1)) }, "correct its kind and apiVersion"),
		Entry("for an invalid name", func() string { return file(strings.Replace(card("new"), "name: card", "name: My Card", 1)) }, "metadata.name"),
		Entry("for a password that YAML takes for an alias", func() string { return file(login("*sesame")) }, "put it in quotes"),
		Entry("for one that it takes for a map", func() string { return file(login("{{sesame}}")) }, "put it in quotes"),
		Entry("for broken YAML", func() string { return file(card("new") + "\tstatus: {}") }, "line 7"),
		Entry("for an object that comes twice", func() string { return file(card("a") + "---\n" + card("b")) }, "twice"),
		Entry("for an endless file", func() string { return "--plan=/dev/zero" }, "limit of 64 MiB"),
	)

	It("leaves a provider its own flag of that name", func(ctx context.Context) {
		a := app.New("own")
		own := a.Flags().String("plan", "", "the tariff")
		Expect(a.Run(ctx, []string{"--plan=gold"})).To(MatchError(ContainSubstring("nothing to run")))
		Expect(*own).To(Equal("gold"))
	})
})

var _ = Describe("--deletion-policy", func() {
	BeforeEach(needNamespace)

	It("makes orphan the default", func(ctx context.Context) {
		session, obj := start("--deletion-policy=Orphan"), create(ctx, "kept")
		Eventually(stateOf(ctx, obj)).Should(Equal("Create/Succeeded"))
		Expect(seed.Client.Delete(ctx, obj)).To(Succeed())
		Eventually(func() error { return seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj) }).Should(MatchError(ContainSubstring("not found")))
		Expect(strings.Count(string(session.Out.Contents()), "begin kept")).To(Equal(1))
	})

	It("refuses another value", func() {
		session := start("--deletion-policy=keep")
		Eventually(session).Should(gexec.Exit(2))
		Expect(string(session.Err.Contents())).To(ContainSubstring("orphan, delete"))
	})
})
