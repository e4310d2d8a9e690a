package main

import (
	"context"
	"regexp"
	"strconv"
	"strings"
)

// serverLoad is the API server's own account of its work.
type serverLoad struct {
	writes, conflicts, serverCPUSeconds float64
}

// Labels come in alphabetical order. Events count too, but not the server's own Leases.
const writeLabels = `.*group="(extensions\.gardener\.cloud|events\.k8s\.io)".*verb="(POST|PUT|PATCH|APPLY|DELETE)"`

var (
	writeSeries    = regexp.MustCompile(`^apiserver_request_total\{` + writeLabels)
	conflictSeries = regexp.MustCompile(`^apiserver_request_total\{code="409"` + writeLabels)
	cpuSeries      = regexp.MustCompile(`^process_cpu_seconds_total `)
	passSeries     = regexp.MustCompile(`^controller_runtime_reconcile_total\{`)
	backlogSeries  = regexp.MustCompile(`^workqueue_depth\{`)
)

func (b *bench) readServerLoad(ctx context.Context) (serverLoad, error) {
	page, err := b.api.Get().AbsPath("/metrics").DoRaw(ctx)
	return serverLoad{writes: sum(page, writeSeries), conflicts: sum(page, conflictSeries), serverCPUSeconds: sum(page, cpuSeries)}, err
}

func (l serverLoad) since(earlier serverLoad) serverLoad {
	return serverLoad{l.writes - earlier.writes, l.conflicts - earlier.conflicts, l.serverCPUSeconds - earlier.serverCPUSeconds}
}

// sum adds up the matching series of a page of Prometheus metrics.
func sum(page []byte, series *regexp.Regexp) (total float64) {
	for line := range strings.SplitSeq(string(page), "\n") {
		if series.MatchString(line) {
			value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			total += value
		}
	}
	return total
}
