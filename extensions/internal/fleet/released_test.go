package fleet_test

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

// releasedSeed reads a fixture. Those stand for what users' clusters hold, and must never change.
func releasedSeed(g Gomega, name string) *v1alpha1.Seed {
	text, err := os.ReadFile("testdata/" + name)
	g.Expect(err).NotTo(HaveOccurred())
	seed := &v1alpha1.Seed{}
	g.Expect(json.Unmarshal(text, seed)).To(Succeed())
	return seed
}

func TestOpensReleasedState(t *testing.T) {
	g := NewWithT(t)
	g.Expect(fleet.StateOf(releasedSeed(g, "seed-v1.json"))).To(Equal(fleet.State{Version: 1, Hub: "hub-b", FormerHub: "hub-a"}))
}

// Copies of Secrets carry the same annotations as this copy of a Seed.
func TestOpensReleasedCopy(t *testing.T) {
	g := NewWithT(t)
	replica := releasedSeed(g, "copy-v1.json")
	g.Expect(fleet.CopiedFrom(replica)).To(Equal("hub-b"))
	g.Expect(replica.Labels).To(HaveKey("tier"))
	g.Expect(replica.Annotations).To(HaveKey("example.test/team"))

	// Only the stored list of keys tells what came from the source, and so goes with it, from what others have set.
	fleet.Mirror(replica, &v1alpha1.Seed{}, "hub-b", "trellis-seedsync")
	g.Expect(replica.Labels).To(And(HaveKey("local"), Not(HaveKey("tier"))))
	g.Expect(replica.Annotations).To(And(HaveKey("local"), Not(HaveKey("example.test/team"))))
}
