package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/patch"
)

// rehearsal returns a site whose writes are server-side dry runs, in the given namespace.
func (s *site) rehearsal(namespace string) *site {
	dry := *s
	dry.namespace, dry.dryRun = namespace, []string{metav1.DryRunAll}
	return &dry
}

// checkAdmission asks the target whether it would take what the run is to write.
func (m *move) checkAdmission(ctx context.Context) error {
	if m.to.home != nil {
		return refused(slices.Concat(m.rehearse(ctx, m.namespace, m.unstaged(), m.waitingCopy), m.rehearse(ctx, m.namespace, m.uncopied(), m.companionCopy)))
	}
	if _, err := m.to.rehearsal(m.namespace).create(ctx, portable(m.sourceHome())); err != nil && !apierrors.IsAlreadyExists(err) {
		return refused([]error{err})
	}
	// A namespace that is not there takes no dry run. Another stands in, where a schema is the same, but a policy may
	// not be. No Secret is shown there.
	var certain []error
	for _, err := range m.rehearse(ctx, metav1.NamespaceDefault, m.unstaged(), m.waitingCopy) {
		if strings.Contains(err.Error(), "denied") {
			m.warn("%s has no namespace %s yet, and would refuse this in the namespace default: %s. The run asks again before it touches the source.",
				m.to.Name, m.namespace, errors.Unwrap(err))
			break
		} else if patch.Rejected(err) {
			certain = append(certain, err)
		}
	}
	return refused(certain)
}

// prepareTarget makes the checks that needed the target's Namespace. It leaves that in place, since it may be in use by then.
func (m *move) prepareTarget(ctx context.Context) error {
	if m.to.home != nil {
		return nil
	}
	if err := m.editHome(ctx, m.to, func(*object) error { return nil }); err != nil {
		return err
	}
	if err := m.checkAdmission(ctx); err != nil {
		return fmt.Errorf("%w\nonly the empty namespace %s has been created in %s", err, m.namespace, m.to.Name)
	}
	return nil
}

func (m *move) unstaged() []*pair {
	return m.where(func(p *pair) bool { return p.departs() && (p.target == nil || !m.claimed(p.target)) })()
}

func (m *move) uncopied() []*pair { return slices.DeleteFunc(slices.Clone(m.copies), m.copied) }

// rehearse returns the refusals, in order. What another run has written meanwhile is none.
func (m *move) rehearse(ctx context.Context, namespace string, pairs []*pair, copyOf func(*pair) (*object, error)) (refusals []error) {
	var mu sync.Mutex
	dry := m.to.rehearsal(namespace)
	interrupted := each(ctx, m.opts, pairs, func(ctx context.Context, p *pair) error {
		wanted, err := copyOf(p)
		if err == nil {
			if wanted.GetNamespace() == m.namespace {
				wanted.SetNamespace(namespace)
			}
			_, err = dry.put(ctx, p.target, wanted)
		}
		if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) && (p.target == nil || !apierrors.IsNotFound(err)) {
			mu.Lock()
			defer mu.Unlock()
			refusals = append(refusals, err)
		}
		return nil
	})
	if interrupted != nil {
		return []error{interrupted}
	}
	slices.SortFunc(refusals, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return refusals
}

func refused(refusals []error) error {
	if len(refusals) == 0 {
		return nil
	}
	return fmt.Errorf("%w\nthat was a dry run; mend the objects or what refuses them, or first create there what it asks for", few(refusals))
}
