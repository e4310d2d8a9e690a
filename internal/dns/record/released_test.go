package record_test

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// The fixture stands for the markers in users' zones, and must never change.
func TestFindsAndReadsReleasedMarkers(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile("testdata/markers-v1.json")
	g.Expect(err).NotTo(HaveOccurred())
	var markers []struct{ Record, Type, Marker, Text string }
	g.Expect(json.Unmarshal(text, &markers)).To(Succeed())
	g.Expect(markers).To(HaveLen(4), "below a name, at the apex, for a wildcard, and for a name too long to have a child")

	for _, m := range markers {
		g.Expect(record.MarkerName(m.Record, m.Type)).To(Equal(m.Marker))
		holder, isMarker := record.HolderOf(record.Set{Name: m.Marker, Type: record.TXT, Values: []string{m.Text}})
		g.Expect(isMarker).To(BeTrue(), m.Text)
		g.Expect(holder).To(Equal(record.Holder{Seed: "seed a/1&ü", Namespace: "team", Name: "api"}))
	}
}
