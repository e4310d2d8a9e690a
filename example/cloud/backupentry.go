package main

import (
	"context"
	"errors"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/example/cloud/internal/cloud"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/backupentry"
)

func (a account) newBackupEntry() (actuator.Actuator[*extensionsv1alpha1.BackupEntry], error) {
	return backupentry.Provider{
		SecretData: func(_ context.Context, entry *extensionsv1alpha1.BackupEntry, data map[string][]byte) error {
			data["region"] = []byte(entry.Spec.Region)
			return nil
		},
		Delete: func(ctx context.Context, entry *extensionsv1alpha1.BackupEntry) error {
			return a.with(ctx, entry.Spec.SecretRef, func(api cloud.Client) error {
				if err := api.DeleteBackups(ctx, entry.Spec.BucketName, backupentry.Prefix(entry)); !errors.Is(err, cloud.ErrNotFound) {
					return err
				}
				return nil
			})
		},
	}.Actuator()
}
