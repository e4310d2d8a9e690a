package controller_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// quiet is how long a spec watches for something that must not happen.
const quiet = 200 * time.Millisecond

var seed *testenv.Seed

func TestController(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(10 * time.Millisecond)
	SetDefaultConsistentlyDuration(quiet)
	SetDefaultConsistentlyPollingInterval(20 * time.Millisecond)
	RunSpecs(t, "Controller")
}

var _ = BeforeSuite(func(ctx context.Context) {
	seed = testenv.StartSeed(ctx, widgetCRD())
	addWidgets(seed.Client.Scheme())
})
