package osconfig_test

import (
	"context"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
)

func Example() {
	type config = *extensionsv1alpha1.OperatingSystemConfig
	reconcile := func(ctx context.Context, _ logr.Logger, osc config, _ *cluster.Cluster) error {
		if osc.Spec.Purpose != extensionsv1alpha1.OperatingSystemConfigPurposeProvision {
			return nil
		}
		files, filesErr := osconfig.FilesScript(ctx, osc.Namespace, osc.Spec.Files)
		units, unitsErr := osconfig.UnitsScript(osc.Spec.Units)
		if err := errors.Join(filesErr, unitsErr); err != nil {
			return err
		}
		script := osconfig.Once("#!/bin/bash\nset -e" + files + units + "\nsystemctl daemon-reload")
		return actuator.SetUserData(ctx, osc, []byte(script))
	}
	nothing := func(context.Context, logr.Logger, config, *cluster.Cluster) error { return nil }
	app.Main("os-acme", actuator.Funcs[config]{ReconcileFunc: reconcile, DeleteFunc: nothing, DryRun: true}, "acme")
}

func ExampleFilesScript() {
	script, err := osconfig.FilesScript(context.Background(), "shoot--dev--web", []extensionsv1alpha1.File{{
		Path: "/etc/motd", Permissions: new(int32(0o644)),
		Content: extensionsv1alpha1.FileContent{Inline: &extensionsv1alpha1.FileContentInline{Data: "Hello"}},
	}})
	if err != nil {
		panic(err)
	}
	fmt.Println(script)
	// Output:
	// mkdir -p "/etc"
	//
	// cat << EOF | base64 -d > "/etc/motd"
	// SGVsbG8=
	// EOF
	// chmod "0644" "/etc/motd"
}
