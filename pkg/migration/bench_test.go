package migration_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/pkg/migration"
)

const benchRecords = 1000

// BenchmarkMove compares moving DNSRecords between two fresh clusters to submitting them and waiting until they
// have succeeded. It asks DNS for them all through the move, and fails on a wrong or missing answer.
func BenchmarkMove(bench *testing.B) {
	RegisterTestingT(bench)
	var converging, moving cost
	var answers int
	for bench.Loop() {
		ctx := bench.Context()
		server, err := dnsserver.Start(zone)
		Expect(err).NotTo(HaveOccurred())
		bench.Cleanup(func() { _ = server.Close() })
		from, stopFrom := benchSeed(ctx, "seed-a")
		bench.Cleanup(stopFrom)
		to, stopTo := benchSeed(ctx, "seed-b")
		bench.Cleanup(stopTo)
		records := populate(ctx, from, server, 1)
		t := &team{namespace: records[0].Namespace}

		converging.count(ctx, -1, from, to)
		started := time.Now()
		converge(ctx, from.Client, records)
		converging.time += time.Since(started)
		converging.count(ctx, +1, from, to)

		moving.count(ctx, -1, from, to)
		stopAsking := keepAsking(ctx, server.Addr(), records)
		started = time.Now()
		Expect(t.move(ctx, from.cluster(), to.cluster(), migration.Options{})).To(Succeed())
		moving.time += time.Since(started)
		asked, wrong := stopAsking()
		moving.count(ctx, +1, from, to)
		Expect(wrong).To(BeEmpty())
		answers += asked
	}
	bench.ReportMetric(0, "ns/op")
	bench.ReportMetric(converging.time.Seconds()/float64(bench.N), "s/converge")
	bench.ReportMetric(moving.time.Seconds()/float64(bench.N), "s/move")
	bench.ReportMetric(moving.time.Seconds()/converging.time.Seconds(), "x-converge")
	bench.ReportMetric(moving.cpu/converging.cpu, "x-converge-server-cpu")
	writes := moving.requests["POST dnsrecords"] + moving.requests["PATCH dnsrecords"] + moving.requests["DELETE dnsrecords"]
	bench.ReportMetric(writes/float64(bench.N*benchRecords), "writes/object")
	bench.Logf("requests of the moves: %v", moving.requests)
	bench.ReportMetric(float64(answers)/float64(bench.N), "right-answers")
}

// BenchmarkEvacuate compares "trellis migrate -A" of 100 namespaces with 10 DNSRecords each to that of one namespace
// with 1,000, each between two fresh clusters. It asks DNS for them all through both, and fails on a wrong or missing answer.
func BenchmarkEvacuate(bench *testing.B) {
	RegisterTestingT(bench)
	binary := filepath.Join(bench.TempDir(), "trellis")
	output, err := exec.CommandContext(bench.Context(), "go", "build", "-o", binary, "../../cmd/trellis").CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	var one, many cost
	for bench.Loop() {
		one.add(bench, binary, 1)
		many.add(bench, binary, 100)
	}
	bench.ReportMetric(0, "ns/op")
	one.report(bench, "one")
	many.report(bench, "many")
	bench.ReportMetric(many.time.Seconds()/one.time.Seconds(), "x-one")
	bench.ReportMetric(many.cpu/one.cpu, "x-one-cpu")
}

// cost is what moves have taken. The requests are those that both API servers have had, from anyone.
type cost struct {
	time time.Duration
	// cpu is the seconds that the API servers and the command have used, which a busy machine changes little.
	cpu               float64
	requests          map[string]float64
	peakBytes, probes int
}

func (c *cost) report(bench *testing.B, name string) {
	runs, total := float64(bench.N), 0.0
	for _, count := range c.requests {
		total += count
	}
	bench.Logf("%s: %v", name, c.requests)
	bench.ReportMetric(c.time.Seconds()/runs, "s/"+name)
	bench.ReportMetric(c.cpu/runs, "cpu-s/"+name)
	bench.ReportMetric(total/runs, "requests/"+name)
	bench.ReportMetric(float64(c.peakBytes)/(1<<20), "MiB/"+name)
	bench.ReportMetric(float64(c.probes)/runs, "right-answers/"+name)
}

// add spreads the records over so many namespaces, and moves them.
func (c *cost) add(bench *testing.B, binary string, namespaces int) {
	ctx, stop := context.WithCancel(bench.Context())
	server, err := dnsserver.Start(zone)
	Expect(err).NotTo(HaveOccurred())
	defer server.Close()
	from, stopFrom := benchSeed(ctx, "seed-a")
	to, stopTo := benchSeed(ctx, "seed-b")
	defer func() { stop(); stopFrom(); stopTo() }()
	records := populate(ctx, from, server, namespaces)
	converge(ctx, from.Client, records)

	args := []string{"migrate", "-A", "--from-kubeconfig", from.Kubeconfig(), "--to-kubeconfig", to.Kubeconfig()}
	if namespaces == 1 {
		args[1] = records[0].Namespace
	}
	command := exec.CommandContext(ctx, binary, args...)
	c.count(ctx, -1, from, to)
	stopAsking, started := keepAsking(ctx, server.Addr(), records), time.Now()
	output, peak, err := runMeasured(command)
	c.time += time.Since(started)
	asked, wrong := stopAsking()
	Expect(err).NotTo(HaveOccurred(), string(output))
	Expect(wrong).To(BeEmpty())
	c.count(ctx, +1, from, to)
	c.cpu += (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	c.probes, c.peakBytes = c.probes+asked, max(c.peakBytes, peak)

	var arrived extensionsv1alpha1.DNSRecordList
	Expect(to.Client.List(ctx, &arrived)).To(Succeed())
	Expect(arrived.Items).To(HaveLen(len(records)))
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// runMeasured returns the command's peak memory on Linux. It asks while that runs, since rusage counts the parent's too.
func runMeasured(command *exec.Cmd) (output []byte, peakBytes int, err error) {
	var buffer bytes.Buffer
	command.Stdout, command.Stderr = &buffer, &buffer
	if err := command.Start(); err != nil {
		return nil, 0, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case err := <-ended:
			return buffer.Bytes(), peakBytes, err
		case <-ticks:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			if match := peakResident.FindSubmatch(status); match != nil {
				kilobytes, _ := strconv.Atoi(string(match[1]))
				peakBytes = kilobytes << 10
			}
		}
	}
}

var cpuCounter = regexp.MustCompile(`(?m)^process_cpu_seconds_total (\S+)$`)

var requestCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*,resource="(\w+)".*verb="(\w+)".*\} (\S+)$`)

// count adds the API servers' counters, times the sign.
func (c *cost) count(ctx context.Context, sign float64, seeds ...*seed) {
	if c.requests == nil {
		c.requests = map[string]float64{}
	}
	for _, s := range seeds {
		text, err := discovery.NewDiscoveryClientForConfigOrDie(s.Config()).RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		Expect(err).NotTo(HaveOccurred())
		seconds, err := strconv.ParseFloat(string(cpuCounter.FindSubmatch(text)[1]), 64)
		Expect(err).NotTo(HaveOccurred())
		c.cpu += sign * seconds
		for _, match := range requestCounter.FindAllStringSubmatch(string(text), -1) {
			count, err := strconv.ParseFloat(match[3], 64)
			Expect(err).NotTo(HaveOccurred())
			if !slices.Contains([]string{"dnsrecords", "namespaces", "secrets", "events"}, match[1]) {
				match[1] = "others"
			}
			if strings.Contains(match[0], `dry_run="All"`) {
				match[2] = "dry " + match[2]
			}
			c.requests[match[2]+" "+match[1]] += sign * count
		}
	}
	maps.DeleteFunc(c.requests, func(_ string, count float64) bool { return count == 0 })
}

// populate makes the namespaces, each with its own Secret, and returns their records.
func populate(ctx context.Context, s *seed, server *dnsserver.Server, namespaces int) (records []*extensionsv1alpha1.DNSRecord) {
	for n := range namespaces {
		t := &team{namespace: fmt.Sprint("team-", n)}
		Expect(s.Client.Create(ctx, t.home())).To(Succeed())
		Expect(s.Client.Create(ctx, &corev1.Secret{ObjectMeta: t.meta("dns"), Data: server.SecretData()})).To(Succeed())
		for range benchRecords / namespaces {
			i := len(records)
			records = append(records, t.record(fmt.Sprint("r", i), "A", fmt.Sprintf("198.18.%d.%d", i/250, i%250)))
		}
	}
	return records
}

// benchSeed is startDNSSeed for a benchmark.
func benchSeed(ctx context.Context, name string) (_ *seed, stop func()) {
	s, stopSeed, err := startDNSSeed(ctx, name)
	Expect(err).NotTo(HaveOccurred())
	// The first request for a new kind waits for its storage, which is no part of either figure.
	Expect(s.Client.List(ctx, &extensionsv1alpha1.DNSRecordList{})).To(Succeed())
	return s, func() { Expect(stopSeed()).To(Succeed()) }
}

// converge submits with as many requests at once as a move makes.
func converge(ctx context.Context, c client.WithWatch, records []*extensionsv1alpha1.DNSRecord) {
	var group errgroup.Group
	group.SetLimit(32)
	for _, record := range records {
		group.Go(func() error { return c.Create(ctx, record.DeepCopy()) })
	}
	Expect(group.Wait()).To(Succeed())
	for succeeded := map[string]bool{}; len(succeeded) < len(records); { // The server drops a watch that falls behind.
		// From the server's cache as it is: a watch from the latest version fails for as long as that cache gets no news.
		changes, err := c.Watch(ctx, &extensionsv1alpha1.DNSRecordList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		Expect(err).NotTo(HaveOccurred())
		for change := range changes.ResultChan() {
			if record, ok := change.Object.(*extensionsv1alpha1.DNSRecord); ok && record.Status.LastOperation != nil && record.Status.LastOperation.State == "Succeeded" {
				succeeded[record.Name] = true
			}
			if len(succeeded) == len(records) {
				break
			}
		}
		changes.Stop()
	}
}

// keepAsking goes round the records until it is stopped, and then once more.
func keepAsking(ctx context.Context, addr string, records []*extensionsv1alpha1.DNSRecord) (stop func() (asked int, wrong []string)) {
	var (
		group sync.WaitGroup
		asked int
		wrong []string
	)
	ask := func(record *extensionsv1alpha1.DNSRecord) {
		values, err := dnsserver.Lookup(ctx, addr, record.Spec.Name, "A")
		if asked++; err != nil || !slices.Equal(values, record.Spec.Values) {
			wrong = append(wrong, fmt.Sprint(record.Name, values, err))
		}
	}
	running, cancel := context.WithCancel(ctx)
	group.Go(func() {
		for ticks := time.Tick(5 * time.Millisecond); running.Err() == nil; <-ticks {
			ask(records[asked%len(records)])
		}
	})
	return func() (int, []string) {
		cancel()
		group.Wait()
		for _, record := range records {
			ask(record)
		}
		return asked, wrong
	}
}
