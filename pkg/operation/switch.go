package operation

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
)

// Switch reads an annotation that turns something on, such as [AnnotationAdopt]. It takes true, yes, on and 1, and
// their opposites, in any case and with space around them. An absent one is off.
//
// Any other value gives an error, along with the safe reading: on for [AnnotationPaused], and else off.
func Switch(obj metav1.Object, key string) (on bool, err error) {
	value, present := obj.GetAnnotations()[key]
	if !present || key == AnnotationAdopt && AdoptsIfEqual(obj) {
		return false, nil
	}
	if on, readable := contract.ParseSwitch(value); readable {
		return on, nil
	}
	on = key == AnnotationPaused
	choices := "true or false"
	if key == AnnotationAdopt {
		choices = "if-equal, " + choices
	}
	return on, fmt.Errorf("the annotation %s=%.40q cannot be read, and counts as %t; set it to %s, or remove it", key, value, on, choices)
}

// AdoptsIfEqual reports whether [AnnotationAdopt] is if-equal, which lets an object take over what someone else made
// only if that changes nothing. As a [Switch] it is then off.
func AdoptsIfEqual(obj metav1.Object) bool {
	return strings.EqualFold(strings.TrimSpace(obj.GetAnnotations()[AnnotationAdopt]), "if-equal")
}
