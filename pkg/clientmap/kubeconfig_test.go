package clientmap_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

var _ = Describe("A kubeconfig", func() {
	const local, me = "server: https://127.0.0.1:1", "token: " + token
	asUser := func(user string) string { return kubeconfig(local, me+"\n    "+user) }
	asCluster := func(cluster string) string { return kubeconfig(local+"\n    "+cluster, me) }
	replacing := func(old, with string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, old, with) }
	}
	toJSON := func(text string) string {
		converted, _ := yaml.YAMLToJSON([]byte(text))
		return string(converted)
	}
	plain := kubeconfig(local, me)

	// Get sends nothing, so no address here is contacted.
	DescribeTable("is refused with the field and the cure, and without its credentials", func(text, field, cure string) {
		_, err := newMap(clientmap.Options{}).Get(alice, secretOf(text))
		Expect(err).To(MatchError(And(ContainSubstring("Secret access"), ContainSubstring(field), ContainSubstring(cure))))
		Expect(err.Error()).NotTo(ContainSubstring(token[:6]))
		Expect(actuator.Codes(err)).To(ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))
	},
		Entry("exec", asUser("exec: {command: login}"), "users[me].exec", "token"),
		Entry("exec of an unused user", plain+"- name: other\n  user: {exec: {command: login}}", "users[other].exec", "token"),
		Entry("auth provider", asUser("auth-provider: {name: oidc}"), "users[me].auth-provider", "token"),
		Entry("token file", asUser("tokenFile: t"), "users[me].tokenFile", "in token"),
		Entry("certificate file", asUser("client-certificate: c"), "users[me].client-certificate ", "--flatten"),
		Entry("key file", asUser("client-key: k"), "users[me].client-key ", "--flatten"),
		Entry("as", asUser("as: root"), "users[me].as ", "remove"),
		Entry("as-uid", asUser("as-uid: x"), "users[me].as-uid", "remove"),
		Entry("as-groups", asUser("as-groups: [x]"), "users[me].as-groups", "remove"),
		Entry("as-user-extra", asUser("as-user-extra: {x: [z]}"), "users[me].as-user-extra", "remove"),
		Entry("certificate without key", asUser("client-certificate-data: eA=="), "client-key-data", "add"),
		Entry("authority file", asCluster("certificate-authority: ca"), "clusters[edge].certificate-authority", "--flatten"),
		Entry("authority that is none", asCluster("certificate-authority-data: eA=="), "certificate-authority-data", "check"),
		Entry("unverified TLS", asCluster("insecure-skip-tls-verify: true"), "insecure-skip-tls-verify", "--allow-insecure-kubeconfigs"),
		Entry("proxy", asCluster("proxy-url: http://127.0.0.1:1"), "proxy-url", "--allow-kubeconfig-proxies"),
		Entry("http", kubeconfig("server: HTTP://127.0.0.1:1", me), "clusters[edge].server", "--allow-insecure-kubeconfigs"),
		Entry("no server", kubeconfig("server: ''", me), "clusters[edge].server", "https://HOST:PORT"),
		Entry("long server", kubeconfig("server: https://"+strings.Repeat("é", 2000), me), "clusters[edge].server", "limit of 2048 bytes"),
		Entry("password in the server", kubeconfig("server: https://me:"+token+"@127.0.0.1", me), "server", "without a password"),
		Entry("link-local server", kubeconfig("server: https://169.254.0.1", me), "link-local", "name the API server"),
		Entry("empty", " \n", "empty", "kubectl config view"),
		Entry("no context", "kind: Config", "contexts is empty", "add one"),
		Entry("unknown context", replacing("current-context: main", "current-context: x")(plain), "current-context", `["main"]`),
		Entry("two contexts, none current", replacing("current-context: main\ncontexts:", "contexts:\n- name: b")(plain), "current-context", `["b" "main"]`),
		Entry("unknown cluster", replacing("cluster: edge", "cluster: x")(plain), "contexts[main].cluster", `["edge"]`),
		Entry("unknown user", replacing("user: me", "user: x")(plain), "contexts[main].user", `["me"]`),
		Entry("user twice", plain+"- name: me\n  user: {}", `duplicate name "me"`, "save it again"),
		Entry("bad YAML", asUser("\tx: y"), "line 1", "save it again"),
		Entry("one long anchor, repeated", plain+"a: &a "+strings.Repeat("x", 200_000)+"\nb: ["+strings.Repeat("*a,", 3000)+"]", "limit of 1 MiB", "--minify"),
		Entry("nothing but entries", "clusters: ["+strings.Repeat("{},", 300_000)+"]", "limit of 50000", "--minify"),
		Entry("no-break space", replacing("kind: ", "kind:\u00a0")(plain), "line 2", "no-break spaces"),
		Entry("another kind", replacing("kind: Config", "kind: Secret")(plain), "kind or apiVersion", "Config and v1"),
		Entry("pasted from Markdown", "```yaml\n"+plain+"```", "fence", "remove"),
		Entry("only a token", token, "not a valid kubeconfig", "save it again"),
		Entry("encoded twice", base64.StdEncoding.EncodeToString([]byte(plain)), "base64", "stringData"),
		Entry("viewed without --raw", asCluster("certificate-authority-data: DATA+OMITTED\n    x: ["), "DATA+OMITTED", "--flatten"),
		Entry("token wrapped over lines", kubeconfig(local, "token: "+token+"\n      more"), "users[me].token has a space, a line break", "on one line"),
		Entry("token with an invisible character", kubeconfig(local, "token: \u200b"+token), "users[me].token", "outside ASCII"),
		Entry("redacted", kubeconfig(local, "token: REDACTED"), "users[me].token", "--flatten"),
	)

	It("must be under the key kubeconfig", func() {
		secret := secretOf("")
		secret.Data = map[string][]byte{"config": []byte(plain)}
		_, err := newMap(clientmap.Options{}).Get(alice, secret)
		Expect(err).To(MatchError(ContainSubstring(`no key "kubeconfig", only ["config"]`)))
	})

	It("may be under another key, which the error suggests", func() {
		secret, clients := secretOf(""), newMap(clientmap.Options{})
		secret.Data = map[string][]byte{"ca.crt": []byte("other"), "value": []byte(plain)}
		for _, key := range []string{"", "Value"} {
			_, err := clients.GetKey(alice, secret, key)
			Expect(err).To(MatchError(HaveSuffix(`or set secretRef.key to "value"`)))
			Expect(actuator.Codes(err)).To(ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))
		}
		Expect(clients.GetKey(alice, secret, "value")).NotTo(BeNil())
	})

	DescribeTable("works as people save it", func(ctx SpecContext, save func(string) string) {
		remote := connect(clientmap.Options{}, save(serve(echoAuthorization).kubeconfig()))
		Expect(fetch(ctx, remote)).To(Equal("Bearer " + token))
	},
		Entry("JSON", toJSON),
		Entry("CRLF", replacing("\n", "\r\n")),
		Entry("BOM", func(text string) string { return "\ufeff" + text }),
		Entry("JSON with a BOM and tabs", func(text string) string { return "\ufeff" + replacing(`,"`, ",\r\n\t\"")(toJSON(text)) }),
		Entry("UTF-16", func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}),
		Entry("no current-context", replacing("current-context: main\n", "")),
		Entry("no kind", replacing("apiVersion: v1\nkind: Config\n", "")),
		Entry("no scheme", replacing("https://", "")),
		Entry("token pasted with Bearer", replacing("token: ", "token: Bearer ")),
		Entry("token pasted with its header and white space", replacing(me, "token: ' authorization: BEARER  "+token+" '")),
		Entry("token as a block", replacing("token: ", "token: |\n      ")),
	)

	It("may skip verification, or use a proxy, by the operator's flags", func(ctx SpecContext) {
		var opts clientmap.Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		opts.AddFlags(flags)
		Expect(flags.Parse([]string{"--allow-insecure-kubeconfigs", "--allow-kubeconfig-proxies"})).To(Succeed())

		address := "server: " + serve(echoAuthorization).URL
		Expect(fetch(ctx, connect(opts, kubeconfig(address, me)))).Error().To(MatchError(ContainSubstring("certificate")))
		Expect(fetch(ctx, connect(opts, kubeconfig(address+"\n    insecure-skip-tls-verify: true", me)))).To(Equal("Bearer " + token))

		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "proxied "+r.Host+r.Header.Get("Authorization"))
		}))
		DeferCleanup(proxy.Close)
		Expect(fetch(ctx, connect(opts, kubeconfig("server: http://127.0.0.1:1\n    proxy-url: "+proxy.URL, me)))).To(Equal("proxied 127.0.0.1:1"))
	})
})
