package main

import (
	"context"
	"fmt"
)

const (
	largeProfileKB, smallProfileKB = 100, 1
	growth                         = 10
)

// samples holds each contestant's runs.
type samples map[contestant][]sample

// interleave gives each contestant a turn in each round, so that a drift in the machine's speed hits all alike.
func (b *bench) interleave(turn func(contestant) error) error {
	field := []contestant{gardener, trellis, floor}
	if b.onlyTrellis {
		field = []contestant{trellis}
	} else if b.noGardener {
		field = []contestant{trellis, floor}
	}
	for range b.repeats {
		for _, who := range field {
			if err := turn(who); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s samples) add(who contestant) func(sample, error) error {
	return func(measured sample, err error) error {
		s[who] = append(s[who], measured)
		return err
	}
}

// reading is large with an actuator that reads the Shoot and the CloudProfile, as most real ones do.
func (b *bench) reading(ctx context.Context) ([]row, error) {
	converged := samples{}
	err := b.interleave(func(who contestant) error {
		if who == floor {
			return nil
		}
		return converged.add(who)(b.converge(ctx, who, work{b.records, b.namespaces, largeProfileKB}, "--read-cluster"))
	})
	if err != nil {
		return nil, err
	}
	return []row{
		converged.row("Time to converge, reading the Cluster", "%.1f s", wallTime).timesLess(3),
		converged.row("Extension's CPU time, reading the Cluster", "%.2f s", cpuTime).timesLess(6),
		converged.row("Peak memory, reading the Cluster", "%.0f MiB", peakMemory).shareAtMost(0.7),
	}, nil
}

func (b *bench) large(ctx context.Context) ([]row, error) {
	converged, restarted := samples{}, samples{}
	err := b.interleave(func(who contestant) error {
		if err := converged.add(who)(b.converge(ctx, who, work{b.records, b.namespaces, largeProfileKB})); err != nil || who == floor {
			return err
		}
		return restarted.add(who)(b.restart(ctx, who))
	})
	if err != nil {
		return nil, err
	}
	return []row{
		converged.row("Time to converge, 100 KB CloudProfile", "%.1f s", wallTime).timesLess(3),
		converged.row("Extension's CPU time, 100 KB", "%.2f s", cpuTime).timesLess(8),
		converged.row("Time against the floor, 100 KB", "%.1f s", wallTime).overFloor(1.2),
		converged.row("Extension's CPU time against the floor, 100 KB", "%.2f s", cpuTime).overFloor(2.5),
		converged.row("API server's CPU time, 100 KB", "%.1f s", serverTime),
		converged.row("Peak memory, 100 KB", "%.0f MiB", peakMemory).shareAtMost(0.7),
		converged.row("Writes for a quick create", "%.2f", func(s sample) float64 { return s.writes / float64(b.records) }).atMost(2),
		converged.row("Conflicts among all writes", "%.0f", func(s sample) float64 { return s.conflicts }).atMost(0),
		restarted.row("Restart with finished objects, CPU time", "%.2f s", cpuTime).timesLess(4),
		restarted.row("Restart with finished objects, API server's CPU time", "%.1f s", serverTime),
		restarted.row("Restart with finished objects, writes", "%.0f", func(s sample) float64 { return s.writes }).atMost(0),
	}, nil
}

func (b *bench) small(ctx context.Context) ([]row, error) {
	converged := samples{}
	err := b.interleave(func(who contestant) error {
		return converged.add(who)(b.converge(ctx, who, work{b.records, b.namespaces, smallProfileKB}))
	})
	if err != nil {
		return nil, err
	}
	return []row{
		converged.row("Time to converge, 1 KB CloudProfile", "%.1f s", wallTime).timesLess(1.7),
		converged.row("Time against the floor, 1 KB", "%.1f s", wallTime).overFloor(1.2),
		converged.row("Extension's CPU time against the floor, 1 KB", "%.2f s", cpuTime).overFloor(2.5),
		converged.row("API server's CPU time, 1 KB", "%.1f s", serverTime),
	}, nil
}

// scale compares Trellis with itself, at ten times the records and ten times the namespaces.
func (b *bench) scale(ctx context.Context) ([]row, error) {
	usual, grown, latencies := samples{}, samples{}, samples{}
	for range b.repeats {
		if err := usual.add(trellis)(b.converge(ctx, trellis, work{b.records, b.namespaces, smallProfileKB})); err != nil {
			return nil, err
		}
	}
	w := work{growth * b.records, growth * b.namespaces, smallProfileKB}
	for range b.repeats {
		if err := grown.add(trellis)(b.converge(ctx, trellis, w)); err != nil {
			return nil, err
		}
		if err := latencies.add(trellis)(b.askDuringResync(ctx, w)); err != nil {
			return nil, err
		}
	}
	against := fmt.Sprintf("%d objects against %d, ", w.records, b.records)
	return []row{
		grown.row(against+"time", "%.1f s", wallTime).grewAtMost(11, median(usual[trellis], wallTime)),
		grown.row(against+"memory", "%.0f MiB", peakMemory).grewAtMost(11, median(usual[trellis], peakMemory)),
		latencies.row(fmt.Sprintf("One request while %d objects resync, p99", w.records), "%.3f s", wallTime).atMost(1),
	}, nil
}

func wallTime(s sample) float64   { return s.seconds }
func cpuTime(s sample) float64    { return s.cpuSeconds }
func serverTime(s sample) float64 { return s.serverCPUSeconds }
func peakMemory(s sample) float64 { return s.peakMiB }
