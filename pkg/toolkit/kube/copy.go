package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/gardener/gardener/pkg/apis/security/v1alpha1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

// CopyCredentials keeps a Secret in the seed with what [Credentials] has read from the garden. A Secret's data is
// copied. For a WorkloadIdentity the Secret asks gardenlet for a token, which is issued for user, such as the Seed or
// the Shoot, unless that is nil. It does not wait for the token, and writes nothing if the Secret is right.
func CopyCredentials(ctx context.Context, credentials client.Object, to client.ObjectKey, user *securityv1alpha1.ContextObject) error {
	c, err := scope.Client(ctx)
	if err != nil {
		return err
	}
	stored := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: to.Namespace, Name: to.Name}}
	readErr := c.Get(ctx, to, stored)
	if client.IgnoreNotFound(readErr) != nil {
		return readErr
	}
	secret := stored.DeepCopy()
	ofIdentity := func(key, _ string) bool {
		return key == constants.LabelPurpose || strings.HasPrefix(key, constants.WorkloadIdentityPrefix)
	}
	maps.DeleteFunc(secret.Labels, ofIdentity)
	maps.DeleteFunc(secret.Annotations, ofIdentity)
	switch credentials := credentials.(type) {
	case *corev1.Secret:
		secret.Data = credentials.Data
	case *securityv1alpha1.WorkloadIdentity:
		err = requestToken(secret, stored, credentials, user)
	default:
		err = fmt.Errorf("a %T cannot be copied to the seed; refer to a Secret or a WorkloadIdentity", credentials)
	}
	switch {
	case err != nil:
		return err
	case apierrors.IsNotFound(readErr):
		return c.Create(ctx, secret)
	case equality.Semantic.DeepEqual(secret, stored):
		return nil
	}
	// The lock keeps a token that gardenlet is writing.
	return c.Patch(ctx, secret, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
}

func requestToken(secret, stored *corev1.Secret, identity *securityv1alpha1.WorkloadIdentity, user *securityv1alpha1.ContextObject) (err error) {
	target := identity.Spec.TargetSystem
	secret.Labels = labels.Merge(secret.Labels, labels.Set{
		constants.LabelPurpose: constants.LabelPurposeWorkloadIdentityTokenRequestor, constants.LabelWorkloadIdentityProvider: target.Type,
	})
	secret.Annotations = labels.Merge(secret.Annotations, labels.Set{
		constants.AnnotationWorkloadIdentityNamespace: identity.Namespace, constants.AnnotationWorkloadIdentityName: identity.Name,
	})
	if user != nil {
		encoded, _ := json.Marshal(user) // It has only strings.
		secret.Annotations[constants.AnnotationWorkloadIdentityContextObject] = string(encoded)
	}
	secret.Data = map[string][]byte{}
	same := func(key string) bool { return secret.Annotations[key] == stored.Annotations[key] }
	// A token stays only as long as it is for the same identity.
	if same(constants.AnnotationWorkloadIdentityNamespace) && same(constants.AnnotationWorkloadIdentityName) {
		keep(secret.Data, stored.Data, constants.DataKeyToken)
		keep(secret.Annotations, stored.Annotations, constants.AnnotationWorkloadIdentityTokenRenewTimestamp)
	}
	if target.ProviderConfig != nil {
		secret.Data[constants.DataKeyConfig], err = json.Marshal(target.ProviderConfig)
	}
	return err
}

func keep[V any](to, from map[string]V, key string) {
	if value, ok := from[key]; ok {
		to[key] = value
	}
}
