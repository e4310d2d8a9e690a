package migration

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const leasesTimeout = 15 * time.Second

// announced is read once for each cluster. It is empty if the Leases may not be listed, as if no extension announced itself.
func (s *site) announced(ctx context.Context) presence.Census {
	s.readLeases.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leasesTimeout) // Other runs share the result.
		defer cancel()
		if c, err := coordinationclient.NewForConfig(s.Config); err == nil {
			s.leases, _ = presence.Read(ctx, c)
		}
	})
	return s.leases
}

// residents returns the extensions whose seed name counts in the namespace: the live ones before those that have
// stopped, and those that check the owner before those that do not.
func (s *site) residents(ctx context.Context) []presence.Extension {
	found := slices.DeleteFunc(slices.Clone(s.announced(ctx).Extensions), func(e presence.Extension) bool { return !e.Covers(s.namespace) })
	for _, preferred := range []func(presence.Extension) bool{isLive, checksOwner} {
		if slices.ContainsFunc(found, preferred) {
			found = slices.DeleteFunc(found, func(e presence.Extension) bool { return !preferred(e) })
		}
	}
	return found
}

func isLive(e presence.Extension) bool      { return e.Live }
func checksOwner(e presence.Extension) bool { return e.OwnerCheck }

// seedNames returns the name that was given, else those that the extensions announce.
func (s *site) seedNames(ctx context.Context) (names []string) {
	if s.SeedName != "" {
		return []string{s.SeedName}
	}
	for _, e := range s.residents(ctx) {
		names = appendNew(names, e.SeedName)
	}
	return names
}

func (s *site) disagreement(ctx context.Context, flag string) error {
	var claims []string
	for _, e := range s.residents(ctx) {
		claims = append(claims, fmt.Sprintf("%q (Lease %s)", e.SeedName, e.Lease))
	}
	return s.errorf("the extensions go by different seed names, and the owner record can hold only one: %s; "+
		"give them all the same --seed-name, or choose one with %s", some(claims), flag)
}

func (p *pair) servedBy(e presence.Extension) bool {
	return e.Takes(p.source, p.source.GetLabels()[operation.LabelWorkerName])
}

// homeless returns the departing objects that no extension of the target announces, where that says anything, and
// whether it is certain that none serves them. It is not while one may be silent, or none has started yet.
func (m *move) homeless(ctx context.Context) (found []*pair, certain bool) {
	there := m.to.announced(ctx)
	for _, p := range m.where((*pair).departs)() {
		switch {
		case len(there.Extensions) == 0, slices.ContainsFunc(there.Extensions, p.servedBy):
		case m.from == nil && slices.ContainsFunc(there.Extensions, func(e presence.Extension) bool { return e.HasKind(p.kind.GroupKind()) }),
			m.from != nil && slices.ContainsFunc(m.from.announced(ctx).Extensions, p.servedBy):
			found = append(found, p)
		}
	}
	return found, len(there.Silent) == 0 && slices.ContainsFunc(there.Extensions, isLive)
}

// warnOfStopped is for objects that only expired Leases speak for, since a Lease outlasts its extension's removal.
func (m *move) warnOfStopped(ctx context.Context) {
	var waiting []*pair
	for _, p := range m.where((*pair).departs)() {
		takers := slices.DeleteFunc(slices.Clone(m.to.announced(ctx).Extensions), func(e presence.Extension) bool { return !p.servedBy(e) })
		if len(takers) > 0 && !slices.ContainsFunc(takers, isLive) {
			waiting = append(waiting, p)
		}
	}
	if len(waiting) > 0 {
		m.warn("The extension in %s that serves %s is not running. The run waits for it.", m.to.Name, some(waiting))
	}
}

// checkServed only warns once the source has stopped, since waiting can then do no more harm.
func (m *move) checkServed(ctx context.Context) error {
	m.warnOfStopped(ctx)
	homeless, certain := m.homeless(ctx)
	if len(homeless) == 0 {
		return nil
	}
	var names []string
	for _, p := range homeless {
		names = append(names, fmt.Sprintf("%s (type %q)", p, p.source.GetExtensionSpec().GetExtensionType()))
	}
	if !certain || m.leaving || m.abort {
		m.warn("No extension in %s says that it serves %s. The run waits for one.", m.to.Name, some(names))
		return nil
	}
	return m.to.errorf("no extension serves %s; start one, or check --types, --extension-classes, --worker-name and --namespace of those that run", some(names))
}
