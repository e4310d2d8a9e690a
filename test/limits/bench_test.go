package limits_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/objectfile"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

// tenfold measures a parser on a usual number of items, and on ten times as many. prepare returns what is measured.
func tenfold(b *testing.B, usual int, item string, prepare func(b *testing.B, items []byte) func() error) {
	for _, count := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var items []byte
			for i := range count {
				items = fmt.Appendf(items, item, i)
			}
			parse := prepare(b, items)
			b.ReportAllocs()
			for b.Loop() {
				if err := parse(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func remoteFor(b *testing.B, kubeconfig []byte) (*clientmap.Remote, error) {
	clients := clientmap.New(clientmap.Options{AllowInsecure: true, LimitValues: true})
	b.Cleanup(clients.Close)
	return clients.Get(client.ObjectKey{Name: "user"}, &corev1.Secret{Data: map[string][]byte{clientmap.SecretKey: kubeconfig}})
}

const manifest = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: map-%04d}\ndata: {greeting: hello}\n"

func BenchmarkReadKubeconfig(b *testing.B) {
	tenfold(b, 50, "- {name: user-%04d, user: {token: sesame}}\n", func(b *testing.B, users []byte) func() error {
		kubeconfig := fmt.Appendf(kubeconfigFor("https://127.0.0.1:1"), "\nusers:\n%s", users)
		return func() error {
			_, err := remoteFor(b, kubeconfig) // It sends nothing.
			return err
		}
	})
}

func BenchmarkReadReply(b *testing.B) {
	const pod = `{"metadata":{"name":"pod-%04d","labels":{"app":"web"}},"spec":{"containers":[{"name":"web","image":"web:1"}]}},`
	tenfold(b, 500, pod, func(b *testing.B, items []byte) func() error {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", inJSON)
			fmt.Fprintf(w, "%s%s{}]}", podList, items)
		}))
		b.Cleanup(server.Close)
		remote, err := remoteFor(b, kubeconfigFor(server.URL))
		if err != nil {
			b.Fatal(err)
		}
		api := pods(remote.Config())
		return func() error {
			_, err := api.List(b.Context(), metav1.ListOptions{})
			return err
		}
	})
}

func BenchmarkReadManifests(b *testing.B) {
	tenfold(b, 200, manifest, func(b *testing.B, text []byte) func() error {
		path := filepath.Join(b.TempDir(), "manifests.yaml")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			b.Fatal(err)
		}
		return func() error {
			_, err := objectfile.Read(path)
			return err
		}
	})
}

func BenchmarkReadManagedResource(b *testing.B) {
	tenfold(b, 200, manifest, func(_ *testing.B, text []byte) func() error {
		data := map[string][]byte{"data.yaml.br": manifests.Compress(text)}
		return func() error {
			_, err := manifests.Decode(data)
			return err
		}
	})
}
