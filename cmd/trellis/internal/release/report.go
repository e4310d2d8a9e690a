package release

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/internal/inventory"
)

const (
	reasonMarksRemain = "MarksRemain"
	// eventDelay is how long an event may follow the finalizer's removal.
	eventDelay = time.Second

	adviceDNS = "The records are served as before. To be rid of a marker, delete that TXT record, as in nsupdate's \"update delete NAME TXT\". " +
		"While it stands, a DNSRecord of the same namespace and name in this cluster takes the record up again, and any other needs trellis.dev/adopt=if-equal."
	adviceOther = "The extension's marks of ownership, such as tags, labels or annotations, change nothing about what was made; its manual names them. " +
		"To have them taken off, apply the object again when a current extension runs, and release it once more."
)

// report says what was released, and what marks remain.
func (r *Release) report(ctx context.Context) {
	events, advice := r.marksInEvents(ctx), sets.New[string]()
	for _, s := range r.subjects {
		if !s.released {
			continue
		}
		r.Say("%s released%s", s, s.remarks())
		why := "no extension has answered"
		if !s.pickedUp.IsZero() {
			why = "the extension has not finished"
		}
		switch markers, isDNS := markersOf(s.Object); {
		case events[s.GetUID()] != "":
			r.Say("%s: %s", s, events[s.GetUID()])
		case !s.unanswered, s.moved, contract.NothingCreated(s.Object):
		case !isDNS:
			r.Say("%s: %s, so its marks remain on what it made", s, why)
			advice.Insert(adviceOther)
		case len(markers) > 0:
			r.Say("%s: %s, so its ownership marker remains: TXT %s", s, why, strings.Join(markers, ", TXT "))
			advice.Insert(adviceDNS)
		default:
			r.Say("%s: %s, and its status names no ownership marker of Trellis", s, why)
		}
	}
	for _, line := range sets.List(advice) {
		r.Say("%s", line)
	}
}

func (s *subject) remarks() (text string) {
	if s.moved {
		text += "; its marks stay, for the cluster that it has moved to or from"
	} else if s.wasDeleting {
		text += "; its deletion had begun, so check that what it made is still there"
	}
	others := slices.DeleteFunc(s.GetFinalizers(), func(name string) bool { return name == s.own || slices.Contains(s.suspects, name) })
	if len(others) > 0 && !s.gone {
		text += fmt.Sprintf("; the object stays until other controllers remove their finalizers %q", others)
	}
	return text
}

// marksInEvents returns what extensions have said of marks that they could not take off, if the user may read it.
func (r *Release) marksInEvents(ctx context.Context) map[types.UID]string {
	messages, namespaces := map[types.UID]string{}, sets.New[string]()
	for _, s := range r.subjects {
		if s.released && !s.unanswered && s.GetNamespace() != "" {
			namespaces.Insert(s.GetNamespace())
		} else if s.released && !s.unanswered {
			namespaces.Insert(metav1.NamespaceDefault)
		}
	}
	// Only an extension that was seen to fail is worth waiting for.
	expected := func(s *subject) bool { return s.released && !s.unanswered && s.failed && messages[s.GetUID()] == "" }
	_ = wait.PollUntilContextTimeout(ctx, pollPeriod, eventDelay, true, func(context.Context) (bool, error) {
		for namespace := range namespaces {
			var events corev1.EventList
			if err := r.Client.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"reason": reasonMarksRemain}); err != nil {
				return false, err
			}
			for _, event := range events.Items {
				messages[event.InvolvedObject.UID] = event.Message
			}
		}
		return !slices.ContainsFunc(r.subjects, expected), nil
	})
	return messages
}

// dnsPlace is what is needed of a place in the DNS extension's state.
type dnsPlace struct {
	Name      string `json:"name"`
	Type      string `json:"recordType"`
	Inherited bool   `json:"inherited"`
}

// markersOf returns the names of a DNSRecord's markers, from the places that its extension has noted.
func markersOf(obj *inventory.Object) (markers []string, isDNS bool) {
	if obj.GroupVersionKind().GroupKind() != extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.DNSRecordResource).GroupKind() {
		return nil, false
	}
	var state struct {
		Format string     `json:"format"`
		Places []dnsPlace `json:"places"`
	}
	if typed, err := inventory.As[extensionsv1alpha1.DNSRecord](obj); err == nil && typed.Status.State != nil {
		_ = json.Unmarshal(typed.Status.State.Raw, &state) // Another extension's state has no such format.
	}
	if !strings.HasPrefix(state.Format, "dns.trellis.dev/") {
		state.Places = nil
	}
	// A first write is not announced in status.
	var first struct {
		Spec extensionsv1alpha1.DNSRecordSpec
	}
	if len(state.Places) == 0 && json.Unmarshal([]byte(obj.GetAnnotations()["trellis.dev/first-dns-place"]), &first) == nil {
		if name, recordType, err := record.Identity(first.Spec); err == nil {
			return []string{record.MarkerName(name, recordType) + " (if it was ever written)"}, true
		}
	}
	for _, place := range state.Places {
		if !place.Inherited {
			markers = append(markers, record.MarkerName(place.Name, place.Type))
		}
	}
	return markers, true
}
