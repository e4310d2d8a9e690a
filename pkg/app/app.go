// Package app is a provider's main function: flags, logging, the manager, probes, metrics, leader election,
// Gardener's heartbeat and a clean stop.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/internal/version"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

// App is one extension binary. Make it with [New], give it work with [Serve], and start it with [App.Main].
type App struct {
	name       string
	flags      *pflag.FlagSet
	scheme     *runtime.Scheme
	settings   settings
	owner      *ownership.Watchdog
	leadership *leadership

	served     []*served
	checks     []func() error
	configures []func(*manager.Options)
	setups     []func(context.Context, manager.Manager) error
}

// Main is the whole main function of a provider that serves the given values of spec.type with one actuator.
func Main[T actuator.Object](name string, act actuator.Actuator[T], types ...string) {
	a := New(name)
	Serve(a, act, controller.Options{Types: types})
	a.Main()
}

// New returns an App with the standard flags. The name is used for its Leases and in its messages.
func New(name string) *App {
	a := &App{name: name, flags: pflag.NewFlagSet(name, pflag.ContinueOnError), scheme: runtime.NewScheme(), leadership: newLeadership()}
	utilruntime.Must(clientgoscheme.AddToScheme(a.scheme))
	utilruntime.Must(extensionsv1alpha1.AddToScheme(a.scheme))
	a.settings.register(a.flags, name)
	return a
}

// Name returns the name that the App was made with.
func (a *App) Name() string { return a.name }

// Flags returns the flag set, to add flags to before the App runs.
func (a *App) Flags() *pflag.FlagSet { return a.flags }

// Scheme returns the scheme, which holds Kubernetes' kinds and Gardener's extension kinds, to add kinds to.
func (a *App) Scheme() *runtime.Scheme { return a.scheme }

// CheckFlags registers a function that runs once the flags have been parsed, before anything is connected to, and for
// a plan too. Its error is reported as a bad flag is.
func (a *App) CheckFlags(check func() error) {
	a.checks = append(a.checks, check)
}

// Configure registers a function that adjusts the manager's options, after the flags have been parsed.
func (a *App) Configure(configure func(*manager.Options)) {
	a.configures = append(a.configures, configure)
}

// Setup registers a function that gets the manager before it starts, to add other controllers or runnables.
// The manager's client reads Secrets, ConfigMaps and Leases from the API server, and caches every other kind.
// It does not run for a plan.
func (a *App) Setup(setup func(context.Context, manager.Manager) error) {
	a.setups = append(a.setups, setup)
}

// Main runs the App with the process's arguments until SIGTERM or SIGINT. If that fails, it prints one line and
// exits with status 1, or 2 for bad flags. A plan exits with 1 if it has changes, and with 2 for any failure.
func (a *App) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal kills.
	err := a.Run(ctx, os.Args[1:])
	if err == nil {
		return
	}
	if errors.Is(err, ErrChanges) {
		os.Exit(1)
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", a.name, redact.Printable(strings.Join(strings.Fields(err.Error()), " ")))
	if _, usage := errors.AsType[usageError](err); usage || a.settings.plans() {
		os.Exit(2)
	}
	os.Exit(1)
}

// Run parses the arguments, which exclude the program's name, and serves until the context ends. Call it once.
func (a *App) Run(ctx context.Context, args []string) error {
	switch err := a.parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		_, err := fmt.Printf("Usage: %s [flags]\n\n%s", a.name, a.flags.FlagUsagesWrapped(120))
		return err
	case err != nil:
		return usageError{err}
	case a.settings.printVersion:
		_, err := fmt.Println(a.name, version.String())
		return err
	case a.settings.plans():
		return a.plan(ctx)
	}
	mgr, err := a.newManager(ctx)
	if err == nil {
		err = a.populate(ctx, mgr)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // A stop during start-up is a clean stop.
	} else if err != nil {
		return err
	}
	mgr.GetLogger().Info("Starting", "name", a.name, "version", version.String(), "seed", a.settings.seedName)
	return explain(a.leadership.run(ctx, mgr))
}

var loginInURL = regexp.MustCompile(`//[^\s"]*@`)

func (a *App) parse(args []string) error {
	a.showDefaults()
	a.settings.registerYielding(a.flags)
	acceptGardenerFlags(a.flags)
	a.flags.SetOutput(io.Discard)
	if err := a.flags.Parse(args); errors.Is(err, pflag.ErrHelp) {
		return err
	} else if err != nil { // It quotes the argument.
		return errors.New(loginInURL.ReplaceAllString(err.Error(), "//***@"))
	}
	if a.flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; a switch takes its value after an equals sign, as in --leader-election=false", a.flags.Arg(0))
	}
	if err := a.settings.validate(a.flags); err != nil {
		return err
	}
	for _, check := range a.checks {
		if err := check(); err != nil {
			return err
		}
	}
	return a.selectServed()
}

func (a *App) watchOwner(mgr manager.Manager) {
	if s := &a.settings; s.ownerCheck {
		checker := ownership.DNSChecker{Reader: mgr.GetAPIReader(), SeedName: s.seedName, Server: s.ownerDNSServer}
		a.owner = ownership.NewWatchdog(checker, s.ownerPeriod)
	}
}

func (a *App) populate(ctx context.Context, mgr manager.Manager) error {
	a.watchOwner(mgr)
	for _, s := range a.served {
		if err := s.add(ctx, mgr, a.optionsFor(s)); err != nil {
			return err
		}
	}
	for _, setup := range a.setups {
		if err := setup(ctx, mgr); err != nil {
			return err
		}
	}
	return errors.Join(a.addProbes(mgr), a.addHeartbeat(mgr), a.announce(mgr))
}

type usageError struct{ cause error }

func (e usageError) Error() string { return e.cause.Error() + " (see --help)" }
func (e usageError) Unwrap() error { return e.cause }
