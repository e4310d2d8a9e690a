package assets

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"golang.org/x/sync/errgroup"
)

func writePrograms(dir string, names ...string) string {
	GinkgoHelper()
	for _, name := range names {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"), 0o700)).To(Succeed())
	}
	return dir
}

var _ = Describe("KUBEBUILDER_ASSETS", func() {
	It("is used as it is", func(ctx SpecContext) {
		dir := writePrograms(GinkgoT().TempDir(), APIServer, Etcd)
		GinkgoT().Setenv(variable, dir)
		Expect(Find(ctx, io.Discard)).To(Equal(dir))
	})

	It("is refused, with the cure, if it lacks a server", func(ctx SpecContext) {
		GinkgoT().Setenv(variable, writePrograms(GinkgoT().TempDir(), APIServer))
		Expect(Find(ctx, io.Discard)).Error().To(MatchError(MatchRegexp("KUBEBUILDER_ASSETS.*no executable etcd.*unset it")))
	})
})

var _ = Describe("The cache", func() {
	var (
		c        cache
		progress *gbytes.Buffer
		installs atomic.Int32
	)
	working := source{name: "working", install: func(_ context.Context, scratch string) (string, error) {
		installs.Add(1)
		return writePrograms(scratch, APIServer, Etcd, Kubectl), nil
	}}
	partial := source{name: "partial", install: func(_ context.Context, scratch string) (string, error) {
		return writePrograms(scratch, APIServer), nil
	}}
	offline := source{name: "offline", install: func(context.Context, string) (string, error) {
		return "", errors.New("no network")
	}}

	BeforeEach(func() {
		installs.Store(0)
		progress = gbytes.NewBuffer()
		c = cache{dir: filepath.Join(GinkgoT().TempDir(), "trellis", "assets"), progress: progress}
	})

	It("is filled once, however many ask at the same time", func(ctx SpecContext) {
		var group errgroup.Group
		for range 4 {
			group.Go(func() error {
				dir, err := c.get(ctx, []source{working})
				return errors.Join(err, check(dir, APIServer, Etcd, Kubectl))
			})
		}
		Expect(group.Wait()).To(Succeed())
		Expect(installs.Load()).To(BeEquivalentTo(1))
	})

	It("reports progress only the first time", func(ctx SpecContext) {
		Expect(c.get(ctx, []source{working})).To(BeADirectory())
		Expect(progress).To(gbytes.Say("Fetching kube-apiserver.*\n"))
		Expect(c.get(ctx, []source{offline})).To(BeADirectory())
		Expect(progress).NotTo(gbytes.Say("."))
	})

	It("falls back on the next source", func(ctx SpecContext) {
		Expect(c.get(ctx, []source{offline, partial, working})).To(BeADirectory())
		Expect(c.filled()).To(BeTrue())
	})

	It("names every failure and the cure, and keeps nothing", func(ctx SpecContext) {
		Expect(c.get(ctx, []source{offline, partial})).Error().
			To(MatchError(MatchRegexp("(?s)set KUBEBUILDER_ASSETS.*offline: no network.*partial: .* no executable etcd")))
		Expect(c.dir).NotTo(BeADirectory())
	})

	It("is filled again if a program has gone", func(ctx SpecContext) {
		Expect(c.get(ctx, []source{working})).To(BeADirectory())
		Expect(os.Remove(filepath.Join(c.bin(), Etcd))).To(Succeed())
		Expect(c.get(ctx, []source{working})).To(BeADirectory())
		Expect(filepath.Join(c.bin(), Etcd)).To(BeARegularFile())
	})
})
