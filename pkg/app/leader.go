package app

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

var errDeposed = errors.New("leader election lost: the Lease was last renewed so long ago that another replica may lead by now")

// leadership ends this process's work once its last renewal of the Lease is too old. client-go counts only the time
// for which renewals have failed, so a process that was frozen would thaw and work on beside its successor.
type leadership struct {
	resourcelock.Interface
	// held ends when the leadership is lost, which is for good.
	held context.Context //nolint:containedctx // It is the life of the leadership.
	lose context.CancelCauseFunc

	mu       sync.Mutex
	validity time.Duration
	// renewed is when the last successful renewal was sent. It is zero on a standby.
	renewed time.Time
	expiry  *time.Timer
}

func newLeadership() *leadership {
	l := &leadership{}
	l.held, l.lose = context.WithCancelCause(context.Background())
	return l
}

func (a *App) electLeader(opts *manager.Options) {
	s := &a.settings
	shard := a.name
	if s.workerName != "" {
		shard += "-" + s.workerName
	}
	opts.LeaderElection = s.leaderElection
	opts.LeaderElectionID = cmp.Or(s.leaseName, shard+"-leader-election")
	opts.LeaderElectionNamespace = s.leaseNamespace
	opts.LeaderElectionReleaseOnCancel = true // Safe, because the process ends when the manager has stopped.
	opts.LeaseDuration = &s.leaseDuration
	// Giving the Lease up can hang for half as long again, and calls go on until then.
	opts.RenewDeadline = new(s.leaseDuration / 2)
	// client-go stretches a standby's period by up to 2.2, so it tries at least every two seconds.
	opts.RetryPeriod = new(min(900*time.Millisecond, s.leaseDuration/5))
	opts.BaseContext = func() context.Context { return a.leadership.held }
}

// newManager makes a manager whose Lease, and whose every write, go through the leadership.
func (l *leadership) newManager(config *rest.Config, opts manager.Options) (manager.Manager, error) {
	if !opts.LeaderElection {
		return manager.New(config, opts)
	}
	// Halfway between when client-go gives up and when a standby may take over, which leaves calls time to wind up.
	renewDeadline := ptr.Deref(opts.RenewDeadline, 10*time.Second)
	l.validity = (renewDeadline + ptr.Deref(opts.LeaseDuration, 15*time.Second)) / 2
	l.Interface, opts.LeaderElectionResourceLockInterface = opts.LeaderElectionResourceLockInterface, l
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{next, l} })
	mgr, err := manager.New(config, opts)
	if err == nil && l.Interface == nil {
		l.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(cmp.Or(opts.LeaderElectionConfig, config)), mgr, leaderelection.Options{
			LeaderElection: true, LeaderElectionResourceLock: opts.LeaderElectionResourceLock, LeaderElectionID: opts.LeaderElectionID,
			LeaderElectionNamespace: opts.LeaderElectionNamespace, RenewDeadline: renewDeadline, LeaderLabels: opts.LeaderElectionLabels,
		})
	}
	return mgr, err
}

func (l *leadership) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Create)
}

func (l *leadership) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Update)
}

func (l *leadership) renew(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	sent := time.Now()
	if err := l.check(); err != nil {
		return err
	}
	if err := write(ctx, record); err != nil || record.HolderIdentity != l.Identity() {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewed = sent; l.expiry != nil {
		l.expiry.Stop()
	}
	l.expiry = time.AfterFunc(l.validity-time.Since(sent), func() { l.lose(errDeposed) })
	return nil
}

// check reads the clock, since after a thaw other goroutines can run before the timer. It reads the wall clock too,
// because the monotonic one stands still while a machine is suspended.
func (l *leadership) check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.renewed.IsZero() && max(time.Since(l.renewed), time.Since(l.renewed.Round(0))) >= l.validity {
		l.lose(errDeposed)
	}
	return context.Cause(l.held)
}

// fence refuses a former leader's writes to the API server, whichever client and context they are made with.
type fence struct {
	next       http.RoundTripper
	leadership *leadership
}

func (f fence) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := f.leadership.check(); err != nil && req.Method != http.MethodGet {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	return f.next.RoundTrip(req)
}

// WrappedRoundTripper lets client-go reach the connections below, to close them.
func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }

// run runs the manager until the context ends or the leadership is lost.
func (l *leadership) run(ctx context.Context, mgr manager.Manager) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(l.held, stop)()
	err := mgr.Start(ctx)
	return cmp.Or(context.Cause(l.held), err)
}
