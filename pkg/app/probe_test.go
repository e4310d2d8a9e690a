package app_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// probeType turns the test binary into a provider for that spec.type, which spares the suite a build.
const probeType = "PROBE_TYPE"

type extension = *extensionsv1alpha1.Extension

// runProbe is a provider that prints when each call begins and ends.
func runProbe(specType string) {
	a := app.New("probe")
	block := a.Flags().Bool("block", false, "stay in each call until it is cancelled")
	secretName := a.Flags().String("secret", "", "print what this Secret holds")
	poll := a.Flags().Bool("poll", false, "stay in progress, and check health")
	patch := a.Flags().Bool("patch-when-shown", false, "patch status under a lock once it shows the call")
	mirror := a.Flags().Bool("mirror", false, "copy providerConfig and the Secret into a ConfigMap, with a plan by dry run")
	stray := a.Flags().Bool("stray", false, "do that without the call's context")
	consistent := a.Flags().Bool("read-your-writes", false, "have the manager's client wait for its cache")
	managers := a.Flags().Bool("managers", false, "keep managed fields in the cache, and print how many there are")
	a.Configure(func(opts *manager.Options) {
		if opts.Client.Cache.EnableReadYourWritesConsistency = consistent; *managers {
			opts.Cache.DefaultTransform = nil
		}
	})
	opts := controller.Options{Types: []string{specType, specType + "-b"}, Aliases: []string{"lifecycle", "probe_controller"}}
	app.ServeFunc(a, opts, func(_ context.Context, mgr manager.Manager, _ *controller.Options) (actuator.Actuator[extension], error) {
		secret := corev1.SecretReference{Name: *secretName}
		call := func(ctx context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) error {
			if !*mirror {
				fmt.Println("begin", obj.Name, "on", actuator.SeedName(ctx))
				defer fmt.Println("end", obj.Name)
			}
			switch {
			case *block:
				<-ctx.Done()
			case *stray:
				return writeMirror(context.Background(), mgr.GetClient(), obj, "")
			case *mirror:
				read, err := actuator.Secret(ctx, secret)
				if err != nil {
					return err
				}
				return writeMirror(ctx, mgr.GetClient(), obj, string(read.Data["token"]))
			case *managers:
				cached := &extensionsv1alpha1.Extension{}
				err := mgr.GetClient().Get(ctx, client.ObjectKeyFromObject(obj), cached)
				fmt.Println("managers:", len(cached.ManagedFields), err)
			case *poll:
				return actuator.InProgress(1, "", 10*time.Millisecond)
			case *patch:
				fmt.Println("patched:", patchWhenShown(ctx, mgr.GetClient(), obj))
			case secret.Name != "":
				read, err := actuator.Secret(ctx, secret)
				if err != nil {
					return err
				}
				fmt.Println(obj.Name, "reads", string(read.Data["word"]))
			}
			return ctx.Err()
		}
		funcs := actuator.Funcs[extension]{ReconcileFunc: call, DeleteFunc: call, DryRun: *mirror}
		if secret.Name != "" {
			funcs.InputsFunc = func(extension, *cluster.Cluster) []actuator.Input {
				return []actuator.Input{actuator.SecretInput(secret)}
			}
		}
		if *poll {
			funcs.HealthTypes = []gardencorev1beta1.ConditionType{"Fit"}
			funcs.CheckHealthFunc = func(context.Context, logr.Logger, extension, *cluster.Cluster) ([]actuator.Health, error) {
				return nil, nil
			}
		}
		return funcs, nil
	})
	a.Setup(func(_ context.Context, mgr manager.Manager) error {
		return mgr.Add(manager.RunnableFunc(func(context.Context) error {
			_, err := fmt.Println("leading")
			return err
		}))
	})
	a.Main()
	os.Exit(0)
}

func patchWhenShown(ctx context.Context, c client.Client, obj extension) error {
	before, shown := obj.DeepCopy(), &extensionsv1alpha1.Extension{}
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(obj), shown)
		return shown.Status.LastOperation != nil, err
	})
	return errors.Join(err, actuator.SetState(obj, map[string]int{"id": 7}),
		c.Status().Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

func writeMirror(ctx context.Context, c client.Client, obj extension, token string) error {
	data, err := actuator.ProviderConfig[map[string]string](obj)
	if err != nil {
		return err
	}
	mirror := applycorev1.ConfigMap(obj.Name, obj.Namespace).WithData(data).WithData(map[string]string{"login": "me:" + token})
	return c.Apply(ctx, mirror, client.FieldOwner("probe"))
}
