// Command minimal keeps a file in its working directory for each DNSRecord of type minimal.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

func main() {
	app.Main("minimal", actuator.Funcs[*v1alpha1.DNSRecord]{ReconcileFunc: write, DeleteFunc: remove}, "minimal")
}

func write(ctx context.Context, _ logr.Logger, r *v1alpha1.DNSRecord, _ *cluster.Cluster) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.WriteFile(file(r), fmt.Appendln(nil, r.Spec.Name, r.Spec.RecordType, r.Spec.Values), 0o644)
}

func remove(ctx context.Context, _ logr.Logger, r *v1alpha1.DNSRecord, _ *cluster.Cluster) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.RemoveAll(file(r)) // succeeds if the file is already gone
}

func file(r *v1alpha1.DNSRecord) string { return r.Namespace + "_" + r.Name + ".record" }
