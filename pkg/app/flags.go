package app

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/pkg/ownership"
)

const (
	flagWorkers       = "max-concurrent-reconciles"
	flagHealthWorkers = "healthcheck-" + flagWorkers
	flagResync        = "resync-period"
)

// settings are the values of the standard flags.
type settings struct {
	printVersion bool

	planFiles  []string
	planAll    bool
	planFormat string
	// ownNamespace is the pod's, or that of the kubeconfig's context.
	ownNamespace string

	kubeconfig, master string
	qps                float32

	types, classes, controllers, disabled []string
	deletionPolicy                        string
	workerName, seedName                  string
	workers, healthWorkers                int
	workersOf                             map[string]*int
	followSpec, crossNamespaceSecrets     bool
	resyncPeriod, healthPeriod            time.Duration
	timeout, deadline                     time.Duration

	ownerCheck     bool
	ownerDNSServer string
	ownerPeriod    time.Duration

	leaderElection            bool
	leaseName, leaseNamespace string
	leaseDuration             time.Duration

	metricsAddress, healthAddress, pprofAddress string
	logLevel, logFormat                         string

	heartbeatNamespace string
	heartbeatSeconds   int32
	gardenerVersion    string
	selfHostedShoot    bool
	autonomousShoot    bool
}

func (s *settings) register(f *pflag.FlagSet, name string) {
	s.workersOf = map[string]*int{}
	f.BoolVar(&s.printVersion, "version", false, "print the version and exit")

	f.StringVar(&s.kubeconfig, "kubeconfig", "", "path of a kubeconfig (default $KUBECONFIG, else ~/.kube/config, else the pod's service account)")
	f.StringVar(&s.master, "master", "", "address of the API server, in place of the kubeconfig's")
	f.Float32Var(&s.qps, "kube-api-qps", -1, "requests a second to the API server, for each kind; negative means no limit")

	f.StringSliceVar(&s.types, "types", nil, "values of spec.type to serve")
	f.StringSliceVar(&s.classes, "extension-classes", nil, "values of spec.class to serve: shoot, seed, garden (default shoot)")
	f.StringSliceVar(&s.controllers, "controllers", []string{"*"}, "controllers to run")
	f.StringSliceVar(&s.disabled, "disable-controllers", nil, "controllers not to run")
	f.StringVar(&s.workerName, "worker-name", "", "serve only objects whose label trellis.dev/worker-name has this value")
	f.StringVar(&s.seedName, "seed-name", "", "name of this cluster (default $SEED_NAME, else the UID of kube-system)")
	f.IntVar(&s.workers, flagWorkers, 0, "objects that each controller works on at once")
	f.BoolVar(&s.followSpec, "ignore-operation-annotation", false, "let a changed spec start an operation without a request")
	f.BoolVar(&s.crossNamespaceSecrets, "allow-cross-namespace-secrets", false, "let objects use Secrets outside their own namespace")
	f.DurationVar(&s.resyncPeriod, flagResync, 0, "how often finished work is reconciled again; 0 means never")
	f.DurationVar(&s.healthPeriod, "health-check-period", 0, "how often health is checked, by an extension that checks it (default 30s)")
	f.DurationVar(&s.timeout, "operation-timeout", 0, "deadline of one call to the provider (default 3m, or 20m for slow kinds)")

	f.BoolVar(&s.ownerCheck, "owner-check", false, "act in a namespace with an owner record only while DNS names this seed")
	f.StringVar(&s.ownerDNSServer, "owner-dns-server", "", "HOST[:PORT] of the DNS server to ask for owner records (default the system's resolver)")
	f.DurationVar(&s.ownerPeriod, "owner-check-period", ownership.DefaultPeriod, "how long calls go on at most once DNS names another seed")

	f.BoolVar(&s.leaderElection, "leader-election", true, "act only while holding a Lease")
	f.StringVar(&s.leaseName, "leader-election-id", "", "name of that Lease (default "+name+"[-WORKER]-leader-election)")
	f.StringVar(&s.leaseNamespace, "leader-election-namespace", "", "namespace of that Lease (default $LEADER_ELECTION_NAMESPACE, else the pod's or kubeconfig's)")
	f.DurationVar(&s.leaseDuration, "leader-election-lease-duration", 15*time.Second, "how long a standby waits for a leader that has died")

	f.StringVar(&s.metricsAddress, "metrics-bind-address", ":8080", "address of /metrics; 0 turns it off")
	f.StringVar(&s.healthAddress, "health-bind-address", ":8081", "address of /healthz and /readyz; 0 turns them off")
	f.StringVar(&s.pprofAddress, "pprof-bind-address", "0", "address of /debug/pprof; 0 turns it off")
	f.StringVar(&s.logLevel, "log-level", "info", "debug, info or error")
	f.StringVar(&s.logFormat, "log-format", "json", "json or text")

	f.StringVar(&s.heartbeatNamespace, "heartbeat-namespace", "", "namespace of Gardener's heartbeat Lease; without it there is no heartbeat")
	f.Int32Var(&s.heartbeatSeconds, "heartbeat-renew-interval-seconds", 30, "how often the heartbeat is renewed")
	f.StringVar(&s.gardenerVersion, "gardener-version", "", "version of the Gardener that runs this extension; empty on plain Kubernetes")
	f.BoolVar(&s.selfHostedShoot, "self-hosted-shoot-cluster", false, "Gardener runs this extension in a self-hosted shoot")
}

// registerYielding adds the flags that a provider may have defined for itself before Trellis did. Its own then stand.
func (s *settings) registerYielding(all *pflag.FlagSet) {
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.StringArrayVar(&s.planFiles, "plan", nil, "print what applying the manifests in this `FILE` would change, and exit with 0 for nothing, 1 for something and 2 for an error; - is standard input")
	f.BoolVar(&s.planAll, "plan-all", false, "the same for every object that this extension serves")
	f.StringVar(&s.planFormat, "plan-format", "text", "text or json")
	f.StringVar(&s.deletionPolicy, "deletion-policy", "", "for objects without the annotation trellis.dev/deletion-policy: orphan leaves standing what they made (default delete)")
	f.DurationVar(&s.deadline, "operation-deadline", 0, "how long a whole operation may report progress before that shows as a failure (default none)")
	f.BoolVar(&s.autonomousShoot, "autonomous-shoot-cluster", false, "the former name of --self-hosted-shoot-cluster")
	f.Lookup("autonomous-shoot-cluster").Hidden = true
	all.AddFlagSet(f)
}

func (s *settings) plans() bool { return len(s.planFiles) > 0 || s.planAll }

// acceptGardenerFlags lets a chart that was written for Gardener's library start the binary. A provider that
// serves webhooks, with the toolkit or with that library, has registered the real flags by now.
func acceptGardenerFlags(f *pflag.FlagSet) {
	if f.Lookup(flagHealthWorkers) == nil {
		f.String(flagHealthWorkers, "", "`number` of health checks that each controller runs at once (default --"+flagWorkers+")")
	}
	names := []string{"disable-webhooks"}
	for suffix := range strings.FieldsSeq("mode url namespace owner-namespace service-port server-host server-port cert-dir") {
		names = append(names, "webhook-config-"+suffix)
	}
	for _, name := range names {
		if f.Lookup(name) == nil {
			f.String(name, "", "has no effect")
			f.Lookup(name).Hidden = true
		}
	}
}

func (s *settings) validate(f *pflag.FlagSet) error {
	if s.autonomousShoot { // Through the flag, since add-ons read that.
		_ = f.Set("self-hosted-shoot-cluster", "true")
	}
	s.seedName = cmp.Or(s.seedName, os.Getenv("SEED_NAME"))
	s.leaseNamespace = cmp.Or(s.leaseNamespace, os.Getenv("LEADER_ELECTION_NAMESPACE"))
	s.deletionPolicy, s.planFormat = strings.ToLower(strings.TrimSpace(s.deletionPolicy)), strings.ToLower(s.planFormat)
	if s.plans() && !f.Changed("log-level") { // An actuator's lines would tell of changes that are not made.
		s.logLevel = "error"
	}
	return cmp.Or(
		oneOf("deletion-policy", []string{cmp.Or(s.deletionPolicy, "delete")}, []string{"orphan", "delete"}),
		oneOf("plan-format", []string{s.planFormat}, []string{"text", "json"}),
		require(s.plans() || s.planFormat == "text", "--plan-format does nothing alone; add --plan=FILE or --plan-all"),
		oneOf("log-level", []string{s.logLevel}, []string{"debug", "info", "error"}),
		oneOf("log-format", []string{s.logFormat}, []string{"json", "text"}),
		oneOf("extension-classes", s.classes, []string{"shoot", "seed", "garden"}),
		require(s.workers > 0 || !f.Changed(flagWorkers), "--"+flagWorkers+" must be at least 1"),
		s.readHealthWorkers(f.Lookup(flagHealthWorkers).Value.String()),
		require(s.qps != 0, "--kube-api-qps must be positive, or negative for no limit"),
		require(s.resyncPeriod >= 0, "--resync-period must not be negative; 0 means never"),
		require(s.healthPeriod >= 0, "--health-check-period must be positive"),
		require(s.timeout >= 0, "--operation-timeout must be positive"),
		require(s.deadline >= 0, "--operation-deadline must not be negative; 0 means none"),
		require(s.ownerPeriod > 0, "--owner-check-period must be positive"),
		require(s.ownerCheck || s.ownerDNSServer == "", "--owner-dns-server does nothing alone; add --owner-check"),
		completeServer("owner-dns-server", &s.ownerDNSServer),
		require(s.leaseDuration >= 2*time.Second, "--leader-election-lease-duration must be at least 2s"),
		require(s.heartbeatSeconds > 0, "--heartbeat-renew-interval-seconds must be at least 1"),
		optionalName("worker-name", s.workerName, validation.IsDNS1123Label),
		optionalName("heartbeat-namespace", s.heartbeatNamespace, validation.IsDNS1123Label),
		optionalName("leader-election-namespace", s.leaseNamespace, validation.IsDNS1123Label),
		optionalName("leader-election-id", s.leaseName, validation.IsDNS1123Subdomain),
		bindAddress("metrics-bind-address", s.metricsAddress),
		bindAddress("health-bind-address", s.healthAddress),
		bindAddress("pprof-bind-address", s.pprofAddress),
	)
}

// enables reports whether the controller with these names is to run.
func (s *settings) enables(names ...string) bool {
	named := func(name string) bool { return slices.Contains(names, name) }
	return (slices.Contains(s.controllers, "*") || slices.ContainsFunc(s.controllers, named)) && !slices.ContainsFunc(s.disabled, named)
}

func require(holds bool, complaint string) error {
	if holds {
		return nil
	}
	return errors.New(complaint)
}

func oneOf(flag string, values, allowed []string) error {
	for _, value := range values {
		if !slices.Contains(allowed, value) {
			return fmt.Errorf("--%s does not know %q; choose from: %s", flag, value, strings.Join(allowed, ", "))
		}
	}
	return nil
}

// readHealthWorkers takes text, since the flag may be Gardener's own, and a chart may pass it empty.
func (s *settings) readHealthWorkers(value string) (err error) {
	s.healthWorkers, err = strconv.Atoi(cmp.Or(strings.TrimSpace(value), "0"))
	return require(err == nil && s.healthWorkers >= 0, fmt.Sprintf("--%s=%q is not a number of workers", flagHealthWorkers, value))
}

func optionalName(flag, value string, check func(string) []string) error {
	return require(value == "" || len(check(value)) == 0,
		fmt.Sprintf("--%s=%q is not a valid name; use lower-case letters, digits and dashes", flag, value))
}

// completeServer adds DNS's port to an address that has none.
func completeServer(flag string, address *string) error {
	if *address == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(*address)
	if err != nil {
		host, port = strings.Trim(*address, "[]"), "53"
	}
	_, portErr := strconv.ParseUint(port, 10, 16)
	if portErr != nil || net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(host, ".")))) > 0 {
		return fmt.Errorf("--%s=%q is not an address; use HOST or HOST:PORT", flag, *address)
	}
	*address = net.JoinHostPort(host, port)
	return nil
}

func bindAddress(flag, value string) error {
	_, _, err := net.SplitHostPort(value)
	return require(value == "0" || err == nil, fmt.Sprintf("--%s=%q is not an address; use HOST:PORT, :PORT, or 0 for none", flag, value))
}
