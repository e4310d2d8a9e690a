package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// Service says who looks after an object, as far as the Leases tell.
type Service struct {
	// Extension is nil if none announces the object. One that runs is preferred, and then the last that did.
	Extension *presence.Extension
	Rules     presence.Rules
	// Unserved says, in words that like objects share, why it seems that nothing serves it.
	Unserved string
	// Unseen says that the Leases cannot be read.
	Unseen bool
}

// ServiceOf finds the object's extension.
func (b *Board) ServiceOf(obj *inventory.Object) (found Service) {
	if b.CensusErr != nil {
		return Service{Unseen: true}
	}
	for i, e := range b.Census.Extensions {
		service, takes := e.ServiceFor(obj, obj.GetLabels()[operation.LabelWorkerName])
		if best := found.Extension; takes && (best == nil || !best.Live && (e.Live || e.Renewed.After(best.Renewed))) {
			found = Service{Extension: &b.Census.Extensions[i], Rules: service.Rules}
		}
	}
	switch {
	case found.Extension != nil && (found.Extension.Live || !b.silentTookOver(obj, found.Extension)):
		return found
	case found.Extension != nil:
		return Service{}
	}
	if near := b.nearMiss(obj); near != "" && obj.Last().Type == "" || !b.maySilentServe(obj) {
		found.Unserved = "no extension says that it serves " + wanted(obj) + near
	}
	return found
}

// silentTookOver is for the Lease that is left when an extension has been replaced by one that announces nothing.
func (b *Board) silentTookOver(obj *inventory.Object, former *presence.Extension) bool {
	return len(b.Census.SilentLive) > 0 && obj.Last().LastUpdateTime.After(former.Renewed.Add(presenceSlack))
}

// maySilentServe reports whether the object may belong to an extension that announces nothing. Gardener's library sets
// no Ready. Trellis writes status under the extension's name, with which the name of its Lease begins.
func (b *Board) maySilentServe(obj *inventory.Object) bool {
	switch {
	case obj.Last().Type == "":
		return len(b.Census.SilentLive) > 0
	case contract.Condition(obj, contract.ConditionReady).Type == "":
		return true
	}
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "status" && slices.ContainsFunc(b.Census.SilentLive, func(lease types.NamespacedName) bool {
			return strings.Contains(lease.Name, entry.Manager)
		})
	})
}

func classOf(obj *inventory.Object) extensionsv1alpha1.ExtensionClass {
	return ptr.Deref(obj.GetExtensionSpec().GetExtensionClass(), extensionsv1alpha1.ExtensionClassShoot)
}

func wanted(obj *inventory.Object) string {
	text := "the kind " + obj.GetKind()
	if specType := obj.GetExtensionSpec().GetExtensionType(); specType != "" {
		text += fmt.Sprintf(" of type %q", specType)
	}
	if class := classOf(obj); class != extensionsv1alpha1.ExtensionClassShoot {
		text += fmt.Sprintf(" in the class %q", class)
	}
	if shard := obj.GetLabels()[operation.LabelWorkerName]; shard != "" {
		text += fmt.Sprintf(" for the worker name %q", shard)
	}
	return text
}

// nearMiss names the one thing that keeps a running extension from the object.
func (b *Board) nearMiss(obj *inventory.Object) string {
	kind, specType := obj.GroupVersionKind(), obj.GetExtensionSpec().GetExtensionType()
	var miss string
	for _, e := range b.Census.Extensions {
		for _, s := range e.Serves {
			i := slices.IndexFunc(s.Types, func(served string) bool { return fold(served) == fold(specType) })
			switch {
			case !e.Live, s.Group != kind.Group, s.Kind != kind.Kind, i < 0 && len(s.Types) > 0:
			case i >= 0 && !slices.Contains(s.Types, specType):
				return fmt.Sprintf("; %s serves %q, and spec.type must match to the letter", e.Name, s.Types[i])
			case !slices.Contains(s.Classes, classOf(obj)):
				miss = fmt.Sprintf("; %s has --extension-classes %v", e.Name, s.Classes)
			case s.Namespace != "" && s.Namespace != obj.GetNamespace():
				miss = fmt.Sprintf("; %s serves only the namespace %s", e.Name, s.Namespace)
			default:
				miss = fmt.Sprintf("; %s has --worker-name %q", e.Name, s.Shard)
			}
		}
	}
	return miss
}

var fold = func() func(string) string {
	marks := strings.NewReplacer("-", "", "_", "", " ", "")
	return func(text string) string { return marks.Replace(strings.ToLower(strings.TrimSpace(text))) }
}()

// SecretOf returns the Secret that an object's spec names, if any.
func SecretOf(obj *inventory.Object) types.NamespacedName {
	return types.NamespacedName{
		Namespace: cmp.Or(FirstField(obj, "spec.secretRef.namespace"), obj.GetNamespace()),
		Name:      FirstField(obj, "spec.secretRef.name", "spec.providerConfig.kubeconfigSecretName"),
	}
}

func (s Subject) outage() *presence.Outage {
	if e := s.service.Extension; e != nil && e.Live {
		for i, outage := range e.Down {
			uses := len(outage.Secrets) == 0 || slices.Contains(outage.Secrets, SecretOf(s.Object).String())
			if uses && outage.Type == s.GetExtensionSpec().GetExtensionType() {
				return &e.Down[i]
			}
		}
	}
	return nil
}

// slowCall returns the call for the object that its extension says is still running.
func (s Subject) slowCall() *presence.Call {
	if e := s.service.Extension; e != nil && e.Live {
		if i := slices.IndexFunc(e.Slow, func(c presence.Call) bool { return c.Object == s.GetUID() }); i >= 0 {
			return &e.Slow[i]
		}
	}
	return nil
}
