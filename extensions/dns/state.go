package dns

import (
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	stateFamily = "dns.trellis.dev/"
	stateFormat = stateFamily + "v1"
)

// state is a DNSRecord's status.state.
type state struct {
	Format string `json:"format"`
	// Seed is the seed that last held the record.
	Seed string `json:"seed,omitempty"`
	// Epoch is missing in the first release's state, and stays so until the object has a marker to write.
	Epoch actuator.Epoch `json:"epoch,omitzero"`
	// Places is where the object may have a record: one place, but more while the spec moves it.
	Places []place `json:"places,omitempty"`
	// Adopted says that the adopt annotation has had its one effect.
	Adopted bool `json:"adopted,omitempty"`
	// AdoptedIfEqual says the same of its value if-equal.
	AdoptedIfEqual bool `json:"adoptedIfEqual,omitempty"`
	// First is the spec of a first attempt that may have crashed, until its place has been looked up.
	First *extensionsv1alpha1.DNSRecordSpec `json:"first,omitempty"`
}

// place is a name and type in a zone, with all that it takes to remove the record after the spec has moved on.
type place struct {
	Provider string                 `json:"provider"`
	Secret   corev1.SecretReference `json:"secretRef"`
	Region   string                 `json:"region,omitempty"`
	Zone     backend.Zone           `json:"zone"`
	Name     string                 `json:"name"`
	Type     string                 `json:"recordType"`
	// Written is the digest of what was last stored there.
	Written string `json:"written,omitempty"`
	// Inherited says that another extension made the record for this object, and that it has no marker yet.
	Inherited bool `json:"inherited,omitempty"`
	// Doubtful says that a record in the place may well be somebody else's: a first attempt only named the place, or a
	// successor has held it since. The operator's flags then do not allow removing a record that has no marker.
	Doubtful bool `json:"doubtful,omitempty"`
}

// is reports whether two places are the same. The Secret does not count: new credentials for a zone of the same ID most
// likely reach the same record, and treating that as an earlier place would delete it.
func (p place) is(other place) bool {
	return p.sharesName(other) && p.Type == other.Type
}

// displaces reports whether the two cannot both hold a record, even for a moment: a CNAME shares its name with nothing.
func (p place) displaces(other place) bool {
	return p.sharesName(other) && (p.Type == record.CNAME) != (other.Type == record.CNAME)
}

func (p place) sharesName(other place) bool {
	return p.Provider == other.Provider && p.Zone.ID == other.Zone.ID && p.Name == other.Name
}

func (s *state) put(p place) {
	s.drop(p)
	s.Places = append(s.Places, p)
}

func (s *state) drop(p place) { s.Places = slices.DeleteFunc(s.Places, p.is) }

// stateOf returns the zero state for an object that has none, or another extension's.
func stateOf(obj *extensionsv1alpha1.DNSRecord) (state, error) {
	s, err := actuator.State[state](obj)
	switch {
	case s.Format == stateFormat:
		return s, err
	case strings.HasPrefix(s.Format, stateFamily):
		return state{}, fmt.Errorf("status.state has format %s, which a later version of this extension wrote; run that version", s.Format)
	}
	return state{}, nil
}

// madeBefore reports whether status shows that some extension has made the record.
func madeBefore(obj *extensionsv1alpha1.DNSRecord) bool {
	return obj.Status.Zone != nil || slices.ContainsFunc(obj.Status.Conditions, func(c gardencorev1beta1.Condition) bool {
		return c.Type == extensionsv1alpha1.ConditionTypeCreated && c.Status == gardencorev1beta1.ConditionTrue
	})
}
