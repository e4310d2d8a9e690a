package managedresource_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

var _ = Describe("For the garbage collector", func() {
	It("MakeUnique names an object after its values", func() {
		obj := &corev1.ConfigMap{Data: map[string]string{"first": "a"}, BinaryData: map[string][]byte{"second": []byte("b")}}
		obj.Name = "settings"
		managedresource.MakeUnique(obj)
		Expect(obj).To(And(HaveField("Name", "settings-62af5c3c"), HaveField("Immutable", HaveValue(BeTrue())), HaveField("Labels", HaveKey(collectable))))
	})

	It("Refer names all that the pods use, and nothing that they used before", func() {
		var d appsv1.Deployment
		Expect(yaml.UnmarshalStrict([]byte(`
metadata: {annotations: {reference.resources.gardener.cloud/secret-00000000: former, other: kept}}
spec:
  template:
    spec:
      imagePullSecrets: [{name: pull}]
      initContainers: [{name: init, envFrom: [{secretRef: {name: skipped}}]}]
      containers:
        - name: main
          envFrom: [{secretRef: {name: s1}}, {configMapRef: {name: c1}}]
          env: [{name: A}, {name: B, valueFrom: {secretKeyRef: {name: s2, key: k}}}, {name: C, valueFrom: {configMapKeyRef: {name: c2, key: k}}}]
      volumes:
        - {name: a, secret: {secretName: s3}}
        - {name: b, configMap: {name: c3}}
        - {name: c, projected: {sources: [{secret: {name: s4}}, {configMap: {name: c4}}]}}
`), &d)).To(Succeed())
		managedresource.Refer(&d, &d.Spec.Template)
		used := []string{"pull", "s1", "s2", "s3", "s4", "c1", "c2", "c3", "c4"}
		Expect(d.Spec.Template.Annotations).To(ConsistOf(used))
		Expect(d.Annotations).To(ConsistOf(append(used, "kept")))
	})
})
