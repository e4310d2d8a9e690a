package main

import (
	"cmp"
	"context"
	"embed"
	"errors"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/addon"
	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
	"github.com/trellis-kit/trellis/pkg/toolkit/config"
	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

var (
	//go:embed all:shoot
	chartFiles embed.FS
	//go:embed images.yaml
	imagesFile []byte
)

type extension = *extensionsv1alpha1.Extension

// settings is the providerConfig.
type settings struct {
	Greeting string `json:"greeting"`
}

const maxGreeting = 64 << 10

var settingsFormat = config.Format[settings]{
	Default: func(s *settings) { s.Greeting = cmp.Or(s.Greeting, "Hello") },
	Validate: func(s *settings, path *field.Path) field.ErrorList {
		if len(s.Greeting) > maxGreeting {
			return field.ErrorList{field.TooLong(path.Child("greeting"), "", maxGreeting)}
		}
		return nil
	},
}

// newActuator runs at start-up, so a bad chart or image vector stops the extension before it touches a shoot.
func newActuator() (actuator.Actuator[extension], error) {
	shootChart, chartErr := chart.Load(chartFiles, "shoot")
	images, imagesErr := imagevector.Read("images.yaml", imagesFile)
	if err := errors.Join(chartErr, imagesErr); err != nil {
		return nil, err
	}
	return addon.Addon[extension]{
		Name:            "addon",
		Resources:       []addon.Resource[extension]{{Name: "extension-addon-shoot", Fill: greeter{shootChart, images}.fill}},
		Access:          []shoot.Access{{Name: "addon"}},
		SecretsIdentity: "extension-addon",
	}.Actuator()
}

type greeter struct {
	chart  *chart.Chart
	images *imagevector.Vector
}

// fill says which objects the shoot should have.
func (g greeter) fill(ctx context.Context, req addon.Request[extension], r *managedresource.Resource) error {
	wanted, err := settingsFormat.ProviderConfig(req.Object)
	if err != nil {
		return err
	}
	version := req.Cluster.KubernetesVersion()
	images, err := g.images.FindAll(imagevector.Query{RuntimeVersion: version, TargetVersion: version}, "server")
	if err != nil {
		return err
	}
	ca, err := req.Secrets.CA(ctx, secrets.CA{Name: "ca-extension-addon", Persist: true})
	if err != nil {
		return err
	}
	manifest, err := g.chart.Render(chart.Release{
		Namespace: "kube-system", KubeVersion: version, Images: images,
		Values: map[string]string{"greeting": wanted.Greeting, "caBundle": string(ca.BundlePEM())},
	})
	r.Manifests = map[string][]byte{g.chart.Name(): manifest}
	return err
}
