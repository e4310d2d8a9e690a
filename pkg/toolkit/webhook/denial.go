package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trellis-kit/trellis/internal/redact"
)

const (
	maxMessage = 8 << 10
	maxCauses  = 50
)

// denial returns the response that refuses the request. It has the error's text with credentials masked, and a cause
// for each field that the error names.
func (c *call) denial(code int32, err error) admission.Response {
	response := admission.Errored(code, errors.New(c.presentable(err.Error())))
	if code == http.StatusForbidden {
		response.Result.Reason = metav1.StatusReasonForbidden
	}
	if faults := fieldErrors(err); len(faults) > 0 {
		details := &metav1.StatusDetails{Group: c.request.Kind.Group, Kind: c.request.Kind.Kind, Name: c.request.Name}
		for _, fault := range faults[:min(len(faults), maxCauses)] {
			details.Causes = append(details.Causes, metav1.StatusCause{
				Type: metav1.CauseType(fault.Type), Field: c.presentable(fault.Field), Message: c.presentable(fault.ErrorBody()),
			})
		}
		response.Result.Details = details
	}
	return response
}

func (c *call) presentable(text string) string {
	return redact.Truncate(redact.Printable(strings.ReplaceAll(c.mask.Apply(text), "\n", "; ")), maxMessage)
}

func fieldErrors(err error) (found field.ErrorList) {
	var parts []error
	switch err := err.(type) { //nolint:errorlint // It walks the tree itself, to find them all.
	case *field.Error:
		return field.ErrorList{err}
	case utilerrors.Aggregate:
		parts = err.Errors()
	case interface{ Unwrap() []error }:
		parts = err.Unwrap()
	case interface{ Unwrap() error }:
		parts = []error{err.Unwrap()}
	}
	for _, part := range parts {
		found = append(found, fieldErrors(part)...)
	}
	return found
}

// learn notes the values of a Secret or a list of Secrets, so that they are masked in this request's denial and logs.
func (c *call) learn(obj runtime.Object) {
	switch obj := obj.(type) {
	case *corev1.Secret:
		c.learnSecret(obj)
	case *corev1.SecretList:
		for i := range obj.Items {
			c.learnSecret(&obj.Items[i])
		}
	case *unstructured.Unstructured:
		var secret corev1.Secret
		if obj.GetKind() == "Secret" && runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &secret) == nil {
			c.learnSecret(&secret)
		}
	}
}

// learnSecret notes each value three times: as it is, and as Go and JSON escape it. A field error quotes the bad value,
// so a password with a backslash in it would otherwise not be recognized.
func (c *call) learnSecret(secret *corev1.Secret) {
	plain, quoted, escaped := map[string][]byte{}, map[string][]byte{}, map[string][]byte{}
	add := func(key, value string) {
		inGo := strconv.Quote(value)
		inJSON, _ := json.Marshal(value) // A string always encodes.
		plain[key], quoted[key], escaped[key] = []byte(value), []byte(inGo[1:len(inGo)-1]), inJSON[1:len(inJSON)-1]
	}
	for key, value := range secret.Data {
		add(key, string(value))
	}
	for key, value := range secret.StringData {
		add(key, value)
	}
	for _, data := range []map[string][]byte{plain, quoted, escaped} {
		c.mask.Learn(&corev1.Secret{Data: data})
	}
}

// learningClient has the Secrets that a handler reads masked.
type learningClient struct {
	client.Client
	call *call
}

func (l learningClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	defer l.call.learn(obj)
	return l.Client.Get(ctx, key, obj, opts...)
}

func (l learningClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	defer l.call.learn(list)
	return l.Client.List(ctx, list, opts...)
}
