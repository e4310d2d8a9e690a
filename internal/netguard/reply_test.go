package netguard_test

import (
	"io"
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
