package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

const (
	passTimeout = 5 * time.Minute
	firstRetry  = 250 * time.Millisecond
	// shootPeriods is how many periods lie between visits to the shoots while nothing changes.
	shootPeriods = 10
)

// leader keeps the registration and the certificates right.
//
// A rotation has three steps, each of which waits until the one before has reached everyone: publish the new CA beside
// the old one; issue a certificate from it; delete the former certificate. A CA stays published while a certificate of
// it exists. Where a rotation stands is read from the Secrets, so a new leader only begins the wait again.
type leader struct {
	*Server
	log     logr.Logger
	leading func() error
	// listening is nil if no webhook is served.
	listening healthz.Checker

	// step names what has been done, and since is when this leader first saw that.
	step  string
	since time.Time
	// inShootsSince is when all shoots were last given the bundle bundleInShoots.
	bundleInShoots []byte
	inShootsSince  time.Time
}

func (l *leader) Start(ctx context.Context) error {
	ctx = actuator.WithScope(log.IntoContext(ctx, l.log), actuator.Scope{
		Client: l.home, Warn: func(reason, message string) { l.log.Info(message, "reason", reason) },
	})
	// Wait until this replica listens. A webhook that is registered and does not answer blocks writes to the cluster.
	for l.listening != nil && l.listening(nil) != nil {
		if !pause(ctx, time.After(firstRetry)) {
			return nil
		}
	}
	for retry := firstRetry; ; {
		wait := l.opts.Period
		if err := l.pass(ctx); err == nil {
			retry = firstRetry
		} else if ctx.Err() == nil {
			l.log.Error(err, "Could not keep the webhooks' registration and certificates right; trying again")
			wait = min(retry, wait)
			retry = 2 * wait
		}
		if !pause(ctx, time.After(wait)) {
			return nil
		}
	}
}

// pass checks the registration and the certificates once, and takes the next step of a rotation if one is due.
func (l *leader) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	registrations, err := l.registrations(ctx)
	if err := cmp.Or(err, l.leading()); err != nil {
		return err
	}
	if l.namespace != "" && len(l.webhooks) > 0 {
		return l.rotate(ctx, registrations)
	}
	bundle := ptr.Deref(l.bundle.Load(), nil)
	return errors.Join(l.publish(ctx, registrations, bundle), l.visitShoots(ctx, bundle))
}

func (l *leader) publish(ctx context.Context, registrations []registration, bundle []byte) (err error) {
	l.bundle.Store(&bundle)
	for _, r := range registrations {
		err = errors.Join(err, l.register(ctx, r, bundle))
	}
	return err
}

// rotate publishes the CA bundle, and then issues a certificate from the current CA. If the certificate in use is from
// an older CA, it first waits until every API server trusts the new one.
func (l *leader) rotate(ctx context.Context, registrations []registration) error {
	m := l.secrets(l.home)
	ca, err := l.ensureCA(ctx, m)
	if err != nil {
		return err
	}
	stored, err := l.stored(ctx, trustedBy(registrations)...)
	if err != nil {
		return err
	}
	bundle, err := l.bundleFor(ca, stored)
	if err != nil {
		return err
	}
	if err := l.publish(ctx, registrations, bundle); err != nil {
		l.step = ""
		return err
	}
	current := parseBundle(ca.BundlePEM())[0]
	if served := l.usable(stored); served != nil && served.signer != nil && !served.signer.Equal(current) && !l.trustedEverywhere(ctx, current, bundle) {
		return nil
	}
	// Both are tried, so that a shoot that cannot be updated does not keep the certificate from being renewed.
	return errors.Join(l.issue(ctx, m, ca), l.visitShoots(ctx, bundle))
}

func trustedBy(registrations []registration) (trusted []*x509.Certificate) {
	for _, r := range registrations {
		for _, e := range r.ours {
			trusted = append(trusted, parseBundle(e.ClientConfig.CABundle)...)
		}
	}
	return trusted
}

// bundleFor returns the CAs that API servers must trust: the CA's own bundle, and the signer of every certificate that
// a replica may still serve. If someone deletes the CA's Secret, the webhooks thus keep working while a new CA takes
// over.
func (l *leader) bundleFor(ca *secrets.Authority, stored []*certificate) ([]byte, error) {
	all := parseBundle(ca.BundlePEM())
	own := len(all)
	for _, c := range stored {
		if c.signer != nil && !c.expired(l.opts.clock.Now()) && !slices.ContainsFunc(all, c.signer.Equal) {
			all = append(all, c.signer)
		}
	}
	more, err := certutil.EncodeCertificates(all[own:]...)
	return slices.Concat(ca.BundlePEM(), more), err
}

// trustedEverywhere reports whether the seed and all shoots have had a new CA for long enough that it can sign. A shoot
// that does not apply the change is waited for only as long as the old CA is kept.
func (l *leader) trustedEverywhere(ctx context.Context, ca *x509.Certificate, bundle []byte) bool {
	if err := l.updateShoots(ctx, bundle, true); err != nil {
		if deadline := ca.NotBefore.Add(keepOldCA); l.opts.clock.Now().Before(deadline) {
			l.log.Info("Waiting for shoots to trust the new CA", "until", deadline, "reason", err.Error())
			l.step = ""
			return false
		}
		l.log.Error(err, "Using the new CA though some shoots do not trust it; they cannot call the webhooks until their ManagedResource is applied")
	}
	return l.settled("published " + string(bundle))
}

// issue has the current CA sign the certificate, and deletes what is left over once no replica serves it.
func (l *leader) issue(ctx context.Context, m *secrets.Manager, ca *secrets.Authority) error {
	secret, err := l.ensureLeaf(ctx, m, ca, secrets.CurrentCA)
	if err != nil || !l.settled("issued "+string(secret.UID)) {
		return cmp.Or(err, l.reload(ctx))
	}
	return m.CleanUp(ctx)
}

// settled reports whether this leader first saw the step two periods ago or more. By then every replica has reloaded
// its certificate, and the API servers have seen the registration.
func (l *leader) settled(step string) bool {
	if l.step != step {
		l.step, l.since = step, time.Now()
	}
	return time.Since(l.since) >= 2*l.opts.Period
}

// visitShoots updates the shoots if the bundle has changed, and now and then in any case.
func (l *leader) visitShoots(ctx context.Context, bundle []byte) error {
	if bytes.Equal(bundle, l.bundleInShoots) && time.Since(l.inShootsSince) < shootPeriods*l.opts.Period {
		return nil
	}
	err := l.updateShoots(ctx, bundle, false)
	if err == nil {
		l.bundleInShoots, l.inShootsSince = bundle, time.Now()
	}
	return err
}
