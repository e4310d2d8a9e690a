package controlplane

import (
	"context"
	"fmt"
	"maps"
	"reflect"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

// credentials makes the certificates and access secrets, and returns the former by name.
func (p Provider) credentials(ctx context.Context, req Request, manager *secrets.Manager) (map[string]*corev1.Secret, error) {
	byName := map[string]*corev1.Secret{}
	if p.Certificates != nil {
		made, err := p.Certificates(ctx, req, manager)
		if err != nil {
			return nil, err
		}
		for _, secret := range made {
			byName[secret.Labels["name"]] = secret
		}
	}
	for _, access := range p.Access {
		if err := access.Apply(ctx, req.Object.Namespace); err != nil {
			return nil, err
		}
	}
	return byName, nil
}

// checksums returns Request.Checksums. Those of the configuration are computed from the rendered objects and not read
// from the seed, where the resource manager creates them only a moment later, and in a plan never.
func checksums(ctx context.Context, req Request, configuration []managedresource.Resource) (map[string]string, error) {
	cloud, err := actuator.Secret(ctx, corev1.SecretReference{Namespace: req.Object.Namespace, Name: constants.SecretNameCloudProvider})
	if apierrors.IsNotFound(err) {
		cloud = &corev1.Secret{}
	} else if err != nil {
		return nil, err
	}
	sums := map[string]string{constants.SecretNameCloudProvider: checksum.Of(cloud.Data)}
	for name, secret := range req.Secrets {
		sums[name] = checksum.Of(secret.Data)
	}
	for _, r := range configuration {
		objects, err := typed(r)
		if err != nil {
			return nil, err
		}
		for _, obj := range objects {
			switch obj := obj.(type) {
			case *corev1.ConfigMap:
				sums[obj.Name] = checksum.Of(orNil(obj.Data))
			case *corev1.Secret:
				sums[obj.Name] = checksum.Of(orNil(stored(obj)))
			}
		}
	}
	return sums, nil
}

// typed returns the resource's objects, with its Secrets and ConfigMaps as Go types.
func typed(r managedresource.Resource) ([]client.Object, error) {
	decoded, err := manifests.Decode(r.Manifests)
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	for _, obj := range r.Objects {
		if loose, ok := obj.(*unstructured.Unstructured); ok && loose != nil {
			decoded = append(decoded, loose)
		} else if obj != nil && !reflect.ValueOf(obj).IsNil() {
			objects = append(objects, obj)
		}
	}
	for _, loose := range decoded {
		obj := map[string]client.Object{"v1/Secret": &corev1.Secret{}, "v1/ConfigMap": &corev1.ConfigMap{}}[loose.GetAPIVersion()+"/"+loose.GetKind()]
		if obj == nil {
			continue
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(loose.Object, obj); err != nil {
			return nil, fmt.Errorf("the %s %s of the configuration: %w", loose.GetKind(), loose.GetName(), err)
		}
		objects = append(objects, obj)
	}
	return objects, nil
}

// stored returns a Secret's data as an API server would store it, with stringData merged in.
func stored(secret *corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, text := range secret.StringData {
		data[key] = []byte(text)
	}
	return data
}

// orNil turns an empty map into nil, as an API server does. The two have different checksums.
func orNil[V string | []byte](data map[string]V) map[string]V {
	if len(data) == 0 {
		return nil
	}
	return data
}
