package main

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/test/gardener/internal/clusters"
)

func TestBench(t *testing.T) { specs.Run(t, "The benchmark's arithmetic") }

func times(seconds ...float64) (runs []sample) {
	for _, s := range seconds {
		runs = append(runs, sample{seconds: s})
	}
	return runs
}

var _ = DescribeTable("The table judges medians", func(judge func(row) row, expected string) {
	r := samples{gardener: times(90, 30, 20), trellis: times(1, 11, 9, 50)}.row("Time", "%.0f s", wallTime)
	var table strings.Builder
	Expect(printTable(&table, []row{judge(r)})).To(Succeed())
	Expect(strings.Join(strings.Fields(table.String()), " ")).To(HaveSuffix("| Time | 30 s | 10 s | | " + expected + " |"))
},
	Entry(nil, func(r row) row { return r.timesLess(3) }, "3.00× less | 3× less: met"),
	Entry(nil, func(r row) row { return r.timesLess(3.1) }, "3.00× less | 3.1× less: MISSED"),
	Entry(nil, func(r row) row { return r.shareAtMost(0.3) }, "0.33× | at most 0.3×: MISSED"),
	Entry(nil, func(r row) row { return r.grewAtMost(11, 1) }, "10.00× its 1 s | at most 11×: met"),
	Entry(nil, func(r row) row { return r.atMost(9) }, "| at most 9: MISSED"),
)

var _ = It("counts the contestants' writes, and no reads or Leases", func() {
	page := []byte(`# HELP apiserver_request_total 99
apiserver_request_total{code="200",group="extensions.gardener.cloud",resource="dnsrecords",verb="PATCH"} 4e+03
apiserver_request_total{code="409",group="extensions.gardener.cloud",resource="dnsrecords",verb="PATCH"} 20
apiserver_request_total{code="201",group="events.k8s.io",resource="events",verb="POST"} 1
apiserver_request_total{code="200",group="extensions.gardener.cloud",resource="dnsrecords",verb="GET"} 300
apiserver_request_total{code="200",group="coordination.k8s.io",resource="leases",verb="PUT"} 500
`)
	Expect(sum(page, writeSeries)).To(Equal(4021.0))
	Expect(sum(page, conflictSeries)).To(Equal(20.0))
})

var _ = DescribeTable("A Cluster is well formed, and its CloudProfile as large as is said", func(size int) {
	resource := clusters.New("shoot", clusters.CloudProfile(size))
	Expect(json.Marshal(resource)).Error().NotTo(HaveOccurred())
	Expect(len(resource.Spec.CloudProfile.Raw)).To(BeNumerically("~", size, 300))
	decoded := cluster.New(resource)
	Expect(decoded.Shoot()).To(HaveField("Spec.Provider.Workers", HaveLen(1)))
	Expect(decoded.Seed()).To(HaveField("Name", "bench"))
	Expect(decoded.CloudProfile()).To(HaveField("Spec.Regions", Not(BeEmpty())))
}, Entry(nil, 1000), Entry(nil, 100_000))
