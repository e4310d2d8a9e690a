// Package presence is how an extension says on a Lease what it serves, and how the command line reads that.
package presence

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

const (
	// Annotation holds an [Announcement] as JSON.
	Annotation = "trellis.dev/extension"
	version    = 1
)

// Announcement is what an extension says of itself. Later releases may add fields to version 1.
type Announcement struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Release is the version of its binary.
	Release string `json:"release,omitempty"`
	// Holder is the process that wrote this. It tells when one that announces nothing has taken the Lease over.
	Holder     string `json:"holder,omitempty"`
	SeedName   string `json:"seedName"`
	OwnerCheck bool   `json:"ownerCheck,omitempty"`
	// Serves lacks the controllers that were not added by app.Serve.
	Serves []Service `json:"serves,omitempty"`
	// Down are the backends that have stopped answering.
	Down []Outage `json:"down,omitempty"`
	// Slow are the oldest of the calls that have not returned.
	Slow []Call `json:"slow,omitempty"`
}

// Call is a call of an actuator that has not returned.
type Call struct {
	Object types.UID `json:"object"`
	Since  time.Time `json:"since"`
	// Overdue says that it runs on after its deadline.
	Overdue bool `json:"overdue,omitempty"`
}

// Outage is a backend that does not answer.
type Outage struct {
	// Type is the spec.type of the objects that use it.
	Type    string    `json:"type"`
	Address string    `json:"address"`
	Since   time.Time `json:"since"`
	// Secrets are some or all of those that lead to it, as NAMESPACE/NAME. Without any, every object of the type uses it.
	Secrets []string `json:"secrets,omitempty"`
}

// Service is what one controller takes on. Without Types it is every type, and without a Namespace every namespace.
type Service struct {
	Group     string                              `json:"group"`
	Kind      string                              `json:"kind"`
	Types     []string                            `json:"types,omitempty"`
	Classes   []extensionsv1alpha1.ExtensionClass `json:"classes"`
	Shard     string                              `json:"shard,omitempty"`
	Namespace string                              `json:"namespace,omitempty"`
	// Rules let an onlooker decide what is due as the controller does.
	Rules Rules `json:"rules,omitzero"`
}

// Rules are the options of a controller that bear on what it does next.
type Rules struct {
	Finalizer      string          `json:"finalizer,omitempty"`
	FollowSpec     bool            `json:"followSpec,omitempty"`
	DeletionPolicy string          `json:"deletionPolicy,omitempty"`
	Timeout        metav1.Duration `json:"timeout,omitzero"`
	Resync         metav1.Duration `json:"resync,omitzero"`
}

// WriteTo puts the announcement on a Lease whose holder is set.
func (a Announcement) WriteTo(lease *coordinationv1.Lease) {
	a.Version, a.Holder = version, ptr.Deref(lease.Spec.HolderIdentity, "")
	text, _ := json.Marshal(a) // Plain fields always encode.
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, Annotation, string(text))
}

// Covers reports whether the extension serves anything in the namespace.
func (a Announcement) Covers(namespace string) bool {
	return slices.ContainsFunc(a.Serves, func(s Service) bool { return s.covers(namespace) })
}

// HasKind reports whether the extension serves any object of the kind.
func (a Announcement) HasKind(kind schema.GroupKind) bool {
	return slices.ContainsFunc(a.Serves, func(s Service) bool { return s.Group == kind.Group && s.Kind == kind.Kind })
}

// Takes reports whether the extension serves an object that knows its kind and has that shard's label. A controller's
// filter may still leave it alone.
func (a Announcement) Takes(obj extensionsv1alpha1.Object, shard string) bool {
	_, takes := a.ServiceFor(obj, shard)
	return takes
}

// ServiceFor returns the controller that [Announcement.Takes] the object.
func (a Announcement) ServiceFor(obj extensionsv1alpha1.Object, shard string) (Service, bool) {
	kind, spec := obj.GetObjectKind().GroupVersionKind(), obj.GetExtensionSpec()
	i := slices.IndexFunc(a.Serves, func(s Service) bool {
		return s.Group == kind.Group && s.Kind == kind.Kind && s.covers(obj.GetNamespace()) && s.Shard == shard &&
			(len(s.Types) == 0 || slices.Contains(s.Types, spec.GetExtensionType())) &&
			slices.Contains(s.Classes, ptr.Deref(spec.GetExtensionClass(), extensionsv1alpha1.ExtensionClassShoot))
	})
	if i < 0 {
		return Service{}, false
	}
	return a.Serves[i], true
}

func (s Service) covers(namespace string) bool { return s.Namespace == "" || s.Namespace == namespace }

// Extension is an announcement as it was found.
type Extension struct {
	Announcement
	Lease types.NamespacedName
	// Renewed is by the extension's clock.
	Renewed time.Time
	// Live says that the Lease is held, and has not run out by the reader's clock.
	Live bool
}

// Census lists the extensions that a cluster's Leases show. One that holds no Lease, or may not write one, is missing.
type Census struct {
	Extensions []Extension
	// Silent are the leader-election Leases without a readable announcement. Any may be an extension's: one of the
	// first release, of a much later one, or built with Gardener's library.
	Silent []types.NamespacedName
	// SilentLive are those of them that are held.
	SilentLive []types.NamespacedName
}

// Read lists the Leases of every namespace, apart from those of nodes.
func Read(ctx context.Context, c coordinationclient.LeasesGetter) (Census, error) {
	leases, err := c.Leases(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.namespace!=" + corev1.NamespaceNodeLease})
	if err != nil {
		return Census{}, fmt.Errorf("listing Leases: %w", err)
	}
	return CensusOf(leases.Items, time.Now()), nil
}

// CensusOf reads Leases as they stand at a moment.
func CensusOf(leases []coordinationv1.Lease, now time.Time) (census Census) {
	for _, lease := range leases {
		found := Extension{Lease: types.NamespacedName{Namespace: lease.Namespace, Name: lease.Name}}
		text, announced := lease.Annotations[Annotation]
		holder := ptr.Deref(lease.Spec.HolderIdentity, "")
		found.Renewed = ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
		found.Live = holder != "" && now.Sub(found.Renewed) < time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
		if json.Unmarshal([]byte(text), &found.Announcement) != nil || found.Version != version || found.Holder != holder {
			if announced || strings.HasSuffix(lease.Name, "-leader-election") {
				census.Silent = append(census.Silent, found.Lease)
				if found.Live {
					census.SilentLive = append(census.SilentLive, found.Lease)
				}
			}
			continue
		}
		census.Extensions = append(census.Extensions, found)
	}
	return census
}
