// Package playground runs what "trellis up" and "trellis demo" share: two seeds, a
// DNS server, and each extension as a process of its own against each seed.
package playground

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/lab/assets"
	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

// Options say what to run.
type Options struct {
	Extensions []Extension
	CRDPaths   []string
	// Alone leaves out the DNS server, and all that is there for Trellis's own extensions.
	Alone bool
	// ResourceManager runs [ManageResources] on each seed.
	ResourceManager bool
	// Progress gets news of the start, and the last words of an extension that ends.
	Progress io.Writer
}

// Seed is one of the two clusters.
type Seed struct {
	*sandbox.Seed
	Name   string
	Client client.WithWatch

	stopManaging func()
}

// Playground is what is running.
type Playground struct {
	A, B *Seed
	// DNS is nil with [Options.Alone].
	DNS *dnsserver.Server

	opts   Options
	tether *tether.Tether
}

// Run starts a playground, calls use, and removes everything. An extension that
// ends by itself cancels use's context, and is the error returned.
func Run(ctx context.Context, opts Options, use func(context.Context, *Playground) error) error {
	p := &Playground{A: &Seed{Name: "seed-a"}, B: &Seed{Name: "seed-b"}, opts: opts}
	err := p.start(ctx)
	if err == nil {
		err = p.withExtensions(ctx, use)
	}
	return errors.Join(err, p.stop())
}

func (p *Playground) seeds() []*Seed { return []*Seed{p.A, p.B} }

func (p *Playground) start(ctx context.Context) (err error) {
	// Each seed would fetch them too, but would also report it.
	if _, err := assets.Find(ctx, p.opts.Progress); err != nil {
		return err
	}
	if p.tether, err = tether.New(); err != nil {
		return err
	}
	servers := "two Kubernetes API servers"
	if !p.opts.Alone {
		servers += " and a DNS server"
		if p.DNS, err = dnsserver.Start(zone); err != nil {
			return err
		}
	}
	fmt.Fprintln(p.opts.Progress, "Starting", servers)
	group, groupCtx := errgroup.WithContext(ctx)
	for _, seed := range p.seeds() {
		group.Go(func() error { return p.startSeed(groupCtx, seed) })
	}
	if err := group.Wait(); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if p.opts.Alone {
		return p.writeKubeconfig()
	}
	return errors.Join(p.writeKubeconfig(), p.writeManifest(sampleFile, NewRecord(sampleAddress)), p.writeFleetSamples())
}

func (p *Playground) startSeed(ctx context.Context, seed *Seed) (err error) {
	if seed.Seed, err = sandbox.StartSeed(ctx, sandbox.Options{Name: seed.Name, CRDPaths: p.opts.CRDPaths}); err != nil {
		return fmt.Errorf("starting %s: %w", seed.Name, err)
	}
	if seed.Client, err = newClient(seed.Config()); err != nil {
		return fmt.Errorf("connecting to %s: %w", seed.Name, err)
	}
	for _, obj := range p.fixtures() {
		if err := seed.Client.Create(ctx, obj); err != nil {
			return fmt.Errorf("creating %s in %s: %w", obj.GetName(), seed.Name, err)
		}
	}
	if p.opts.ResourceManager {
		seed.stopManaging, err = ManageResources(seed.Config())
	}
	return err
}

// stop also copes with a start that got only part of the way.
func (p *Playground) stop() error {
	var errs []error
	for _, seed := range p.seeds() {
		if seed.stopManaging != nil {
			seed.stopManaging()
		}
		if seed.Seed != nil {
			errs = append(errs, seed.Stop())
		}
	}
	if p.DNS != nil {
		errs = append(errs, p.DNS.Close())
	}
	if p.tether != nil {
		errs = append(errs, p.tether.Close())
	}
	return errors.Join(errs...)
}
