package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

func TestIsShort(t *testing.T) {
	g := NewWithT(t)
	source, err := os.ReadFile("main.go")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(strings.Count(string(source), "\n")).To(BeNumerically("<=", 35))
}

func TestConformance(t *testing.T) {
	type record = *v1alpha1.DNSRecord
	t.Chdir(t.TempDir())
	sample := &v1alpha1.DNSRecord{Spec: v1alpha1.DNSRecordSpec{Name: "www.example.test", RecordType: "A", Values: []string{"192.0.2.1"}}}
	sample.Name, sample.Spec.Type = "www", "minimal"
	suite := actuatortest.Suite[record]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[record] {
			return actuator.Funcs[record]{ReconcileFunc: write, DeleteFunc: remove}
		},
		Object: sample,
		Change: func(r record) { r.Spec.Values = []string{"192.0.2.2"} },
		Observe: func(context.Context, client.Client) (actuatortest.World, error) {
			content, err := os.ReadFile("default_www.record")
			if os.IsNotExist(err) {
				return nil, nil
			}
			return actuatortest.World{"www": string(content)}, err
		},
		MaxFaults: 10,
	}
	actuatortest.Conformance(t, suite)
	actuatortest.Sweep(t, suite)
}
