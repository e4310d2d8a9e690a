package assets

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// serveRelease serves an envtest release index, and returns its URL.
func serveRelease(damage string) string {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	packer := tar.NewWriter(zipper)
	program := &fstest.MapFile{Data: []byte("#!/bin/sh\n"), Mode: 0o755}
	Expect(packer.AddFS(fstest.MapFS{APIServer: program, Etcd: program, Kubectl: program})).To(Succeed())
	Expect(packer.Close()).To(Succeed())
	Expect(zipper.Close()).To(Succeed())

	mux := http.NewServeMux()
	mux.HandleFunc("/index", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `releases: {v%[1]s.1: {envtest-v%[1]s.1-%s-%s.tar.gz: {hash: "%x", selfLink: "http://%s/archive"}}}`,
			kubernetesVersion, runtime.GOOS, runtime.GOARCH, sha512.Sum512(archive.Bytes()), r.Host)
	})
	mux.HandleFunc("/archive", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, archive.String(), damage) })
	server := httptest.NewServer(mux)
	DeferCleanup(server.Close)
	return server.URL + "/index"
}

var _ = Describe("The sources", func() {
	It("begin with conda-forge only when micromamba is on PATH", func() {
		dir := GinkgoT().TempDir()
		GinkgoT().Setenv("PATH", dir)
		names := func() (names []string) {
			for _, s := range sources() {
				names = append(names, s.name)
			}
			return names
		}
		Expect(names()).To(Equal([]string{"envtest's download"}))
		writePrograms(dir, "micromamba")
		Expect(names()).To(Equal([]string{"micromamba", "envtest's download"}))
	})

	It("download envtest's release", func(ctx SpecContext) {
		dir, err := envtestDownload(serveRelease("")).install(ctx, GinkgoT().TempDir())
		Expect(err).NotTo(HaveOccurred())
		Expect(check(dir, APIServer, Etcd, Kubectl)).To(Succeed())
	})

	It("refuse a damaged download", func(ctx SpecContext) {
		Expect(envtestDownload(serveRelease("x")).install(ctx, GinkgoT().TempDir())).Error().
			To(MatchError(ContainSubstring("checksum mismatch")))
	})
})
