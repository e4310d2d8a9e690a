package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/test/gardener/bench/noop"
)

const (
	// callTime makes a resync last: with calls that take no time there is no queue to overtake.
	callTime = 10 * time.Millisecond
	requests = 200
)

// askDuringResync keeps the finished records resyncing without a break, and meanwhile makes one request after
// another. The sample's time is the 99th percentile of how long they took.
func (b *bench) askDuringResync(ctx context.Context, w work) (sample, error) {
	metricsAddress, err := freeAddress()
	if err != nil {
		return sample{}, err
	}
	oneRound := time.Duration(w.records) * callTime / noop.Workers
	var latencies []time.Duration
	_, err = b.measure(ctx, trellis, "resync", func(ctx context.Context, _ *process) error {
		if err := awaitBacklog(ctx, metricsAddress, w.records); err != nil {
			return fmt.Errorf("waiting for the resync: %w", err)
		}
		latencies, err = b.timeRequests(ctx, w)
		return err
	}, "--call-time="+callTime.String(), "--resync-period="+(oneRound/10).String(), "--metrics-bind-address="+metricsAddress)
	if err != nil {
		return sample{}, err
	}
	slices.Sort(latencies)
	return sample{seconds: latencies[requests*99/100-1].Seconds()}, nil
}

func (b *bench) timeRequests(ctx context.Context, w work) ([]time.Duration, error) {
	watch, err := b.watchHealth(ctx)
	if err != nil {
		return nil, err
	}
	defer watch.close()
	var latencies []time.Duration
	for i := range requests {
		started, asked := time.Now(), w.newRecord(i*w.records/requests)
		timestamp := asked.Annotations[constants.GardenerTimestamp]
		request, err := json.Marshal(map[string]map[string]map[string]string{"metadata": {"annotations": asked.Annotations}})
		if err != nil {
			return nil, err
		}
		if err := b.client.Patch(ctx, asked, client.RawPatch(types.MergePatchType, request)); err != nil {
			return nil, err
		}
		if err := watch.await(ctx, func(r *record) bool { return r.Annotations[constants.GardenerTimestamp] == timestamp }); err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(started))
	}
	return latencies, nil
}

// awaitBacklog returns once the process has seen every record, and half of them wait for their resync.
func awaitBacklog(ctx context.Context, metricsAddress string, records int) error {
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(context.Context) (bool, error) {
		response, err := http.Get("http://" + metricsAddress + "/metrics")
		if err != nil {
			return false, nil // It does not listen yet.
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		return sum(page, passSeries) > float64(records) && sum(page, backlogSeries) >= float64(records)/2, err
	})
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
