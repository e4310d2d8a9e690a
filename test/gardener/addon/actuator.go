package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/util"
	extensionssecrets "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/pkg/utils/imagevector"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"github.com/go-logr/logr"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	resourceName = "extension-addon-shoot"
	identity     = "extension-addon"
	caName       = "ca-extension-addon"
)

type actuator struct {
	client client.Client
	// chart is an archive, since a module cannot embed another's files.
	chart  []byte
	images imagevector.ImageVector
}

func newActuator(c client.Client) (*actuator, error) {
	dir, err := findExample()
	if err != nil {
		return nil, err
	}
	images, _, err := imagevector.ReadFile(filepath.Join(dir, "images.yaml"))
	if err != nil {
		return nil, err
	}
	chart, err := pack(filepath.Join(dir, "shoot"))
	return &actuator{c, chart, images}, err
}

func findExample() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		example := filepath.Join(dir, "example", name)
		if _, err := os.Stat(example); err == nil {
			return example, nil
		}
	}
	return "", errors.Join(err, errors.New("example/addon was not found; run this inside the repository"))
}

func pack(dir string) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := files.WriteHeader(&tar.Header{Name: name + filepath.ToSlash(path[len(dir):]), Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = files.Write(content)
		return err
	})
	err = errors.Join(err, files.Close(), zipped.Close())
	return archive.Bytes(), err
}

func (a *actuator) Reconcile(ctx context.Context, log logr.Logger, ex *extensionsv1alpha1.Extension) error {
	cluster, err := extensionscontroller.GetCluster(ctx, a.client, ex.Namespace)
	if err != nil {
		return err
	}
	configs := []extensionssecrets.SecretConfigWithOptions{{
		Config:  &secretsutils.CertificateSecretConfig{Name: caName, CommonName: caName, CertType: secretsutils.CACert},
		Options: []secretsmanager.GenerateOption{secretsmanager.Persist()},
	}}
	secrets, err := extensionssecrets.SecretsManagerForCluster(ctx, log, clock.RealClock{}, a.client, cluster, identity, configs)
	if err != nil {
		return err
	}
	if _, err := extensionssecrets.GenerateAllSecrets(ctx, secrets, configs); err != nil {
		return err
	}
	bundle, _ := secrets.Get(caName)
	manifest, err := a.render(ex, cluster.Shoot.Spec.Kubernetes.Version, bundle.Data[secretsutils.DataKeyCertificateBundle])
	if err != nil {
		return err
	}
	if err := gardenerutils.NewShootAccessSecret(name, ex.Namespace).Reconcile(ctx, a.client); err != nil {
		return err
	}
	if err := managedresources.CreateForShoot(ctx, a.client, ex.Namespace, resourceName, name, false, map[string][]byte{name: manifest}); err != nil {
		return err
	}
	return secrets.Cleanup(ctx)
}

func (a *actuator) render(ex *extensionsv1alpha1.Extension, version string, caBundle []byte) ([]byte, error) {
	var settings struct{ Greeting string }
	if config := ex.Spec.ProviderConfig; config != nil {
		if err := json.Unmarshal(config.Raw, &settings); err != nil {
			return nil, err
		}
	}
	images, err := imagevector.FindImages(a.images, []string{"server"}, imagevector.RuntimeVersion(version), imagevector.TargetVersion(version))
	if err != nil {
		return nil, err
	}
	renderer, err := util.NewChartRendererForShoot(version)
	if err != nil {
		return nil, err
	}
	rendered, err := renderer.RenderArchive(a.chart, name, "kube-system", map[string]any{
		"greeting": cmp.Or(settings.Greeting, "Hello"), "caBundle": string(caBundle), "images": imagevector.ImageMapToValues(images),
	})
	if err != nil {
		return nil, err
	}
	return rendered.Manifest(), nil
}

func (a *actuator) Restore(ctx context.Context, log logr.Logger, ex *extensionsv1alpha1.Extension) error {
	return a.Reconcile(ctx, log, ex)
}

func (a *actuator) Migrate(ctx context.Context, _ logr.Logger, ex *extensionsv1alpha1.Extension) error {
	if err := managedresources.SetKeepObjects(ctx, a.client, ex.Namespace, resourceName, true); err != nil {
		return err
	}
	return a.remove(ctx, ex.Namespace, true)
}

func (a *actuator) Delete(ctx context.Context, log logr.Logger, ex *extensionsv1alpha1.Extension) error {
	return a.destroy(ctx, log, ex.Namespace, true)
}

func (a *actuator) ForceDelete(ctx context.Context, log logr.Logger, ex *extensionsv1alpha1.Extension) error {
	return a.destroy(ctx, log, ex.Namespace, false)
}

func (a *actuator) destroy(ctx context.Context, log logr.Logger, namespace string, wait bool) error {
	if err := a.remove(ctx, namespace, wait); err != nil {
		return err
	}
	secrets, err := secretsmanager.New(ctx, log, clock.RealClock{}, a.client, identity, secretsmanager.WithNamespaces(namespace))
	if err != nil {
		return err
	}
	return secrets.Cleanup(ctx)
}

func (a *actuator) remove(ctx context.Context, namespace string, wait bool) error {
	if err := managedresources.DeleteForShoot(ctx, a.client, namespace, resourceName); err != nil {
		return err
	}
	if wait {
		bounded, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		if err := managedresources.WaitUntilDeleted(bounded, a.client, namespace, resourceName); err != nil {
			return err
		}
	}
	return client.IgnoreNotFound(a.client.Delete(ctx, gardenerutils.NewShootAccessSecret(name, namespace).Secret))
}
