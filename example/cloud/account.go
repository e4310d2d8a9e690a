package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/example/cloud/internal/cloud"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// account reaches the cloud with the token in an object's Secret.
type account struct {
	transport http.RoundTripper
}

// with calls use with a client for the account in the Secret. If the cloud refuses the token, the error gets the code
// by which Gardener knows that the user must act.
func (a account) with(ctx context.Context, ref corev1.SecretReference, use func(cloud.Client) error) error {
	secret, err := actuator.Secret(ctx, ref)
	if err != nil {
		return err
	}
	err = use(cloud.Client{Transport: a.transport, Token: string(secret.Data["token"])})
	if errors.Is(err, cloud.ErrUnauthorized) {
		return actuator.WithCodes(fmt.Errorf("%w; renew the key token of the Secret %s", err, ref.Name), gardencorev1beta1.ErrorInfraUnauthenticated)
	}
	return err
}
