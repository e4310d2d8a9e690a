package backups_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/backups"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/seaweed"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

var store *seaweed.Store

var needStore = specs.Once(func(ctx context.Context) { store = seaweed.Start(ctx) })

// disturb puts a proxy before the store, which may answer a request itself.
func disturb(answer func(http.ResponseWriter, *http.Request) bool) {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(store.Endpoint)))
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	DeferCleanup(server.Close)
	GinkgoT().Setenv("AWS_ENDPOINT_URL_S3", server.URL)
}

var _ = Describe("A bucket", func() {
	const day = 24 * time.Hour
	var (
		prefix string
		out    backups.Output
	)
	BeforeEach(func() {
		needStore()
		for _, variable := range append(store.Env(), "AWS_MAX_ATTEMPTS=1") {
			name, value, _ := strings.Cut(variable, "=")
			GinkgoT().Setenv(name, value)
		}
		out = backups.Output{}
		prefix, out.Location = seaweed.Prefix()
	})

	// earlier stores a backup of some time ago, with the mark that a run of then would have given it.
	earlier := func(ctx context.Context, folder string, ago time.Duration, mark string) string {
		key := path.Join(prefix, folder, time.Now().Add(-ago).UTC().Format("20060102T150405.000Z.yaml"))
		Expect(store.Put(ctx, key, whole(), map[string]string{"trellis-source": mark})).To(Succeed())
		return key
	}
	ours := func(ctx context.Context, ago time.Duration) string {
		return earlier(ctx, clusterA+"/"+team, ago, clusterA)
	}
	keyOf := func(s backups.Saved) string { return strings.TrimPrefix(s.Name, "s3://"+seaweed.Bucket+"/") }

	It("takes an encrypted backup, and gives the newest back by any part of its URL", func(ctx context.Context) {
		k, old := newKey("age"), ours(ctx, day)
		Expect(store.Put(ctx, prefix+"-other/"+team+".yaml", "a neighbour", nil)).To(Succeed())
		out.Recipients = []string{k.public}
		result := must(write(ctx, out, fixture()))
		Expect(store.Keys(ctx, prefix+"/")).To(HaveExactElements(old, MatchRegexp("^%s/%s/%s/20.*Z.yaml.age$", prefix, clusterA, team)))

		GinkgoT().Setenv("AWS_ACCESS_KEY_ID", seaweed.Reader)
		GinkgoT().Setenv("AWS_SECRET_ACCESS_KEY", seaweed.Secret+"\n")
		for _, location := range []string{out.Location, out.Location + "/" + clusterA + "/", out.Location + "/" + clusterA + "/" + team, result.Name} {
			Expect(textOf(must(readOne(ctx, location, k.private)))).To(Equal(fixture()))
		}
		Expect(textOf(must(readOne(ctx, "S3://backups/"+old)))).To(Equal(whole()))
	})

	It("gives back files that were copied into it", func(ctx context.Context) {
		Expect(store.Put(ctx, prefix+"/a b+ä.yaml.gz", gzipped(fixture()), nil)).To(Succeed())
		Expect(textOf(must(readOne(ctx, out.Location)))).To(Equal(fixture()))
		Expect(readOne(ctx, out.Location+"/absent.yaml")).Error().To(MatchError(ContainSubstring("holds no backup")))
	})

	DescribeTable("keeps what either rule keeps", func(ctx context.Context, retention backups.Retention, kept int) {
		old := []string{ours(ctx, day), ours(ctx, 2*day), ours(ctx, 10*day), ours(ctx, 400*day)}
		out.Retention = retention
		result := must(write(ctx, out, whole()))
		Expect(store.Keys(ctx, prefix)).To(ConsistOf(append(old[:kept], keyOf(result))))
		Expect(result.Removed).To(Equal(4 - kept))
	},
		Entry("no rule", backups.Retention{}, 4),
		Entry("a count", backups.Retention{Count: 2}, 1),
		Entry("an age", backups.Retention{Age: 3 * day}, 2),
		Entry("an age that all have passed", backups.Retention{Age: time.Nanosecond}, 0),
		Entry("both, with the count keeping more", backups.Retention{Count: 4, Age: 3 * day}, 3),
		Entry("both, with the age keeping more", backups.Retention{Count: 2, Age: 3 * day}, 2),
	)

	It("removes only this cluster's older backups of this namespace", func(ctx context.Context) {
		folder := clusterA + "/" + team
		second := ours(ctx, 5*day)
		ours(ctx, 6*day)
		Expect(store.Put(ctx, second+".keep", "", map[string]string{"trellis-source": clusterA})).To(Succeed())
		others := []string{
			second, second + ".keep", ours(ctx, -day),
			earlier(ctx, folder, day, ""), earlier(ctx, folder, 9*day, ""), earlier(ctx, folder, 8*day, clusterB),
			earlier(ctx, clusterB+"/"+team, 9*day, clusterB), earlier(ctx, folder+"-two", 9*day, clusterA), earlier(ctx, folder+"/"+folder, 9*day, clusterA),
		}
		out.Retention.Count = 2
		result := must(write(ctx, out, whole()))
		Expect(store.Keys(ctx, prefix)).To(ConsistOf(append(others, keyOf(result))))
	})

	It("keeps the last backup that has a Secret which is gone", func(ctx context.Context) {
		out.Retention.Count = 1
		ours(ctx, 2*day)
		last := ours(ctx, day)
		for range 2 {
			result := must(write(ctx, out, lacking()))
			Expect(store.Keys(ctx, prefix)).To(ConsistOf(last, keyOf(result)))
		}
		result := must(write(ctx, out, whole()))
		Expect(store.Keys(ctx, prefix)).To(ConsistOf(keyOf(result)))
	})

	DescribeTable("removes nothing if the upload", func(ctx context.Context, method string, code int, message string) {
		old := ours(ctx, day)
		disturb(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != method || r.URL.Query().Has("list-type") {
				return false
			}
			must(io.Copy(io.Discard, r.Body))
			w.WriteHeader(code)
			return true
		})
		out.Retention.Count = 1
		Expect(write(ctx, out, whole())).Error().To(MatchError(ContainSubstring(message)))
		Expect(store.Keys(ctx, prefix)).To(ContainElement(old))
	},
		Entry("fails", "PUT", 500, "writing s3://"),
		Entry("is acknowledged and lost", "PUT", 200, "could not be verified"),
		Entry("comes back empty", "GET", 200, "came back with other content"),
	)

	It("reports a backup that is saved though older ones cannot be removed", func(ctx context.Context) {
		ours(ctx, day)
		disturb(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodDelete {
				w.WriteHeader(http.StatusForbidden)
			}
			return r.Method == http.MethodDelete
		})
		out.Retention.Count = 1
		result, err := write(ctx, out, whole())
		Expect(err).To(MatchError(ContainSubstring("the backup is saved, but older ones stay: removing")))
		Expect(store.Keys(ctx, prefix)).To(ContainElement(keyOf(result)))
	})

	DescribeTable("names a bad setting and its cure", func(ctx context.Context, name, value, message string) {
		GinkgoT().Setenv(name, strings.Replace(value, "CLOSED", testenv.FreeAddress(), 1))
		Expect(write(ctx, out, whole())).Error().To(MatchError(MatchRegexp(message)))
	},
		Entry(nil, "AWS_ACCESS_KEY_ID", seaweed.Reader, "AccessDenied.*use credentials that may"),
		Entry(nil, "AWS_ACCESS_KEY_ID", "stranger", "check AWS_ACCESS_KEY_ID"),
		Entry(nil, "AWS_ACCESS_KEY_ID", "", "there are no credentials for S3"),
		Entry(nil, "AWS_SECRET_ACCESS_KEY", "wrong", "check AWS_SECRET_ACCESS_KEY"),
		Entry(nil, "AWS_ENDPOINT_URL_S3", "http://CLOSED", "connection refused; check AWS_ENDPOINT_URL"),
		Entry(nil, "AWS_ENDPOINT_URL_S3", "CLOSED", "is not a plain URL"),
	)

	DescribeTable("names a bad URL", func(ctx context.Context, location, message string) {
		Expect(readOne(ctx, location)).Error().To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("hunter2")))))
	},
		Entry(nil, "s3://", "does not name a bucket"),
		Entry(nil, "s3://key:hunter2@backups/x", "does not name a bucket"),
		Entry(nil, "s3://backups/a/../b", "stores treat differently"),
		Entry(nil, "s3://absent/x", "create the bucket"),
		Entry(nil, "s3:/backups", "is not a place for backups"),
	)
})
