package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/internal/rawjson"
)

const (
	// maxObject is the API server's limit on a request.
	maxObject = 3 << 20
	// maxUnmeasured is too short to pass any limit on values, so nearly all requests are spared the counting.
	maxUnmeasured = 100_000
	// maxReview has room for the new object, the old one and the rest.
	maxReview = 2*maxObject + 1<<20
	// maxPresized is the most that is allocated for a body in advance, since Content-Length may overstate it.
	maxPresized = 256 << 10
)

var errTooLarge = fmt.Errorf("the request is larger than %d MiB, which is more than an API server sends for objects within its limit", maxReview>>20)

// ServeHTTP stands in for that of controller-runtime, which scans a request four times before its objects are decoded.
func (a *admitter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, status := admissionv1.AdmissionReview{}, http.StatusOK
	req, version, err := readReview(w, r)
	reply.APIVersion, reply.Kind = cmp.Or(version, admissionv1.SchemeGroupVersion.String()), "AdmissionReview"
	var response admission.Response
	if err != nil {
		if status = http.StatusBadRequest; errors.Is(err, errTooLarge) {
			status = http.StatusRequestEntityTooLarge
		}
		response = admission.Errored(int32(status), err)
	} else {
		// The request's own context ends when the server begins to stop.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), a.timeout())
		defer cancel()
		response = a.Handle(context.WithValue(ctx, callerKey{}, r.RemoteAddr), req)
	}
	reply.Response = &response.AdmissionResponse
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // It fails only if the caller has gone.
}

// readReview takes both versions of AdmissionReview, which are alike.
func readReview(w http.ResponseWriter, r *http.Request) (req admission.Request, version string, err error) {
	body, err := readBody(w, r)
	if err != nil {
		return req, "", err
	}
	review := rawjson.Members(body)
	request := rawjson.Members(review["request"])
	if request == nil || json.Unmarshal(review["apiVersion"], &version) != nil {
		return req, "", errors.New("the body is not an AdmissionReview with an apiVersion and a request")
	}
	object, oldObject := request.Take("object"), request.Take("oldObject")
	rest, err := json.Marshal(request)
	if err == nil {
		err = utiljson.Unmarshal(rest, &req.AdmissionRequest)
	}
	if err != nil {
		return req, version, fmt.Errorf("the AdmissionReview is malformed: %w", err)
	}
	req.Object.Raw, req.OldObject.Raw = object, oldObject
	return req, version, nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxReview {
		return nil, errTooLarge
	}
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return nil, errors.New("the Content-Type must be application/json")
	}
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, maxPresized)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReview))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	}
	return body.Bytes(), err
}
