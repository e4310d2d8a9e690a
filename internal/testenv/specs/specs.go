// Package specs runs this module's Ginkgo suites. It is apart from testenv so that a small suite need not link Kubernetes.
//
//	func TestThing(t *testing.T) { specs.Run(t, "Thing") }
//
//	var seed *testenv.Seed
//	var needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })
//
//	var _ = Describe("on a real server", func() {
//		BeforeEach(needSeed)
//
// Under go test -short those specs are skipped, and the rest of the suite runs.
package specs

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gleak"
	"github.com/onsi/gomega/types"
)

// windDown is how long goroutines get to notice that the suite has ended.
var windDown = 30 * time.Second

// filteredWatch is left behind by controller-runtime when a watch of metadata ends with an event on its way.
var filteredWatch = gleak.IgnoringTopFunction("k8s.io/apimachinery/pkg/watch.(*filteredWatch).loop [chan send]")

var (
	// suite is the test that runs the specs.
	suite *testing.T
	// sharing is set while a function given to Once runs.
	sharing bool
)

// A wait ends when its condition holds, so only a failure pays for patience. A suite may set its own before Run.
func init() {
	gomega.SetDefaultEventuallyTimeout(time.Minute)
	gomega.SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
}

// Run runs the package's specs, and fails if a goroutine that they started outlives their clean-up.
// Name those that a library gives no way to end, with gleak's Ignoring matchers.
func Run(t *testing.T, name string, unstoppable ...types.GomegaMatcher) {
	t.Helper()
	suite = t
	before := gleak.IgnoringGoroutines(gleak.Goroutines())
	t.Cleanup(func() { // the first to be registered, so the last to run
		if !t.Failed() {
			gomega.Eventually(goroutines, windDown).ShouldNot(gleak.HaveLeaked(gomega.Or(append(unstoppable, before, filteredWatch)...)))
		}
	})
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, name)
	gomega.RegisterTestingT(t) // for the clean-up
}

func goroutines() []gleak.Goroutine {
	http.DefaultClient.CloseIdleConnections()
	return gleak.Goroutines()
}

// Once returns a function, fit for BeforeEach or a spec's body, that runs setUp for the first spec that calls it.
// What setUp starts through testenv, or hands to [Cleanup], lasts for the suite; it must not use DeferCleanup.
// If it skips or fails its spec, the next one tries again.
func Once(setUp func(context.Context)) func() {
	done := false
	return func() {
		ginkgo.GinkgoHelper()
		if done {
			return
		}
		defer func(outer bool) { sharing = outer }(sharing)
		sharing = true
		setUp(suite.Context())
		done = true
	}
}

// Cleanup is DeferCleanup, except that within [Once] it waits for the end of the suite.
func Cleanup(clean func()) {
	ginkgo.GinkgoHelper()
	if sharing {
		suite.Cleanup(clean)
	} else {
		ginkgo.DeferCleanup(clean)
	}
}

// Needs skips the spec under go test -short, which is for specs that need no server and no other program.
// Whatever in testenv starts a seed, links a binary or finds a program calls it.
func Needs(what string) {
	ginkgo.GinkgoHelper()
	if testing.Short() {
		ginkgo.Skip("-short leaves out what needs " + what)
	}
}
