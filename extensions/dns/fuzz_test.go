package dns

import (
	"encoding/json"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// FuzzState holds that a state which is read means the same after it has been stored again.
func FuzzState(f *testing.F) {
	f.Add([]byte(`{"format":"dns.trellis.dev/v1","seed":"a","epoch":2,"places":[{"provider":"p","zone":{"id":"z"},"name":"n","recordType":"A"}],"first":{"name":"n"}}`))
	f.Add([]byte(`{"format":"dns.trellis.dev/v2","places":1}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		obj := &extensionsv1alpha1.DNSRecord{}
		obj.Status.State = &runtime.RawExtension{Raw: raw}
		read, err := stateOf(obj)
		if err != nil {
			return
		}
		if err := actuator.SetState(obj, read); err != nil {
			t.Fatal(err)
		}
		again, err := stateOf(obj)
		if stored, _ := json.Marshal(again); err != nil || string(stored) != string(obj.Status.State.Raw) {
			t.Fatalf("%q was stored as %s, and read as %s: %v", raw, obj.Status.State.Raw, stored, err)
		}
	})
}
