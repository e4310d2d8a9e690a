// Package webhook serves admission webhooks: typed mutators and validators, their registration in a seed, in shoots
// or in a garden, and their certificates. It needs neither Gardener nor cert-manager.
package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Target is the cluster whose API server calls a webhook.
type Target int

const (
	// Seed is the cluster that the extension works on. For an admission component that is the garden.
	Seed Target = iota
	// Shoot is each shoot that an actuator deploys the webhooks to.
	Shoot
)

// Webhook is one entry of a webhook configuration. It is called for each create and update of its handlers' kinds.
type Webhook struct {
	// Name begins the entry's name, and is what --disable-webhooks takes. Webhooks are called in the order of their names.
	Name string
	// Path is where it is served. Default: the name.
	Path   string
	Target Target
	// NamespaceSelector and ObjectSelector narrow what it is called for. Default: everything.
	NamespaceSelector, ObjectSelector *metav1.LabelSelector
	// FailurePolicy says what becomes of a request while it cannot be reached. Default: Fail, but Ignore in a shoot.
	FailurePolicy admissionregistrationv1.FailurePolicyType
	// Timeout is how long the API server waits, in whole seconds up to 30. Default: 10s.
	Timeout time.Duration
	// Handlers are all mutators or all validators. Those for the same kind run in order.
	Handlers []Handler
}

func (w Webhook) path() string { return "/" + strings.TrimPrefix(cmp.Or(w.Path, w.Name), "/") }

func (w Webhook) timeout() time.Duration { return cmp.Or(w.Timeout, 10*time.Second) }

func (w Webhook) mutates() bool { return w.Handlers[0].mutates }

// validPath is what an API server accepts as a Service's path.
var validPath = regexp.MustCompile(`^(/[a-z0-9]([-.a-z0-9]*[a-z0-9])?)+$`)

func (w Webhook) check() error {
	_, namespacesErr := metav1.LabelSelectorAsSelector(w.NamespaceSelector)
	_, objectsErr := metav1.LabelSelectorAsSelector(w.ObjectSelector)
	switch {
	case len(validation.IsDNS1123Subdomain(w.Name)) > 0:
		return errors.New("its Name is not valid; use lower-case letters, digits, dashes and dots")
	case !validPath.MatchString(w.path()):
		return fmt.Errorf("its Path %q is not valid; use lower-case letters, digits, dashes and dots between slashes", w.Path)
	case w.Target != Seed && w.Target != Shoot:
		return errors.New("its Target is unknown; use webhook.Seed or webhook.Shoot")
	case namespacesErr != nil:
		return fmt.Errorf("its NamespaceSelector is not valid: %w", namespacesErr)
	case objectsErr != nil:
		return fmt.Errorf("its ObjectSelector is not valid: %w", objectsErr)
	case w.FailurePolicy != "" && w.FailurePolicy != admissionregistrationv1.Fail && w.FailurePolicy != admissionregistrationv1.Ignore:
		return fmt.Errorf("its FailurePolicy %q is unknown; use Fail or Ignore", w.FailurePolicy)
	case w.Timeout < 0 || w.Timeout > 30*time.Second || w.Timeout%time.Second != 0:
		return fmt.Errorf("its Timeout is %s; use whole seconds, up to 30", w.Timeout)
	case len(w.Handlers) == 0 || slices.ContainsFunc(w.Handlers, func(h Handler) bool { return h.call == nil }):
		return errors.New("its Handlers are empty; make each with webhook.Mutate or webhook.Validate")
	case slices.ContainsFunc(w.Handlers, func(h Handler) bool { return h.mutates != w.mutates() }):
		return errors.New("its Handlers mix mutators and validators; make a Webhook for each sort")
	}
	return nil
}
