package testenv_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var _ = DescribeTableSubtree("Traffic", func(connect func(url string) (*testenv.Traffic, *rest.Config)) {
	var (
		traffic *testenv.Traffic
		heard   chan string
		patch   func(ctx context.Context, path, body string) (int, error)
	)

	BeforeEach(func() {
		heard = make(chan string, 10)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			heard <- string(body)
			w.WriteHeader(http.StatusAccepted)
		}))
		DeferCleanup(server.Close)
		var config *rest.Config
		traffic, config = connect(server.URL)
		client, err := rest.HTTPClientFor(config)
		Expect(err).NotTo(HaveOccurred())
		patch = func(ctx context.Context, path, body string) (int, error) {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPatch, config.Host+path, strings.NewReader(body))
			response, err := client.Do(request)
			if err != nil {
				return 0, err
			}
			return response.StatusCode, response.Body.Close()
		}
	})

	It("refuses only so many of the chosen requests, and records them all", func(ctx context.Context) {
		traffic.Disturb(1, testenv.Patches("chosen"), testenv.Refuse(http.StatusForbidden))
		Expect(patch(ctx, "/things/b", "other")).To(Equal(http.StatusAccepted))
		Expect(traffic.Pending()).To(Equal(1))
		Expect(patch(ctx, "/things/a", "chosen")).To(Equal(http.StatusForbidden))
		Expect(patch(ctx, "/things/a/status", "chosen")).To(Equal(http.StatusAccepted))
		Expect(heard).To(HaveLen(2))
		Expect(traffic.Requests(testenv.About("things/a"))).To(Equal([]testenv.Request{
			{Method: http.MethodPatch, Path: "/things/a", Body: "chosen"},
			{Method: http.MethodPatch, Path: "/things/a/status", Body: "chosen", Code: http.StatusAccepted},
		}))
		traffic.Forget()
		Expect(traffic.Requests(testenv.All)).To(BeEmpty())
	})

	It("loses replies until it is mended", func(ctx context.Context) {
		traffic.Disturb(testenv.Always, testenv.Writes, testenv.LoseReply)
		Expect(patch(ctx, "/", "stored")).Error().To(HaveOccurred())
		Expect(heard).To(Receive(Equal("stored")))
		traffic.Mend()
		Expect(patch(ctx, "/", "")).To(Equal(http.StatusAccepted))
	})

	It("precedes a request", func(ctx context.Context) {
		traffic.Disturb(1, testenv.All, testenv.Precede(func() { heard <- "first" }))
		Expect(patch(ctx, "/", "second")).To(Equal(http.StatusAccepted))
		Expect([]string{<-heard, <-heard}).To(Equal([]string{"first", "second"}))
	})

	It("holds a request until the client gives up", func(ctx context.Context) {
		traffic.Disturb(1, testenv.All, testenv.Hang)
		ctx, giveUp := context.WithCancel(ctx)
		ended := make(chan error)
		go func() { _, err := patch(ctx, "/", "held"); ended <- err }()
		Eventually(traffic.Pending).Should(BeZero())
		giveUp()
		Expect(<-ended).To(MatchError(context.Canceled))
		Expect(heard).To(BeEmpty())
	})
},
	Entry("within a client", func(url string) (*testenv.Traffic, *rest.Config) {
		traffic := &testenv.Traffic{}
		return traffic, &rest.Config{Host: url, WrapTransport: traffic.Wrap}
	}),
	Entry("through a door", func(url string) (*testenv.Traffic, *rest.Config) {
		door := testenv.OpenDoor(&rest.Config{Host: url})
		DeferCleanup(door.Close)
		config, err := clientcmd.RESTConfigFromKubeConfig(door.Kubeconfig())
		Expect(err).NotTo(HaveOccurred())
		return &door.Traffic, config
	}),
)
