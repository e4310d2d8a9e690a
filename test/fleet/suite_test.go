// Package fleet_test tests plant, seedsync and secretsync together, so that they share a hub and two seeds.
package fleet_test

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/plant"
	"github.com/trellis-kit/trellis/extensions/secretsync"
	"github.com/trellis-kit/trellis/extensions/seedsync"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/app"
)

// asExtension makes the test binary one of the extensions, which saves linking three more.
const asExtension = "FLEET_TEST_EXTENSION"

var hub, east, west *testenv.Seed

func TestMain(m *testing.M) {
	if name := os.Getenv(asExtension); name != "" {
		newApp(name).Main()
		return
	}
	m.Run()
}

func newApp(name string) *app.App {
	a := app.New("trellis-" + name)
	map[string]func(*app.App){"plant": plant.Register, "seedsync": seedsync.Register, "secretsync": secretsync.Register}[name](a)
	return a
}

func TestFleet(t *testing.T) {
	SetDefaultEventuallyPollingInterval(40 * time.Millisecond)
	specs.Run(t, "fleet")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	servers := testenv.StartSeeds(ctx, 3)
	for _, server := range servers {
		Expect(v1alpha1.AddToScheme(server.Client.Scheme())).To(Succeed())
	}
	hub, east, west = servers[0], servers[1], servers[2]
})
