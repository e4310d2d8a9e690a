// Package demo narrates the life of one DNSRecord across two seeds, and checks
// every claim that it makes against the DNS server.
package demo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/playground"
	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
)

const (
	firstAddress  = "192.0.2.1"
	secondAddress = "192.0.2.2"
)

// Options say how the story is told.
type Options struct {
	Out io.Writer
	// Pace, if set, must give a line before each step.
	Pace io.Reader
}

type story struct {
	*playground.Playground
	*narrator
	// name is the record's name in DNS.
	name string
	// source and target are the DNSRecord on seed A and on seed B.
	source, target *extensionsv1alpha1.DNSRecord
}

// Run tells the story. It fails if an operation fails or DNS gives a bad answer.
func Run(ctx context.Context, p *playground.Playground, opts Options) error {
	record := playground.NewRecord(firstAddress)
	s := &story{Playground: p, narrator: newNarrator(opts), name: record.Spec.Name, source: record}
	s.print(p.Summary())
	if opts.Pace != nil {
		s.print("\n" + p.Suggestions())
	}
	if err := s.step(ctx, "Create a DNSRecord on seed-a", s.create); err != nil {
		return err
	}
	if err := s.step(ctx, "Update its address", s.update); err != nil {
		return err
	}
	if err := s.move(ctx); err != nil {
		return err
	}
	if err := s.step(ctx, "Delete it on seed-b", s.delete); err != nil {
		return err
	}
	s.print("\nDone. Run \"trellis up\" to get the same clusters to yourself.\n")
	return nil
}

// move hands the record from seed A to seed B, while DNS must not change.
func (s *story) move(ctx context.Context) error {
	watch := &probe{lookup: s.lookup, want: []string{secondAddress}, alert: func(problem string) { s.say("DNS", "%s", problem) }}
	start := time.Now()
	err := watch.during(ctx, func() error {
		if err := s.step(ctx, "Migrate it away from seed-a, querying DNS all the while", s.migrate); err != nil {
			return err
		}
		return s.step(ctx, "Restore it on seed-b", s.restore)
	})
	if err == nil {
		s.say("DNS", "%d queries in the %s that the move took: 0 wrong, 0 missing", watch.asked, time.Since(start).Round(time.Millisecond))
	}
	return err
}

func (s *story) lookup(ctx context.Context) ([]string, error) {
	return dnsserver.Lookup(ctx, s.DNS.Addr(), s.name, string(extensionsv1alpha1.DNSRecordTypeA))
}

// expectAnswer asks only once: when an operation has succeeded, DNS must show it.
func (s *story) expectAnswer(ctx context.Context, want ...string) error {
	got, err := s.lookup(ctx)
	switch {
	case err != nil:
		return err
	case !slices.Equal(got, want):
		return fmt.Errorf("DNS answers %v for %s, but should answer %v", got, s.name, want)
	case len(got) == 0:
		s.say("DNS", "%s is gone", s.name)
	default:
		s.say("DNS", "%s is %s", s.name, got[0])
	}
	return nil
}
