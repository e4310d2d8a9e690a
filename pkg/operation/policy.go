package operation

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeletionPolicy says what the deletion of an object does to what it made.
type DeletionPolicy string

const (
	// PolicyDelete removes it.
	PolicyDelete DeletionPolicy = "delete"
	// PolicyOrphan leaves it standing.
	PolicyOrphan DeletionPolicy = "orphan"
)

// DeletionPolicyOf reads [AnnotationDeletionPolicy], in any case and with space around it. An object without it has
// the fallback, or [PolicyDelete] if that is empty. Any other value gives an error, along with the safe reading,
// which is [PolicyOrphan].
func DeletionPolicyOf(obj metav1.Object, fallback DeletionPolicy) (DeletionPolicy, error) {
	value, present := obj.GetAnnotations()[AnnotationDeletionPolicy]
	if !present {
		return cmp.Or(fallback, PolicyDelete), nil
	}
	if policy := DeletionPolicy(strings.ToLower(strings.TrimSpace(value))); policy == PolicyDelete || policy == PolicyOrphan {
		return policy, nil
	}
	return PolicyOrphan, fmt.Errorf("the annotation %s=%.40q cannot be read, and holds the object's deletion; "+
		"set it to orphan to leave standing what the object made, or to delete to destroy that", AnnotationDeletionPolicy, value)
}
