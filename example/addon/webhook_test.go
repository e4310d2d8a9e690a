package main

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

func apiServer(containers ...corev1.Container) *appsv1.Deployment {
	deployment := &appsv1.Deployment{}
	deployment.Name, deployment.Spec.Template.Spec.Containers = "kube-apiserver", containers
	return deployment
}

func TestMutator(t *testing.T) {
	req := webhooktest.Request[*appsv1.Deployment]{New: apiServer(corev1.Container{Name: "kube-apiserver"})}
	webhooktest.Conformance(t, mutator, req)

	got, err := webhooktest.Call(t, mutator, req)
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.Spec.Template.Spec.Containers[0].Env).To(ConsistOf(corev1.EnvVar{Name: "ADDON", Value: "on"}))
}

func TestMutatorLeavesOtherContainers(t *testing.T) {
	req := webhooktest.Request[*appsv1.Deployment]{New: apiServer(corev1.Container{Name: "vpn-client"})}
	NewWithT(t).Expect(webhooktest.Call(t, mutator, req)).To(BeComparableTo(req.New))
}

func TestValidator(t *testing.T) {
	with := func(specType, providerConfig string) extension {
		obj := greeting("")
		obj.Spec.Type, obj.Spec.ProviderConfig.Raw = specType, []byte(providerConfig)
		return obj
	}
	misspelt, bare := with("addon", `{"greting":"Hi"}`), greeting("")
	bare.Spec.ProviderConfig = nil
	for name, c := range map[string]struct {
		obj, old extension
		denial   string
	}{
		"a greeting":           {obj: greeting("Hi")},
		"no providerConfig":    {obj: bare},
		"another type":         {obj: with("other", `{"greting":"Hi"}`)},
		"a fault that was":     {obj: misspelt, old: misspelt},
		"an unknown field":     {obj: misspelt, denial: "spec.providerConfig.greting"},
		"a new fault":          {obj: misspelt, old: bare, denial: "spec.providerConfig.greting"},
		"a change to our type": {obj: misspelt, old: with("other", `{"greting":"Hi"}`), denial: "spec.providerConfig.greting"},
		"a number":             {obj: with("addon", `{"greeting":1}`), denial: "spec.providerConfig.greeting"},
		"a long greeting":      {obj: greeting(strings.Repeat("a", maxGreeting+1)), denial: "spec.providerConfig.greeting: Too long"},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := Succeed()
			if c.denial != "" {
				verdict = MatchError(ContainSubstring(c.denial))
			}
			_, err := webhooktest.Call(t, validator, webhooktest.Request[extension]{New: c.obj, Old: c.old})
			NewWithT(t).Expect(err).To(verdict)
		})
	}
}
