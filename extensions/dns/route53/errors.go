package route53

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
)

const actionChange = "ChangeResourceRecordSets"

// explain words an SDK error anew. The SDK's text has a request ID, which would make each retry look like a new
// failure, and AWS's text about a bad signature repeats the request's session token.
func (a *account) explain(err error, action, zoneID string) error {
	refusal, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return unanswered(err)
	}
	code := refusal.ErrorCode()
	if _, throttled := retry.DefaultThrottleErrorCodes[code]; throttled {
		return backend.Failed.Errorf(backend.Throttled, "Route 53 keeps throttling this account (%s); if that lasts, lower --route53-qps or its other clients' rates", code)
	}
	switch code {
	case "NoSuchHostedZone":
		a.zoneNames.Delete(zoneID)
		a.list.Forget()
		return backend.NoZone.Errorf(backend.Misconfigured, "Route 53 has no hosted zone %s for these credentials; correct spec.zone, or leave it out", zoneID)
	case "InvalidClientTokenId", "InvalidAccessKeyId", "UnrecognizedClientException", "AuthFailure", "SignatureDoesNotMatch",
		"IncompleteSignature", "ExpiredToken", "MissingAuthenticationToken":
		return backend.Failed.Errorf(backend.Unauthenticated, "AWS does not accept the credentials (%s); check the Secret's keys accessKeyID and secretAccessKey", code)
	case "AccessDenied", "AccessDeniedException":
		return kindFor(action).Errorf(backend.Unauthorized, "AWS denies route53:%s (AccessDenied); allow it for the credentials of spec.secretRef, "+
			"for the record and its TXT marker", action)
	case "LimitsExceeded":
		return backend.Failed.Errorf(backend.OverQuota, "Route 53: %s; ask AWS for a higher quota", refusal.ErrorMessage())
	case "InvalidChangeBatch", "InvalidInput":
		return invalid(refusal, action)
	}
	return backend.Failed.Errorf(backend.Unavailable, "Route 53 answers %s to %s; this is retried", code, action)
}

// unproved words STS's refusal of a web identity.
func unproved(err error) error {
	refusal, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return unanswered(err)
	}
	code := refusal.ErrorCode()
	if _, throttled := retry.DefaultThrottleErrorCodes[code]; throttled {
		return backend.Failed.Errorf(backend.Throttled, "STS keeps throttling this account (%s); this is retried", code)
	}
	switch code {
	case "InvalidIdentityToken", "ExpiredToken", "ExpiredTokenException", "IDPRejectedClaim", "ValidationError":
		return backend.Failed.Errorf(backend.Unauthenticated, "AWS does not accept the web identity (%s); check the Secret's keys token and roleARN", code)
	case "AccessDenied", "AccessDeniedException":
		return backend.Failed.Errorf(backend.Unauthorized, "AWS does not let the Secret's token assume its roleARN (AccessDenied); check the role's trust policy")
	}
	return backend.Failed.Errorf(backend.Unavailable, "STS answers %.100s to AssumeRoleWithWebIdentity; this is retried", code)
}

// notCarriedOut reports whether Route 53 has refused a request, or never got it.
func notCarriedOut(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "dial"
	}
	refusal, answered := errors.AsType[*smithyhttp.ResponseError](err)
	return answered && refusal.HTTPStatusCode() >= http.StatusBadRequest && refusal.HTTPStatusCode() < http.StatusInternalServerError
}

func invalid(refusal smithy.APIError, action string) error {
	message := refusal.ErrorMessage()
	if batch, ok := errors.AsType[*types.InvalidChangeBatch](refusal); ok && len(batch.Messages) > 0 {
		message = strings.Join(batch.Messages, "; ")
	}
	if strings.Contains(message, "Limit exceeded") || strings.Contains(message, "exceeds the limit") {
		return kindFor(action).Errorf(backend.OverQuota, "Route 53 rejects the record: %.600s; ask AWS for a higher quota", message)
	}
	return kindFor(action).Errorf(backend.Misconfigured, "Route 53 rejects the record: %.600s; check spec.name, spec.zone and spec.values", message)
}

// kindFor returns Rejected for a write, so that the batch is split to find the change at fault. One change can get a
// whole batch refused, also by an IAM policy with a condition on names.
func kindFor(action string) backend.Kind {
	if action == actionChange {
		return backend.Rejected
	}
	return backend.Failed
}

func unanswered(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	send, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	if !unsent {
		return backend.Failed.Errorf(backend.Unavailable, "calling AWS: %w", err)
	}
	cause := send.Err
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	}
	return backend.Unreachable.Errorf(backend.Unavailable, "AWS does not answer: %w; check the network, and the region", cause)
}
