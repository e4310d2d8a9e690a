package cni_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/testenv"
)

// thing names an object in the shoot.
type thing struct{ apiVersion, kind, namespace, name string }

var (
	account    = thing{"v1", "ServiceAccount", "kube-system", "cilium"}
	config     = thing{"v1", "ConfigMap", "kube-system", "cilium-config"}
	role       = thing{"rbac.authorization.k8s.io/v1", "ClusterRole", "", "cilium"}
	agent      = thing{"apps/v1", "DaemonSet", "kube-system", "cilium"}
	operator   = thing{"apps/v1", "Deployment", "kube-system", "cilium-operator"}
	setupJob   = thing{"batch/v1", "Job", "kube-system", "cilium-setup"}
	cleanupJob = thing{"batch/v1", "Job", "kube-system", "cilium-cleanup"}
	ownerLayer = thing{"v1", "ConfigMap", "kube-system", "trellis-cilium-values"}
	node       = thing{"v1", "Node", "", "node"}

	chartThings = []thing{account, config, role, agent, operator}

	calicoOperator     = thing{"apps/v1", "Deployment", "tigera-operator", "tigera-operator"}
	calicoInstallation = thing{"operator.tigera.io/v1", "Installation", "", "default"}
	flannelAgent       = thing{"apps/v1", "DaemonSet", "kube-flannel", "kube-flannel-ds"}
	flannelConfig      = thing{"v1", "ConfigMap", "kube-flannel", "kube-flannel-cfg"}
)

func thingOf(obj *unstructured.Unstructured) thing {
	return thing{obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName()}
}

func (t thing) blank() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: values.Values{"apiVersion": t.apiVersion, "kind": t.kind}}
	obj.SetNamespace(t.namespace)
	obj.SetName(t.name)
	return obj
}

func (t thing) get() *unstructured.Unstructured {
	GinkgoHelper()
	obj := t.blank()
	Expect(shoot.Client.Get(context.Background(), client.ObjectKeyFromObject(obj), obj)).To(Succeed())
	return obj
}

func (t thing) exists() bool {
	obj := t.blank()
	return !apierrors.IsNotFound(shoot.Client.Get(context.Background(), client.ObjectKeyFromObject(obj), obj))
}

func (t thing) field(path string) any {
	GinkgoHelper()
	value, _ := values.Get[any](t.get().Object, path)
	return value
}

func (t thing) create() { create(context.Background(), shoot.Client, t.blank()) }

// patch takes a merge patch as YAML. One that begins with "status" goes to that subresource.
func (t thing) patch(change string) {
	GinkgoHelper()
	patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(change))))
	if strings.HasPrefix(change, "status") {
		Expect(shoot.Client.Status().Patch(context.Background(), t.blank(), patch)).To(Succeed())
	} else {
		Expect(shoot.Client.Patch(context.Background(), t.blank(), patch)).To(Succeed())
	}
}

func (t thing) delete() {
	GinkgoHelper()
	err := shoot.Client.Delete(context.Background(), t.blank(), client.PropagationPolicy(metav1.DeletePropagationBackground))
	Expect(client.IgnoreNotFound(err)).To(Succeed())
}

// applied returns the value at a path as the test chart got it.
func applied(path string) any {
	GinkgoHelper()
	var tree values.Values
	Expect(json.Unmarshal([]byte(config.field("data.values").(string)), &tree)).To(Succeed())
	value, _ := values.Get[any](tree, path)
	return value
}

func ownerValues() string { return ownerLayer.field("data").(values.Values)["values.yaml"].(string) }

func setOwnerValues(text string) {
	ownerLayer.patch(fmt.Sprintf("data: {values.yaml: %q}", text))
}

func records() []metav1.PartialObjectMetadata {
	GinkgoHelper()
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	Expect(shoot.Client.List(context.Background(), list, client.MatchingLabels{"owner": "helm"})).To(Succeed())
	return list.Items
}

// revisions returns Helm's history, such as "1 superseded" and "2 deployed".
func revisions() (history []string) {
	for _, record := range records() {
		history = append(history, record.Labels["version"]+" "+record.Labels["status"])
	}
	return history
}

// markReady does what the controllers and kubelets of a real cluster would.
func markReady() {
	agent.patch(fmt.Sprintf("status: {observedGeneration: %d, desiredNumberScheduled: 2, numberReady: 2, updatedNumberScheduled: 2}", agent.get().GetGeneration()))
	operator.patch(fmt.Sprintf("status: {observedGeneration: %d, replicas: 1, readyReplicas: 1, updatedReplicas: 1}", operator.get().GetGeneration()))
}

func timeOut(job thing) {
	job.patch(`status: {startTime: "2026-01-01T00:00:00Z", conditions: [
		{type: FailureTarget, status: "True", reason: DeadlineExceeded}, {type: Failed, status: "True", reason: DeadlineExceeded}]}`)
}

func complete(job thing) {
	job.patch(`status: {startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:01:00Z", succeeded: 1, conditions: [
		{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`)
}

func emptyShoot(ctx context.Context) {
	for _, record := range records() {
		thing{"v1", "Secret", record.Namespace, record.Name}.delete()
	}
	for _, t := range append(chartThings, setupJob, cleanupJob, node, ownerLayer, calicoOperator, flannelAgent, flannelConfig) {
		t.delete()
	}
	definitions := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinitionList"}}
	Expect(shoot.Client.List(ctx, definitions)).To(Succeed())
	var ofCalico []thing
	for _, definition := range definitions.Items {
		if regexp.MustCompile(`\.(tigera\.io|projectcalico\.org|networking\.k8s\.io)$`).MatchString(definition.Name) {
			ofCalico = append(ofCalico, thing{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", definition.Name})
			ofCalico[len(ofCalico)-1].delete()
		}
	}
	Eventually(func() bool { return slices.ContainsFunc(ofCalico, thing.exists) }).Should(BeFalse())
	Expect(shoot.Client.DeleteAllOf(ctx, &networkingv1.NetworkPolicy{}, client.InNamespace("kube-system"))).To(Succeed())
	Expect(shoot.Client.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace("kube-system"), client.HasLabels{"trellis.dev/managed-by"})).To(Succeed())
}

// createAll does what kubectl create does with a manifest, and removes the objects after the spec.
func createAll(namespace, manifest string) {
	GinkgoHelper()
	ctx, c := context.Background(), client.WithFieldOwner(shoot.Client, "kubectl-create")
	Expect(client.IgnoreAlreadyExists(c.Create(ctx, thing{"v1", "Namespace", "", namespace}.blank()))).To(Succeed())
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var content values.Values
		if Expect(yaml.Unmarshal([]byte(document), &content)).To(Succeed()); content == nil {
			continue
		}
		obj := &unstructured.Unstructured{Object: content}
		if obj.GetNamespace() == "" {
			obj.SetNamespace(namespace) // The client drops it where the kind has none.
		}
		Eventually(func() error { return c.Create(ctx, obj) }).Should(Succeed()) // Its CRD may be new.
		DeferCleanup(thingOf(obj).delete)
	}
}

// helmCommand runs the helm program in the shoot, by default in kube-system.
func helmCommand(args ...string) *exec.Cmd {
	program := testenv.RequireProgram("helm", "micromamba install -c conda-forge kubernetes-helm")
	command := exec.Command(program, append([]string{"--namespace=kube-system", "--kubeconfig=" + shoot.Kubeconfig()}, args...)...)
	home := GinkgoT().TempDir()
	command.Env, command.Stderr = []string{"HOME=" + home}, GinkgoWriter
	return command
}

func helm(args ...string) string {
	GinkgoHelper()
	return string(must(helmCommand(args...).Output()))
}
