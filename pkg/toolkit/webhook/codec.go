package webhook

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// decode returns the handler's type with the scheme's defaults, or nil for no input. The request names the kind, so
// the pass that a codec makes to find it is spared.
func (c *call) decode(h Handler, raw []byte) (obj client.Object, err error) {
	if len(raw) == 0 {
		return nil, nil
	}
	obj, scheme := h.empty(), c.env.client.Scheme()
	var sent runtime.Object = obj
	if h.internal() {
		if sent, err = scheme.New(schema.GroupVersionKind(c.request.Kind)); err != nil {
			return nil, err
		}
	}
	if err := utiljson.Unmarshal(raw, sent); err != nil {
		return nil, err
	}
	scheme.Default(sent)
	c.learn(sent)
	if h.internal() {
		err = scheme.Convert(sent, obj, nil)
	}
	return obj, err
}

// encode returns the object in the version that was sent.
func (c *call) encode(h Handler, obj runtime.Object) (_ []byte, err error) {
	if h.internal() {
		if obj, err = c.env.client.Scheme().ConvertToVersion(obj, schema.GroupVersionKind(c.request.Kind).GroupVersion()); err != nil {
			return nil, err
		}
	}
	return json.Marshal(obj)
}
