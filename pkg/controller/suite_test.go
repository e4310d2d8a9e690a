package controller_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gleak"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

// A spec that needs a watch or a real API server takes a rig. One that needs time to pass takes a harness.

var seed *testenv.Seed

var needSeed = specs.Once(func(ctx context.Context) {
	seed = testenv.StartSeed(ctx, widgetCRD(widgets, true), widgetCRD(statuslessWidgets, false))
	addWidgets(seed.Client.Scheme(), widgets)
})

func TestController(t *testing.T) {
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(10 * time.Millisecond)
	// apimachinery leaves this one behind when a watch of metadata is stopped with an event on its way.
	specs.Run(t, "Controller", gleak.IgnoringTopFunction("k8s.io/apimachinery/pkg/watch.(*filteredWatch).loop"))
}
