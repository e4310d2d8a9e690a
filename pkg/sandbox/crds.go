package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/trellis-kit/trellis/charts"
)

const pollInterval = 50 * time.Millisecond

func collectCRDs(opts Options) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	crds, err := decodeCRDs(bytes.NewReader(charts.CRDs()))
	if err != nil {
		return nil, err
	}
	for _, path := range opts.CRDPaths {
		found, err := readCRDs(path)
		if err != nil {
			return nil, err
		}
		crds = append(crds, found...)
	}
	byName := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, crd := range append(crds, opts.CRDs...) {
		byName[crd.Name] = crd
	}
	return slices.Collect(maps.Values(byName)), nil
}

// install returns once the CRDs are served and the system namespaces exist.
func install(ctx context.Context, config *rest.Config, crds []*apiextensionsv1.CustomResourceDefinition) error {
	api, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for _, crd := range crds {
		group.Go(func() error {
			if err := establish(ctx, api.CustomResourceDefinitions(), crd.DeepCopy()); err != nil {
				return fmt.Errorf("installing the CRD %s: %w", crd.Name, err)
			}
			return envtest.WaitForCRDs(config, []*apiextensionsv1.CustomResourceDefinition{crd},
				envtest.CRDInstallOptions{PollInterval: pollInterval, MaxTime: startTimeout})
		})
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem} {
		group.Go(func() error {
			return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
				return api.RESTClient().Get().AbsPath("/api/v1/namespaces", name).Do(ctx).Error() == nil, nil
			})
		})
	}
	return group.Wait()
}

// establish creates the CRD and backdates its Established condition. While that is
// under five seconds old, the server delays every create by two seconds, for the
// sake of replicas that a seed does not have.
func establish(ctx context.Context, api apiextensionsclient.CustomResourceDefinitionInterface, crd *apiextensionsv1.CustomResourceDefinition) error {
	if _, err := api.Create(ctx, crd, metav1.CreateOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, false, func(ctx context.Context) (bool, error) {
		live, err := api.Get(ctx, crd.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if apihelpers.IsCRDConditionFalse(live, apiextensionsv1.NamesAccepted) {
			return false, errors.New(apihelpers.FindCRDCondition(live, apiextensionsv1.NamesAccepted).Message)
		}
		if !apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established) {
			return false, nil
		}
		apihelpers.FindCRDCondition(live, apiextensionsv1.Established).LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Minute))
		if _, err = api.UpdateStatus(ctx, live, metav1.UpdateOptions{}); apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
}
