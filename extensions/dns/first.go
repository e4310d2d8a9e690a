package dns

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// annotationFirst says where an object's first attempt writes. If the process crashes after that write and the spec
// then changes, nothing else tells where the record was left. Later places are saved in status beforehand, which for
// the first one would add a write to every create; the annotation is written along with the finalizer.
const annotationFirst = "trellis.dev/first-dns-place"

// firstPlace is the annotation's value. Its spec has no values.
type firstPlace struct {
	Format string                           `json:"format"`
	Spec   extensionsv1alpha1.DNSRecordSpec `json:"spec"`
}

// untried has the objects that this process has annotated, and has not been called for yet. For those it is certain
// that no earlier attempt has written anything. Forgetting one is safe, and only costs a look at its first place.
type untried struct{ objects *lru.Cache }

func newUntried() untried { return untried{lru.New(4096)} }

func (u untried) add(obj *extensionsv1alpha1.DNSRecord) { u.objects.Add(obj.UID, nil) }

func (u untried) take(obj *extensionsv1alpha1.DNSRecord) bool {
	_, found := u.objects.Get(obj.UID)
	u.objects.Remove(obj.UID)
	return found && obj.Status.State == nil && !madeBefore(obj)
}

// InitialAnnotations implements [actuator.Annotator].
func (a *recordActuator) InitialAnnotations(obj *extensionsv1alpha1.DNSRecord) map[string]string {
	if obj.UID != "" && obj.Status.ObservedGeneration == 0 && obj.Annotations[annotationFirst] == "" {
		a.untried.add(obj)
	}
	return map[string]string{annotationFirst: declarationOf(obj.Spec)}
}

func declarationOf(spec extensionsv1alpha1.DNSRecordSpec) string {
	spec.DefaultSpec, spec.Values, spec.TTL = extensionsv1alpha1.DefaultSpec{Type: spec.Type}, []string{}, nil
	text, _ := json.Marshal(firstPlace{Format: stateFormat, Spec: spec}) // It holds only strings.
	return string(text)
}

// declaredFirst returns the spec in the annotation, or nil.
func declaredFirst(obj *extensionsv1alpha1.DNSRecord) *extensionsv1alpha1.DNSRecordSpec {
	var first firstPlace
	if json.Unmarshal([]byte(obj.Annotations[annotationFirst]), &first) != nil || first.Format != stateFormat {
		return nil
	}
	return &first.Spec
}

// isDeclared reports whether the annotation names the spec's place. It is missing if there was no room for it.
func (p *pass) isDeclared() bool {
	return p.obj.Annotations[annotationFirst] == declarationOf(p.obj.Spec)
}

func (p *pass) firstIsSpec() bool {
	return p.state.First != nil && declarationOf(*p.state.First) == declarationOf(p.obj.Spec)
}

// recallEarlierFirst looks up the first place if the spec has changed since. Most likely the first spec was wrong, and
// the lookup fails for the same reason. That must not block the corrected spec, so it is a warning, and the next pass
// tries again.
func (p *pass) recallEarlierFirst(ctx context.Context) error {
	if p.firstIsSpec() {
		return nil
	}
	err := p.recallFirst(ctx)
	if !actuator.ResultOf(err).Failed() || errors.Is(err, batch.ErrBusy) {
		return err
	}
	p.warn(ctx, reasonLeft, "An interrupted first attempt may have left a record: %v", err)
	return nil
}

// likelyDigest guesses what a first attempt wrote at a place, by assuming that the values have not changed since.
func (p *pass) likelyDigest(at place) string {
	sets, _ := p.wanted(p.obj)
	for i := range sets {
		sets[i].Name = at.Name
	}
	return updater.Digest(sets)
}

// recallFirst adds to the state the place where a first attempt may have written before a crash. If the Secret of that
// attempt no longer works, it tries the spec's present one.
func (p *pass) recallFirst(ctx context.Context) error {
	if p.state.First == nil {
		return nil
	}
	first := *p.state.First
	there, _, err := p.locate(ctx, first, ptr.Deref(first.Zone, ""))
	if ignoreNoZone(err) != nil && first.Type == p.obj.Spec.Type && secretIn(p.obj.Namespace, first) != secretOf(p.obj) {
		first.SecretRef = p.obj.Spec.SecretRef
		if found, _, retryErr := p.locate(ctx, first, ptr.Deref(first.Zone, "")); retryErr == nil {
			there, err = found, nil
		}
	}
	switch {
	case errors.Is(err, backend.NoZone):
	case err != nil:
		return fmt.Errorf("looking for %.10s record %.253q: %w", first.RecordType, first.Name, err)
	case !slices.ContainsFunc(p.state.Places, there.is):
		there.Doubtful = p.markers || p.obj.Status.ObservedGeneration > 0
		p.state.put(there)
	}
	p.state.First = nil
	return nil
}
