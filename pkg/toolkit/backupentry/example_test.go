package backupentry_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/backupentry"
)

func ExampleProvider() {
	act, err := backupentry.Provider{
		Delete: func(_ context.Context, entry *extensionsv1alpha1.BackupEntry) error {
			fmt.Println("deleting", backupentry.Prefix(entry), "in the bucket", entry.Spec.BucketName)
			return nil
		},
	}.Actuator()
	if err != nil {
		panic(err)
	}

	// A provider hands the actuator to app.Serve. Here it is called directly.
	entry := &extensionsv1alpha1.BackupEntry{ObjectMeta: metav1.ObjectMeta{Name: "shoot--dev--web--1234"}}
	entry.Spec.BucketName = "backups"
	ctx := actuator.WithScope(context.Background(), actuator.Scope{Client: fake.NewClientBuilder().Build()})
	if err := act.Delete(ctx, logr.Discard(), entry, nil); err != nil {
		panic(err)
	}
	// Output: deleting shoot--dev--web--1234/ in the bucket backups
}
