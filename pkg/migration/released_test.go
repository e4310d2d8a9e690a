package migration

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// readReleased returns a fixture, and decodes it without the code under test. The fixtures stand for what users hold,
// and must never change.
func readReleased[T any](g Gomega, name string) (text []byte, content T) {
	text, err := os.ReadFile("testdata/" + name)
	g.Expect(err).NotTo(HaveOccurred())
	asJSON, err := yaml.YAMLToJSON(text)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(utiljson.Unmarshal(asJSON, &content)).To(Succeed())
	return text, content
}

// The release wrote block style, with or without companions, and flow style where that would have lost a string.
func TestOpensReleasedBackups(t *testing.T) {
	type file struct {
		TakenAt    time.Time        `json:"takenAt"`
		Source     string           `json:"source"`
		Namespace  map[string]any   `json:"namespace"`
		Objects    []map[string]any `json:"objects"`
		Companions []map[string]any `json:"companions,omitempty"`
	}
	contents := func(objects []*object) (all []map[string]any) {
		for _, obj := range objects {
			all = append(all, obj.Object)
		}
		return all
	}
	for _, name := range []string{"backup-v1.yaml", "backup-v1-alone.yaml", "backup-v1-flow.yaml"} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			text, stored := readReleased[file](g, name)
			g.Expect(stored.Objects).NotTo(BeEmpty())
			wanted, err := json.Marshal(stored)
			g.Expect(err).NotTo(HaveOccurred())

			b, err := ReadBackup(bytes.NewReader(text), name)
			g.Expect(err).NotTo(HaveOccurred())
			opened, err := json.Marshal(file{b.takenAt, b.source, b.home.Object, contents(b.objects), contents(b.companions)})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(string(opened)).To(Equal(string(wanted))) // MatchJSON would round large numbers.
		})
	}
}

func TestOpensReleasedMoveAnnotations(t *testing.T) {
	g := NewWithT(t)
	_, stored := readReleased[map[string]map[string]any](g, "move-v1.yaml")
	moved, restored, copied := objectOf(stored["moved"]), objectOf(stored["restored"]), objectOf(stored["copy"])
	for _, obj := range []*object{moved, restored, copied} {
		g.Expect(checkNote(obj)).To(Succeed())
	}
	g.Expect(entryOf(moved)).To(Equal(entry{Version: 1, Move: 3, From: "cluster-a", To: "cluster-b", Abort: true, Done: true}))
	g.Expect(entryOf(restored)).To(Equal(entry{Version: 1, Move: 1, From: fromBackup, To: "cluster-b"}))
	g.Expect(provenanceOf(copied)).To(Equal(provenance{Version: 1, Move: 3, Origin: "first-copy", From: "cluster-a", Staged: true, Restored: 2}))
	successor, _ := movedTo(moved)
	g.Expect(successor).To(Equal("seed-b"))
}
