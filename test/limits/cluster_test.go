package limits_test

import (
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

// serve returns the address of a server that gives every request the same answer, as no real API server would.
func serve(format string, answer repeated) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", format)
		if r.URL.Path == "/api" { // Discovery adds this answer to that of /apis.
			repeated{head: "{}"}.writeTo(w)
			return
		}
		answer.writeTo(w)
	}))
	DeferCleanup(server.Close)
	return server.URL
}

func kubeconfigFor(server string) []byte {
	return []byte("current-context: it\ncontexts: [{name: it, context: {cluster: it}}]\nclusters: [{name: it, cluster: {server: '" + server + "'}}]")
}

func connect(kubeconfig []byte) (*clientmap.Remote, error) {
	clients := clientmap.New(clientmap.Options{AllowInsecure: true, LimitValues: true, Timeout: time.Minute})
	DeferCleanup(clients.Close)
	return clients.Get(client.ObjectKey{Name: "user"}, &corev1.Secret{Data: map[string][]byte{clientmap.SecretKey: kubeconfig}})
}

func guarded(format string, answer repeated) *rest.Config {
	GinkgoHelper()
	remote, err := connect(kubeconfigFor(serve(format, answer)))
	Expect(err).NotTo(HaveOccurred())
	return remote.Config()
}

func pods(config *rest.Config) corev1client.PodInterface {
	return corev1client.NewForConfigOrDie(config).Pods("default")
}

const (
	inJSON  = runtime.ContentTypeJSON
	podList = `{"apiVersion":"v1","kind":"PodList","items":[`
	event   = `{"type":"ADDED","object":{"apiVersion":"v1","kind":"Pod","spec":{"containers":[`
)

var emptyPods = repeated{podList, "{},", 1_000_000, "{}]}"}

// overlappingLabels is a Pod of 200 KB in protobuf. Each label claims a key that runs on over the labels behind it.
func overlappingLabels() repeated {
	field := func(tag byte, content []byte) []byte {
		return slices.Concat(binary.AppendUvarint([]byte{tag}, uint64(len(content))), content)
	}
	const first, labels = 0x0a, 0x5a // The tags of a message's first field, and of ObjectMeta's labels.
	const count, keyLength = 15_000, 100_000
	var metadata []byte
	for i := range uint64(count) {
		metadata = append(metadata, field(labels, binary.AppendUvarint([]byte{first}, keyLength-i))...)
	}
	metadata = append(metadata, field(first, make([]byte, keyLength))...)
	envelope, _ := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: "Pod"}, Raw: field(first, metadata)}).Marshal()
	return repeated{head: "k8s\x00" + string(envelope)}
}

var _ = Describe("Without our limits, the cap on memory ends", func() {
	It("the reading of a kubeconfig with aliases", func() {
		specs.ExceedsCaps(func() { _, _ = clientcmd.Load(aliased.bytes()) })
	})

	It("a list of 3 MB of empty pods", func(ctx SpecContext) {
		specs.ExceedsCaps(func() { _, _ = pods(&rest.Config{Host: serve(inJSON, emptyPods)}).List(ctx, metav1.ListOptions{}) })
	})

	It("the reading of a pod of 200 KB in protobuf", func(ctx SpecContext) {
		specs.ExceedsCaps(func() {
			_, _ = pods(&rest.Config{Host: serve(runtime.ContentTypeProtobuf, overlappingLabels())}).Get(ctx, "it", metav1.GetOptions{})
		})
	})
})

var _ = Describe("Under the caps, another cluster's client", func() {
	It("is refused a kubeconfig with aliases", func() {
		specs.Capped(func() { Expect(connect(aliased.bytes())).Error().To(MatchError(ContainSubstring("limit of 1 MiB"))) })
	})

	It("is refused one with a long prefix for many tags", func() {
		specs.Capped(func() {
			tagged := repeated{"%TAG ! " + strings.Repeat("x", 700_000) + "\n---\na: [", "!a 1,", 49_000, "]"}
			Expect(connect(tagged.bytes())).Error().To(MatchError(ContainSubstring("%TAG directive")))
		})
	})

	It("is refused one whose aliases a no-break space makes look like a string of JSON", func() {
		specs.Capped(func() {
			Expect(connect([]byte("\u00a0{\"a: " + aliasedList() + ` #":1}`))).Error().To(MatchError(ContainSubstring("limit of 1 MiB")))
		})
	})

	DescribeTable("refuses as a reply", func(ctx SpecContext, format string, answer repeated, limit string) {
		specs.Capped(func() {
			_, err := pods(guarded(format, answer)).List(ctx, metav1.ListOptions{})
			Expect(err).To(MatchError(ContainSubstring(limit)))
		})
	},
		Entry("empty pods", inJSON, emptyPods, "more entries than the limit of 50000"),
		Entry("many shorter lists", inJSON, repeated{podList, `{"spec":{"containers":[` + strings.Repeat("0,", 1000) + "0]}},", 20_000, "{}]}"},
			"more values than the limit of 1000000"),
		Entry("text without end", "text/plain", repeated{item: "ok", count: endless}, "limit of 64 MiB"),
		Entry("YAML with aliases", runtime.ContentTypeYAML, aliased, "not in JSON"),
		Entry("protobuf with overlapping labels", runtime.ContentTypeProtobuf, overlappingLabels(), "not in JSON"),
	)

	It("refuses nested maps for a client without types", func(ctx SpecContext) {
		specs.Capped(func() {
			nested := strings.Repeat(`{"a":`, 1000) + "0" + strings.Repeat("}", 1000) + ","
			untyped := dynamic.NewForConfigOrDie(guarded(inJSON, repeated{podList, nested, 10_000, "{}]}"}))
			Expect(untyped.Resource(corev1.SchemeGroupVersion.WithResource("pods")).List(ctx, metav1.ListOptions{})).
				Error().To(MatchError(ContainSubstring("more values than the limit of 1000000")))
		})
	})

	It("takes the longest list that the limits allow", func(ctx SpecContext) {
		specs.Capped(func() {
			Expect(pods(guarded(inJSON, repeated{podList, "{},", 49_999, "{}]}"})).List(ctx, metav1.ListOptions{})).To(HaveField("Items", HaveLen(50_000)))
		})
	})

	DescribeTable("ends a watch at an event with", func(ctx SpecContext, second repeated, limit string) {
		specs.Capped(func() {
			second.head = event + "]}}}\n" + second.head
			watcher, err := pods(guarded(inJSON, second)).Watch(ctx, metav1.ListOptions{})
			Expect(err).NotTo(HaveOccurred())
			defer watcher.Stop()
			Expect(<-watcher.ResultChan()).To(HaveField("Type", watch.Added))
			Expect(<-watcher.ResultChan()).To(HaveField("Object", HaveField("Message", ContainSubstring(limit))))
		})
	},
		Entry("empty containers", repeated{event, "{},", 5_000_000, "{}]}}}"}, "more entries than the limit of 50000"),
		Entry("a text without end", repeated{head: event + `"`, item: "x", count: endless}, "limit of 16 MiB"),
		Entry("white space without end", repeated{item: " ", count: endless}, "limit of 16 MiB"),
	)
})
