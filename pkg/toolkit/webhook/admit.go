package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"

	applypatch "github.com/evanphx/json-patch/v5"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/internal/rawjson"
)

// Handler returns the webhook as a controller-runtime handler, which answers requests without a server or a
// registration. Package webhooktest is built on it, and is the easier way to test a webhook.
//
// The client's scheme must know the handlers' types. The handlers get that client, and Clusters are read with it. A
// response has both Patch and Patches.
func (w Webhook) Handler(c client.Client) (admission.Handler, error) {
	return w.bind(newEnvironment(c))
}

// admitter answers the requests for one Webhook, after the kind of each of its handlers has been looked up.
type admitter struct {
	Webhook
	env *environment
}

func (w Webhook) bind(env *environment) (*admitter, error) {
	if err := w.check(); err != nil {
		return nil, fmt.Errorf("webhook %q: %w", w.Name, err)
	}
	w, err := w.withKinds(env.client.Scheme())
	if err != nil {
		return nil, err
	}
	return &admitter{w, env}, nil
}

func (w Webhook) withKinds(scheme *runtime.Scheme) (_ Webhook, err error) {
	w.Handlers = slices.Clone(w.Handlers)
	for i, h := range w.Handlers {
		if !h.kind.Empty() {
			continue
		}
		if w.Handlers[i].kind, err = apiutil.GVKForObject(h.empty(), scheme); err != nil {
			return w, fmt.Errorf("webhook %q: %w; add %T to the App's scheme, or name its kind with Handler.For", w.Name, err, h.empty())
		}
	}
	return w, nil
}

func (a *admitter) Handle(ctx context.Context, req admission.Request) (response admission.Response) {
	ctx, c := a.begin(ctx, &req.AdmissionRequest)
	defer func() {
		if cause := recover(); cause != nil {
			err := fmt.Errorf("the webhook panicked: %v", cause)
			log.FromContext(ctx).Error(err, "Denied a request", "stack", string(debug.Stack()))
			response = c.denial(http.StatusInternalServerError, err)
		}
		if err := response.Complete(req); err != nil {
			response = c.denial(http.StatusInternalServerError, err)
			response.UID = req.UID
		}
	}()
	patches, code, err := a.admit(ctx, c)
	if err != nil {
		response = c.denial(code, err)
		log.FromContext(ctx).Info("Denied a request", "reason", response.Result.Message)
		return response
	}
	return admission.Patched("", patches...)
}

// admit runs the handlers for the request's kind in order, each on the object as the ones before have patched it. An
// error comes with the HTTP status code of the denial.
func (a *admitter) admit(ctx context.Context, c *call) (patches []jsonpatch.Operation, code int32, err error) {
	req, handled := c.request, false
	if err := cmp.Or(checkSize(req.Object.Raw), checkSize(req.OldObject.Raw)); err != nil {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the %s has %w; make it smaller", req.Kind.Kind, err)
	}
	for _, h := range a.Handlers {
		if !h.takes(req) {
			continue
		}
		handled = true
		if len(req.Object.Raw) == 0 { // A deletion, which we do not register for.
			break
		}
		raw, err := patched(req.Object.Raw, patches)
		if err != nil {
			return nil, http.StatusInternalServerError, err
		}
		more, code, err := c.run(ctx, h, raw)
		if err != nil {
			return nil, code, err
		}
		patches = append(patches, more...)
	}
	if !handled {
		return nil, http.StatusBadRequest, fmt.Errorf("the webhook has no handler for %s; its registration may be that of another version", schema.GroupVersionKind(req.Kind))
	}
	return patches, 0, nil
}

// checkSize refuses more than an API server accepts, and more than could be decoded in a fair amount of memory.
func checkSize(object []byte) error {
	if len(object) <= maxUnmeasured {
		return nil
	}
	// The server escapes some characters when it forwards an object. Such an escape counts as the one byte that the user sent.
	if len(object)-5*bytes.Count(object, []byte(`\u00`)) > maxObject {
		return fmt.Errorf("more than the %d MiB that an API server takes", maxObject>>20)
	}
	_, err := new(netguard.JSONMeter).Write(object)
	return err
}

func (h Handler) takes(req *admissionv1.AdmissionRequest) bool {
	return h.kind.Kind == req.Kind.Kind && h.kind.Group == req.Kind.Group && h.subresource == req.SubResource &&
		(h.kind.Version == req.Kind.Version || h.internal())
}

func (h Handler) internal() bool { return h.kind.Version == runtime.APIVersionInternal }

// run calls one handler, and returns a mutator's changes as a JSON patch for raw.
func (c *call) run(ctx context.Context, h Handler, raw []byte) (patches []jsonpatch.Operation, code int32, err error) {
	obj, objErr := c.decode(h, raw)
	old, oldErr := c.decode(h, c.request.OldObject.Raw)
	if err := cmp.Or(objErr, oldErr); err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("the %s cannot be decoded: %w", h.kind.Kind, err)
	}
	if !h.mutates {
		return nil, http.StatusForbidden, h.call(ctx, c.request, obj, old)
	}
	// Encoding twice is cheaper than a copy and a comparison, and is what a patch needs anyway.
	before, err := c.encode(h, obj)
	if err != nil {
		return nil, http.StatusInternalServerError, err
	}
	defer c.learn(obj) // The mutator may add credentials, and then fail.
	if err := h.call(ctx, c.request, obj, old); err != nil {
		return nil, http.StatusForbidden, err
	}
	after, err := c.encode(h, obj)
	if err != nil {
		return nil, http.StatusInternalServerError, fmt.Errorf("the mutated %s cannot be encoded: %w", h.kind.Kind, err)
	}
	return rawjson.Patch(raw, before, after), 0, nil
}

func patched(raw []byte, patches []jsonpatch.Operation) ([]byte, error) {
	if len(patches) == 0 {
		return raw, nil
	}
	encoded, err := json.Marshal(patches)
	if err != nil {
		return nil, err
	}
	patch, err := applypatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	return patch.Apply(raw)
}
