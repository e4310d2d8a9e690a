package cni

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// gatePeriod is how often we look whether what we wait for has happened.
	gatePeriod = 5 * time.Second
	// probeTimeout is short, since a cluster that does not answer holds a worker that long.
	probeTimeout = 3 * time.Second
)

// notUpError says that the cluster has no kubeconfig or no ready API server yet. Every new cluster passes through that
// state, so it is reported as progress.
type notUpError struct{ error }

func (e notUpError) Unwrap() error { return e.error }

// kubeconfigSecrets returns the Secrets to try, in order.
func kubeconfigSecrets(obj *network, c *cluster.Cluster) ([]string, error) {
	access := settings.AccessOf(obj)
	switch err := access.Check(c); {
	case err != nil:
		return nil, misconfigured(err)
	case access.KubeconfigSecretName != "":
		return []string{access.KubeconfigSecretName}, nil
	case os.Getenv("GARDENER_SHOOT_CLIENT") == "external": // Gardener's switch for an extension outside the seed.
		return []string{constants.SecretNameGardener}, nil
	}
	return []string{constants.SecretNameGardenerInternal, constants.SecretNameGardener}, nil
}

// connect returns the Network's release, in a cluster whose API server is ready.
func (a *networkActuator) connect(ctx context.Context, log logr.Logger, obj *network, c *cluster.Cluster) (*release.Release, error) {
	remote, err := a.remoteOf(ctx, obj, c)
	if err == nil {
		err = probe(ctx, remote)
	}
	if err != nil {
		return nil, err
	}
	adopt, _ := operation.Switch(obj, operation.AnnotationAdopt)
	return &release.Release{
		Remote: remote, Name: obj.Spec.Type, Namespace: a.types[obj.Spec.Type].Namespace,
		Plugin: a.types[obj.Spec.Type].Plugin, InShoot: c != nil, Adopt: adopt, AdoptIfEqual: operation.AdoptsIfEqual(obj),
		Log: log, Cache: a.revisions, User: client.ObjectKeyFromObject(obj),
	}, nil
}

func (a *networkActuator) remoteOf(ctx context.Context, obj *network, c *cluster.Cluster) (*clientmap.Remote, error) {
	names, err := kubeconfigSecrets(obj, c)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		// Asked first, because a miss in For would close the client that the next name leads to.
		ref := corev1.SecretReference{Name: name}
		if _, err := actuator.Secret(ctx, ref); !apierrors.IsNotFound(err) {
			return a.remotes.For(ctx, obj, ref)
		}
	}
	if name := settings.AccessOf(obj).KubeconfigSecretName; name != "" {
		return nil, misconfigured(fmt.Errorf("the Secret %s does not exist; create it, or correct providerConfig.kubeconfigSecretName", name))
	}
	return nil, notUpError{fmt.Errorf("there is no Secret %s with the cluster's kubeconfig", strings.Join(names, " or "))}
}

func probe(ctx context.Context, remote *clientmap.Remote) error {
	brief, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var status int
	err := remote.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(brief).StatusCode(&status).Error()
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil, status == http.StatusForbidden: // What we do need may be allowed all the same.
		return nil
	case ctx.Err() != nil:
		return err
	case status == http.StatusUnauthorized, untrusted, errors.Is(err, netguard.ErrForbidden), errors.Is(err, netguard.ErrRedirect):
		return misconfigured(fmt.Errorf("the cluster's kubeconfig does not work: %w", err))
	case status != 0:
		return notUpError{fmt.Errorf("the cluster's API server is not ready (status %d)", status)}
	}
	return notUpError{fmt.Errorf("the cluster's API server is not up: %w", err)}
}

// waiting is an InProgress result that also matches its cause with errors.Is. The framework so learns that a cluster
// has timed out, and gives such clusters only a share of the workers. errors.Join would turn the result into a failure.
type waiting struct {
	error
	cause error
}

func (w waiting) Unwrap() error        { return w.error }
func (w waiting) Is(target error) bool { return errors.Is(w.cause, target) }
