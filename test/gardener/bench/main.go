// Command bench races Trellis against Gardener's extension library on one real API server, and prints one table.
// "make bench" runs it, and docs/explanation/performance.md explains the figures. It reads /proc, so it needs Linux.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

type options struct {
	rows                               []string
	records, namespaces, repeats       int
	programs, profiles                 string
	onlyTrellis, noGardener, fullFloor bool
}

// experiment measures some of the table's rows.
type experiment struct {
	name string
	run  func(*bench, context.Context) ([]row, error)
}

// Scale comes last, because what it adds to the seed stays.
var experiments = []experiment{
	{"reading", (*bench).reading}, {"large", (*bench).large}, {"small", (*bench).small}, {"webhook", (*bench).webhook}, {"scale", (*bench).scale},
}

func main() {
	log.SetFlags(0)
	var opts options
	pflag.StringSliceVar(&opts.rows, "rows", experimentNames(), "rows to measure: reading (an actuator that reads its Cluster), large (100 KB CloudProfile, restart, writes), small (1 KB), webhook, scale (ten times the work, resync)")
	pflag.IntVar(&opts.records, "records", 2000, "number of DNSRecords")
	pflag.IntVar(&opts.namespaces, "namespaces", 200, "number of shoot namespaces")
	pflag.IntVar(&opts.repeats, "repeats", 3, "runs of which each figure is the median")
	pflag.StringVar(&opts.programs, "programs", "../../bin/bench", "folder with the programs that make bench builds")
	pflag.StringVar(&opts.profiles, "profiles", "", "folder for a CPU profile of each Trellis process")
	pflag.BoolVar(&opts.onlyTrellis, "only-trellis", false, "leave out Gardener and the floor, as for profiling")
	pflag.BoolVar(&opts.noGardener, "no-gardener", false, "leave out Gardener, for many quick runs against the floor")
	pflag.BoolVar(&opts.fullFloor, "full-floor", false, "have the floor also list the Clusters and write Trellis's conditions")
	pflag.Parse()
	if err := run(opts); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(opts options) error {
	if err := opts.validate(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b, err := newBench(ctx, opts)
	if err != nil {
		return err
	}
	defer b.close()

	var rows []row
	for _, e := range experiments {
		if slices.Contains(opts.rows, e.name) {
			measured, err := e.run(b, ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			rows = append(rows, measured...)
		}
	}
	fmt.Printf("\n%d DNSRecords in %d shoot namespaces, %d cores, runs for each median: %d\n\n", opts.records, opts.namespaces, runtime.NumCPU(), opts.repeats)
	return printTable(os.Stdout, rows)
}

func (o options) validate() error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("CPU time and memory are read from /proc; run this on Linux")
	case min(o.records, o.namespaces, o.repeats) < 1:
		return errors.New("--records, --namespaces and --repeats must be at least 1")
	}
	for _, name := range o.rows {
		if !slices.Contains(experimentNames(), name) {
			return fmt.Errorf("--rows does not know %q; choose from: %s", name, strings.Join(experimentNames(), ", "))
		}
	}
	return nil
}

func experimentNames() (names []string) {
	for _, e := range experiments {
		names = append(names, e.name)
	}
	return names
}
