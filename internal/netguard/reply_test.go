package netguard_test

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/netguard"
)

func TestJSONMeterCountsValuesButNotText(t *testing.T) {
	for text, values := range map[string]int{
		` {"a": [1, 2, {"b": 3}], "c": 4}`: 6,
		`{"a": "[{,\",[", "b\\": [0, 0]}`:  4,
		`a log, with [brackets], {`:        0,
	} {
		var meter netguard.JSONMeter
		g := NewWithT(t)
		g.Expect(io.Copy(&meter, iotest.OneByteReader(strings.NewReader(text)))).To(BeEquivalentTo(len(text)))
		g.Expect(meter.Values()).To(Equal(values), text)
	}
}

func TestJSONMeterMeasuresEachEventAlone(t *testing.T) {
	g, events := NewWithT(t), []byte(strings.Repeat("["+strings.Repeat("0,", 40_000)+"0]\n", 26))
	g.Expect((&netguard.JSONMeter{Events: true}).Write(events)).To(Equal(len(events)))
	_, err := (&netguard.JSONMeter{}).Write(events)
	g.Expect(err).To(MatchError("more values than the limit of 1000000"))
}

// countValues counts as a JSONMeter is to: each field and item, and an empty list or map as one.
func countValues(tree any) (count int) {
	var children []any
	switch tree := tree.(type) {
	case []any:
		children = tree
	case map[string]any:
		children = slices.Collect(maps.Values(tree))
	default:
		return 0
	}
	for _, child := range children {
		count += countValues(child)
	}
	return count + max(len(children), 1)
}

// FuzzJSONMeter holds that no value escapes the count, wherever the text is cut in two.
func FuzzJSONMeter(f *testing.F) {
	f.Add(` {"a": [1, {}, {"b\\": "\"["}], "c": []}`, uint8(20))
	f.Fuzz(func(t *testing.T, text string, cut uint8) {
		var tree any
		if json.Unmarshal([]byte(text), &tree) != nil {
			return
		}
		var meter netguard.JSONMeter
		at := min(int(cut), len(text))
		_, _ = meter.Write([]byte(text[:at]))
		_, _ = meter.Write([]byte(text[at:]))
		NewWithT(t).Expect(meter.Values()).To(BeNumerically(">=", countValues(tree)))
	})
}
