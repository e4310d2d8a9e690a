package dns

import (
	"context"
	"encoding/json"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/ptr"
)

// annotationFirst says where an object's first attempt writes. To announce that in status, as later places are,
// would add a third write to every create.
const annotationFirst = "trellis.dev/first-dns-place"

// firstPlace is the annotation's value. Its spec has no values.
type firstPlace struct {
	Format string                           `json:"format"`
	Spec   extensionsv1alpha1.DNSRecordSpec `json:"spec"`
}

// InitialAnnotations implements [actuator.Annotator].
func (a *recordActuator) InitialAnnotations(obj *extensionsv1alpha1.DNSRecord) map[string]string {
	return map[string]string{annotationFirst: declarationOf(obj)}
}

func declarationOf(obj *extensionsv1alpha1.DNSRecord) string {
	spec := obj.Spec
	spec.DefaultSpec, spec.Values, spec.TTL = extensionsv1alpha1.DefaultSpec{Type: spec.Type}, []string{}, nil
	text, _ := json.Marshal(firstPlace{Format: stateFormat, Spec: spec}) // It holds only strings.
	return string(text)
}

// isFirstAttempt reports whether no attempt has had its outcome recorded, though one may have crashed.
func (p *pass) isFirstAttempt() bool {
	return p.state.Format == "" && p.obj.Status.ObservedGeneration == 0
}

// isDeclared reports whether the annotation names the spec's place. It is missing if there was no room for it.
func (p *pass) isDeclared() bool {
	return p.obj.Annotations[annotationFirst] == declarationOf(p.obj)
}

// recallFirst notes where a first attempt that crashed may have written, if the spec has moved on since.
func (p *pass) recallFirst(ctx context.Context) {
	var first firstPlace
	declared := p.obj.Annotations[annotationFirst]
	if !p.isFirstAttempt() || p.isDeclared() || json.Unmarshal([]byte(declared), &first) != nil || first.Format != stateFormat {
		return
	}
	earlier := pass{recordActuator: p.recordActuator, obj: &extensionsv1alpha1.DNSRecord{ObjectMeta: p.obj.ObjectMeta, Spec: first.Spec}}
	there, _, err := earlier.locate(ctx, ptr.Deref(first.Spec.Zone, ""))
	if err != nil { // Most likely that spec was wrong, which must not block its correction.
		p.log.Info("The place that the object first named cannot be checked for a record", "name", first.Spec.Name, "error", err.Error())
		return
	}
	p.state.put(there)
}
