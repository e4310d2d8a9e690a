package actuator

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Input is something that an actuator reads besides the spec; see [InputWatcher].
// Make one with [SecretInput], [ObjectInput], [OwnedInput], [LabelInput], [ProgressInput] or [ValueInput].
type Input struct {
	// Kind is empty for a plain value.
	Kind schema.GroupVersionKind
	// Namespace is empty for the namespace of the extension object.
	Namespace string
	// Name is empty for every object of the kind in the namespace.
	Name  string
	Value string
	// Progress marks a [ProgressInput].
	Progress bool
	// Owner and Label, which is written KEY=VALUE, narrow an input without a Name.
	Owner types.UID
	Label string
	// IgnoreStatus is set by [Input.IgnoringStatus].
	IgnoreStatus bool
}

// IgnoringStatus returns the input without the changes that touch only an object's status or annotations. It goes by
// metadata.generation, so every change still counts for a kind that has none, such as Service.
func (i Input) IgnoringStatus() Input {
	i.IgnoreStatus = true
	return i
}

// SecretInput is the content of a Secret; read it with [Secret]. Outside Gardener a Secret in the object's own
// namespace is also held by a finalizer until its last user goes, so that Delete can still read it when the whole
// namespace is deleted.
func SecretInput(ref corev1.SecretReference) Input {
	if ref.Name == "" {
		return Input{}
	}
	return Input{Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: ref.Namespace, Name: ref.Name}
}

// ObjectInput is any version of an object in the extension object's namespace, or of all objects of the kind
// there if the name is empty. The extension must be allowed to list and watch the kind.
func ObjectInput(kind schema.GroupVersionKind, name string) Input {
	return Input{Kind: kind, Name: name}
}

// OwnedInput is the objects of a kind that have an owner reference to the extension object, which is passed as owner.
// The extension must be allowed to list and watch the kind.
func OwnedInput(kind schema.GroupVersionKind, owner metav1.Object) Input {
	return Input{Kind: kind, Owner: owner.GetUID()}
}

// LabelInput is the objects of a kind in the extension object's namespace that have a label. It is for children that
// cannot have an owner reference, or must outlive their object. The extension must be allowed to list and watch the kind.
func LabelInput(kind schema.GroupVersionKind, key, value string) Input {
	return Input{Kind: kind, Label: key + "=" + value}
}

// ProgressInput names objects as [ObjectInput] does, for an actuator that waits for them. Their change ends the delay
// of [InProgress] or [RepeatAfter] and does nothing else: it retries no failure, and resyncs no finished work.
func ProgressInput(kind schema.GroupVersionKind, name string) Input {
	return Input{Kind: kind, Name: name, Progress: true}
}

// ValueInput is a value taken from the Cluster or from the object's metadata.
func ValueInput(value string) Input {
	return Input{Value: value}
}
