package backends

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
)

func TestSeriesAreBoundedAndHideNoOutage(t *testing.T) {
	g, r, registry := NewWithT(t), &register{}, prometheus.NewPedanticRegistry()
	registry.MustRegister(r)
	values := func() map[string]float64 {
		families, err := registry.Gather()
		g.Expect(err).NotTo(HaveOccurred())
		found := map[string]float64{}
		for _, metric := range families[0].GetMetric() {
			found[metric.GetLabel()[0].GetValue()] = metric.GetGauge().GetValue()
		}
		return found
	}
	for i := range 1000 {
		r.saw(Sighting{Type: "dns", Address: fmt.Sprint("host-", i), Up: i != 999}, time.Now())
	}
	g.Expect(values()).To(And(HaveLen(101), HaveKeyWithValue("host-999", 0.0), HaveKeyWithValue("other", 1.0)))
	for i := range 200 {
		r.saw(Sighting{Type: "dns", Address: fmt.Sprint("host-\xff", i), Secrets: make([]string, 500)}, time.Now())
	}
	g.Expect(values()).To(And(HaveLen(101), HaveKeyWithValue("other", 0.0)))
	g.Expect(r.down(time.Now())).To(And(HaveLen(10), HaveEach(HaveField("Secrets", HaveLen(100)))))
}

func TestAnOutageKeepsItsBeginningAndIsForgotten(t *testing.T) {
	g, r, start := NewWithT(t), &register{}, time.Unix(1e9, 0).UTC()
	down := Sighting{Type: "dns", Address: "host", Secrets: []string{"team/dns"}}
	r.saw(down, start)
	r.saw(down, start.Add(time.Minute))
	g.Expect(r.down(start.Add(2 * time.Minute))).To(ConsistOf(HaveField("Since", start)))
	g.Expect(r.down(start.Add(4 * time.Minute))).To(BeEmpty())
}
