package release

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/action"
	chartcommon "helm.sh/helm/v4/pkg/chart/common"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Try renders the chart for the cluster, to see whether it takes the values. It writes nothing.
func (r *Release) Try(ctx context.Context, charts Charts, wanted values.Values) error {
	helm, err := r.helm(ctx)
	if err != nil {
		return err
	}
	server, err := r.Remote.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	install := action.NewInstall(helm)
	install.ReleaseName, install.Namespace, install.DryRunStrategy = r.Name, r.Namespace, action.DryRunClient
	if install.KubeVersion, err = chartcommon.ParseKubeVersion(server.GitVersion); err != nil {
		return err
	}
	if install.APIVersions, err = action.GetVersionSet(r.Remote.Discovery()); err != nil {
		return err
	}
	if _, err := install.Run(charts.Main, values.Merge(wanted)); err != nil {
		return misconfigured(fmt.Errorf("%w; check the values", err))
	}
	return nil
}
