// Package board is the work behind "trellis status" and "trellis explain": what there is to say of each extension
// object, once or as it changes.
package board

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// waitingReleasing objects stay until "trellis release" deletes them, which no extension does.
const waitingReleasing = "Releasing"

// The values of Row.Health, from bad to good.
const (
	unhealthy   = "Unhealthy"
	unknown     = "Unknown"
	progressing = "Progressing"
	healthy     = "Healthy"
)

// Row is what is shown of an object. Its text is fit for a terminal.
type Row struct {
	// Context is set if there are several.
	Context    string    `json:"context,omitempty"`
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	Type       string    `json:"type,omitempty"`
	About      string    `json:"about,omitempty"`
	Created    time.Time `json:"created"`
	Ready      bool      `json:"ready"`
	Request    string    `json:"request,omitempty"`
	Operation  string    `json:"operation,omitempty"`
	State      string    `json:"state,omitempty"`
	Progress   int32     `json:"progress"`
	// Message is what the provider says of its progress.
	Message string `json:"message,omitempty"`
	// Since is when the trouble began, or else the state.
	Since time.Time `json:"since,omitzero"`
	// Deleting is when the deletion was asked for.
	Deleting time.Time `json:"deleting,omitzero"`
	// Waiting is a reason for programs, such as Paused.
	Waiting    string      `json:"waiting,omitempty"`
	Error      string      `json:"error,omitempty"`
	Codes      []string    `json:"codes,omitempty"`
	Terminal   bool        `json:"terminal,omitempty"`
	Health     string      `json:"health,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`
	// Trouble is for programs, and Cause says it in words that all objects with the same cause share.
	Trouble Trouble `json:"trouble,omitempty"`
	Cause   string  `json:"cause,omitempty"`
	// Deleted marks the last row of an object that has gone during a watch.
	Deleted bool `json:"deleted,omitempty"`
}

// Condition is a finding of a health check.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// Subject is an object with all that bears on it.
type Subject struct {
	*inventory.Object
	Row     Row
	place   operation.Namespace
	service Service
}

// SubjectOf judges an object.
func (b *Board) SubjectOf(obj *inventory.Object, place operation.Namespace) Subject {
	s := Subject{Object: obj, place: place, service: b.ServiceOf(obj)}
	s.Row = s.row()
	s.Row.Context = screen.Plain(b.Context)
	s.diagnose(b.Patience)
	return s
}

func (s Subject) row() Row {
	last, ready := s.Last(), actuator.Condition(s.Object, actuator.ConditionReady)
	row := Row{
		APIVersion: s.GetAPIVersion(),
		Kind:       s.GetKind(),
		Namespace:  s.GetNamespace(),
		Name:       s.GetName(),
		Type:       screen.Plain(s.GetExtensionSpec().GetExtensionType()),
		About:      screen.Plain(about(s.Object)),
		Created:    s.GetCreationTimestamp().UTC(),
		Request:    string(operation.Requested(s.Object)),
		Operation:  screen.Plain(string(last.Type)),
		State:      screen.Plain(string(last.State)),
		Progress:   last.Progress,
		Since:      contract.UnfinishedSince(s.Object).UTC(),
		Waiting:    s.waiting(),
		Terminal:   contract.RetryOf(s.Object).Terminal,
		Conditions: healthConditions(s.Object),
	}
	if last.State == corev1beta1.LastOperationStateProcessing {
		row.Message = screen.Plain(last.Description)
	}
	if row.Waiting != "" && last.State == corev1beta1.LastOperationStateSucceeded {
		row.Since = later(row.Since, lastEdit(s.Object)) // The wait began with an edit, not with the old success.
	}
	if deleted := s.GetDeletionTimestamp(); deleted != nil {
		row.Deleting, row.Since = deleted.UTC(), deleted.UTC()
	}
	if ready != nil {
		row.Ready = ready.Status == corev1beta1.ConditionTrue
	} else { // Gardener's own library sets no such condition.
		row.Ready = last.State == corev1beta1.LastOperationStateSucceeded && !contract.Migrated(s.Object)
	}
	if failure := s.GetExtensionStatus().GetLastError(); failure != nil {
		row.Error = screen.Plain(failure.Description)
		for _, code := range failure.Codes {
			row.Codes = append(row.Codes, screen.Plain(string(code)))
		}
	}
	if len(row.Conditions) > 0 {
		row.Health = healths[rank(row.Conditions[0])]
	}
	return row
}

// lastEdit is when anything but status was last written.
func lastEdit(obj *inventory.Object) (at time.Time) {
	for _, fields := range obj.GetManagedFields() {
		if fields.Subresource == "" && fields.Time != nil {
			at = later(at, fields.Time.UTC())
		}
	}
	return at
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (s Subject) waiting() string {
	reason := s.place.Waiting(s.Object)
	switch {
	case contract.Releasing(s.Object) && s.GetDeletionTimestamp() == nil:
		return waitingReleasing
	case reason == operation.SpecNotRequested && s.service.Rules.FollowSpec:
		return string(operation.NotPickedUp)
	}
	return string(reason)
}

// decide is the reconciler's own decision, with the options that its extension announces.
func (s Subject) decide() operation.Decision {
	rules := s.service.Rules
	facts := operation.Facts{Finalizer: rules.Finalizer, FollowSpec: rules.FollowSpec, DeletionPolicy: operation.DeletionPolicy(rules.DeletionPolicy)}
	if finalizers := s.GetFinalizers(); facts.Finalizer == "" && len(finalizers) > 0 && !contract.Migrated(s.Object) {
		facts.Finalizer = cmp.Or(contract.TraitsOf(s.Object).Finalizer, finalizers[0])
	}
	return s.place.Decide(s.Object, facts)
}

// aboutFields are tried in order.
var aboutFields = map[string][]string{
	"DNSRecord":             {"spec.name"},
	"Network":               {"status.providerStatus.version", "spec.providerConfig.version"},
	"Plant":                 {"status.clusterInfo.kubernetes.version"},
	"Seed":                  {"spec.exposeStrategy"},
	"BackupEntry":           {"spec.bucketName"},
	"OperatingSystemConfig": {"spec.purpose"},
	"ContainerRuntime":      {"spec.workerPool.name"},
}

func about(obj *inventory.Object) string {
	return FirstField(obj, append(slices.Clone(aboutFields[obj.GetKind()]), "spec.region")...)
}

// FirstField returns the first of the fields, given as in spec.name, that has a text.
func FirstField(obj *inventory.Object, paths ...string) string {
	for _, path := range paths {
		if value, _, _ := unstructured.NestedString(obj.Object, strings.Split(path, ".")...); value != "" {
			return value
		}
	}
	return ""
}

var (
	ownConditions = []corev1beta1.ConditionType{contract.ConditionReady, contract.ConditionResyncing, contract.ConditionRetrying, extensionsv1alpha1.ConditionTypeCreated}
	healths       = []string{unhealthy, unknown, progressing, healthy}
)

// rank is an index of healths.
func rank(c Condition) int {
	if i := slices.Index([]string{"False", "Unknown", "Progressing", "True"}, c.Status); i >= 0 {
		return i
	}
	return 1
}

// healthConditions has the worst first. An object that is leaving or being deleted is no longer checked.
func healthConditions(obj *inventory.Object) (found []Condition) {
	if contract.Leaving(obj) || obj.GetDeletionTimestamp() != nil {
		return nil
	}
	for _, c := range obj.GetExtensionStatus().GetConditions() {
		if !slices.Contains(ownConditions, c.Type) {
			found = append(found, Condition{screen.Plain(string(c.Type)), screen.Plain(string(c.Status)), screen.Plain(c.Message), c.LastTransitionTime.UTC()})
		}
	}
	slices.SortStableFunc(found, func(a, b Condition) int { return rank(a) - rank(b) })
	return found
}

func (r Row) key() string {
	return r.Context + " " + r.Namespace + " " + r.Kind + " " + r.Name + " " + r.APIVersion
}

// Ref is the object as commands take it.
func (r Row) Ref() string { return strings.ToLower(r.Kind) + "/" + r.Name }
