// Package backupentry is a ready-made actuator for the kind BackupEntry.
//
// It keeps the Secret etcd-backup in the shoot's namespace, from which etcd's backups learn the bucket and the
// credentials. A cloud provider says how to delete the backups.
package backupentry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	security "github.com/gardener/gardener/pkg/apis/security/v1alpha1/constants"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

const (
	annotationCreatedBy = "backup.gardener.cloud/created-by"
	sourcePrefix        = constants.BackupSourcePrefix + "-"
)

type entry = *extensionsv1alpha1.BackupEntry

// Provider is a cloud's part in a BackupEntry.
type Provider struct {
	// Delete is required. It removes the backups under [Prefix] in the entry's bucket, and must succeed if there are none.
	Delete func(context.Context, *extensionsv1alpha1.BackupEntry) error
	// SecretData may change what etcd gets, which starts as the entry's credentials and bucketName. A plan calls it too.
	SecretData func(ctx context.Context, entry *extensionsv1alpha1.BackupEntry, data map[string][]byte) error
}

// Prefix returns the folder of an entry's backups in its bucket. It ends with a slash, so that it matches no folder
// whose name merely starts the same. During a migration Gardener makes a second entry, source-NAME, which has the same
// prefix as the entry NAME.
func Prefix(entry *extensionsv1alpha1.BackupEntry) string {
	return strings.TrimPrefix(entry.Name, sourcePrefix) + "/"
}

// Actuator returns the actuator, or an error if Delete is not set. Its Migrate leaves the backups alone.
func (p Provider) Actuator() (actuator.Funcs[*extensionsv1alpha1.BackupEntry], error) {
	funcs := actuator.Funcs[entry]{
		ReconcileFunc: p.reconcile,
		DeleteFunc:    p.delete,
		PlanFunc: func(ctx context.Context, log logr.Logger, e entry, c *cluster.Cluster) ([]actuator.Change, error) {
			return nil, p.reconcile(ctx, log, e, c) // Its writes are dry runs, and are the plan.
		},
		InputsFunc: func(e entry, _ *cluster.Cluster) []actuator.Input {
			return []actuator.Input{actuator.SecretInput(e.Spec.SecretRef)}
		},
	}
	if p.Delete == nil {
		return funcs, errors.New("a backupentry.Provider needs Delete")
	}
	return funcs, nil
}

// etcdSecret returns an empty Secret with the namespace and name that the entry's Secret for etcd has. Both follow from
// the entry's name, which is [source-]NAMESPACE--UID.
func etcdSecret(e entry) *corev1.Secret {
	namespace, isSource := strings.CutPrefix(e.Name, sourcePrefix)
	if at := strings.LastIndex(namespace, "--"); at >= 0 {
		namespace = namespace[:at]
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: constants.BackupSecretName}}
	if isSource {
		secret.Name = sourcePrefix + secret.Name
	}
	return secret
}

func (p Provider) reconcile(ctx context.Context, _ logr.Logger, e entry, _ *cluster.Cluster) error {
	// An entry outlives its shoot for as long as the backups are retained.
	home := &corev1.Namespace{}
	if err := actuator.Client(ctx).Get(ctx, client.ObjectKey{Name: etcdSecret(e).Namespace}, home); err != nil || home.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	if uid := home.Annotations[constants.ShootUID]; uid != "" && !strings.HasSuffix(e.Name, "--"+uid) {
		return nil // The namespace is now that of a newer shoot of the same name.
	}
	wanted, err := p.wanted(ctx, e)
	if err != nil {
		return err
	}
	// The token requestor may write in between, and its token must not be lost.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := etcdSecret(e)
		done, err := controllerutil.CreateOrUpdate(ctx, actuator.Client(ctx), live, func() error { merge(live, wanted); return nil })
		if err == nil && done == controllerutil.OperationResultUpdated && !writes.InPlan(ctx) {
			actuator.Report(ctx, actuator.Change{Action: actuator.ChangeUpdate, Target: "Secret " + client.ObjectKeyFromObject(live).String()})
		}
		return err
	})
}

func (p Provider) wanted(ctx context.Context, e entry) (*corev1.Secret, error) {
	credentials, err := actuator.Secret(ctx, e.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	secret := etcdSecret(e)
	secret.Annotations, secret.Data = map[string]string{annotationCreatedBy: e.Name}, map[string][]byte{}
	if !isIdentity(credentials) {
		maps.Copy(secret.Data, credentials.Data)
	} else if err := copyIdentity(credentials, secret); err != nil {
		return nil, actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	secret.Data[constants.DataKeyBackupBucketName] = []byte(e.Spec.BucketName)
	if p.SecretData != nil {
		err = p.SecretData(ctx, e, secret.Data)
	}
	return secret, err
}

var (
	identityLabels      = []string{security.LabelPurpose, security.LabelWorkloadIdentityProvider}
	identityAnnotations = []string{security.AnnotationWorkloadIdentityName, security.AnnotationWorkloadIdentityNamespace, security.AnnotationWorkloadIdentityContextObject}
)

func isIdentity(secret *corev1.Secret) bool {
	return secret.Labels[security.LabelPurpose] == security.LabelPurposeWorkloadIdentityTokenRequestor
}

// copyIdentity leaves out the token, since each Secret is given its own.
func copyIdentity(from, to *corev1.Secret) error {
	to.Labels = map[string]string{}
	for _, key := range identityLabels {
		if to.Labels[key] = from.Labels[key]; to.Labels[key] == "" {
			return fmt.Errorf("the Secret %s is for a workload identity, but lacks the label %s; have Gardener reconcile the BackupEntry", from.Name, key)
		}
	}
	for _, key := range identityAnnotations {
		if value := from.Annotations[key]; value != "" {
			to.Annotations[key] = value
		} else if key != security.AnnotationWorkloadIdentityContextObject {
			return fmt.Errorf("the Secret %s is for a workload identity, but lacks the annotation %s; have Gardener reconcile the BackupEntry", from.Name, key)
		}
	}
	if config, found := from.Data[security.DataKeyConfig]; found {
		to.Data[security.DataKeyConfig] = config
	}
	return nil
}

// merge makes the live Secret as wanted. It keeps the labels and annotations of others, and the token that Gardener has
// written for a workload identity.
func merge(live, wanted *corev1.Secret) {
	token, hasToken := live.Data[security.DataKeyToken]
	keepsToken := hasToken && isIdentity(live) && isIdentity(wanted)
	if live.Data = maps.Clone(wanted.Data); keepsToken {
		live.Data[security.DataKeyToken] = token
	} else {
		delete(live.Annotations, security.AnnotationWorkloadIdentityTokenRenewTimestamp)
	}
	for _, key := range identityLabels {
		delete(live.Labels, key)
	}
	for _, key := range identityAnnotations {
		delete(live.Annotations, key)
	}
	for key, value := range wanted.Labels {
		metav1.SetMetaDataLabel(&live.ObjectMeta, key, value)
	}
	for key, value := range wanted.Annotations {
		metav1.SetMetaDataAnnotation(&live.ObjectMeta, key, value)
	}
}

// delete removes the Secret for etcd and then the backups. By the time that a retained entry is deleted, a new shoot of
// the same name may have its own Secret there, so the Secret is left alone if another entry has created it.
func (p Provider) delete(ctx context.Context, _ logr.Logger, e entry, _ *cluster.Cluster) error {
	c, secret := actuator.Client(ctx), etcdSecret(e)
	err := c.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if creator, known := secret.Annotations[annotationCreatedBy]; err == nil && (!known || creator == e.Name) {
		err = c.Delete(ctx, secret, client.Preconditions{ResourceVersion: &secret.ResourceVersion})
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return p.Delete(ctx, e)
}
