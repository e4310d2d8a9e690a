// Package charts_test installs the Helm charts on a real API server, and runs each binary as its pod would be run.
package charts_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	trellisv1alpha1 "github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

// hub gets the charts, and remote is the cluster that their extensions reach.
var hub, remote *testenv.Seed

func TestCharts(t *testing.T) { specs.Run(t, "Charts") }

var _ = BeforeSuite(func(ctx context.Context) {
	helmPath()
	seeds := testenv.StartSeeds(ctx, 2, monitoringCRD("ServiceMonitor"), monitoringCRD("PrometheusRule"))
	hub, remote = seeds[0], seeds[1]
	for _, seed := range seeds {
		Expect(trellisv1alpha1.AddToScheme(seed.Client.Scheme())).To(Succeed())
	}
})

// monitoringCRD stands in for one of the Prometheus operator's, without its schema.
func monitoringCRD(kind string) *apiextensionsv1.CustomResourceDefinition {
	const group = "monitoring.coreos.com"
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
}

func helmPath() string {
	return testenv.RequireProgram("helm", "micromamba install -c conda-forge kubernetes-helm")
}

// tryHelm runs Helm against the hub, and returns its output, or its complaints if it failed.
func tryHelm(args ...string) (string, error) {
	cmd := exec.Command(helmPath(), append(args, "--kubeconfig="+hub.Kubeconfig())...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return complaints.String(), err
	}
	return string(output), nil
}

func helm(args ...string) string {
	GinkgoHelper()
	output, err := tryHelm(args...)
	Expect(err).NotTo(HaveOccurred(), output)
	return output
}

func chartPath(name string) string { return testenv.Root("charts/trellis-" + name) }
