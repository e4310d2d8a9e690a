// Package edit changes the lists of a pod or an OperatingSystemConfig, for mutators.
//
// Every edit can be repeated without effect, and leaves the other items where they are. Both matter, since a pod or a
// kubelet restarts whenever one of its lists differs.
package edit

import (
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
)

// Item is what a list can hold. A file's name is its path, and a policy's is that of its container.
//
// A string is a flag such as "--v=2", which goes by the name "--v". A flag and its value must be one string.
type Item interface {
	string | corev1.Container | corev1.EnvVar | corev1.Volume | corev1.VolumeMount | corev1.PersistentVolumeClaim |
		extensionsv1alpha1.File | extensionsv1alpha1.Unit | extensionsv1alpha1.DropIn | vpav1.ContainerResourcePolicy
}

// Find returns the first item of that name, to be changed in place, or nil.
func Find[T Item](list []T, name string) *T {
	for i := range list {
		if isNamed(&list[i], name) {
			return &list[i]
		}
	}
	return nil
}

// Set puts each item in the place of the first one of its name, or else at the end.
// A flag replaces all of its name that have a value.
func Set[T Item](list *[]T, items ...T) {
	for _, item := range items {
		_, isFlag := any(item).(string)
		key, replaced := keyOf(&item), false
		for i := range *list {
			if keyOf(&(*list)[i]) == key && (isFlag || !replaced) {
				(*list)[i], replaced = item, true
			}
		}
		if !replaced {
			*list = append(*list, item)
		}
	}
}

// Add appends each item, unless the list has one of its name.
func Add[T Item](list *[]T, items ...T) {
	for _, item := range items {
		if Find(*list, strings.TrimSuffix(keyOf(&item), "=")) == nil {
			*list = append(*list, item)
		}
	}
}

// Remove removes all items of those names.
func Remove[T Item](list *[]T, names ...string) {
	for _, name := range names {
		*list = slices.DeleteFunc(*list, func(item T) bool { return isNamed(&item, name) })
	}
}

func isNamed[T Item](item *T, name string) bool {
	_, isFlag := any(item).(*string)
	key := keyOf(item)
	return key == name || isFlag && key == name+"="
}

// keyOf is an item's name. A flag keeps its equals sign, so that "--v=2" never replaces the first half of "--v", "4".
func keyOf[T Item](item *T) string {
	switch item := any(item).(type) {
	case *string:
		return strings.SplitAfterN(*item, "=", 2)[0]
	case *corev1.Container:
		return item.Name
	case *corev1.EnvVar:
		return item.Name
	case *corev1.Volume:
		return item.Name
	case *corev1.VolumeMount:
		return item.Name
	case *corev1.PersistentVolumeClaim:
		return item.Name
	case *extensionsv1alpha1.File:
		return item.Path
	case *extensionsv1alpha1.Unit:
		return item.Name
	case *extensionsv1alpha1.DropIn:
		return item.Name
	case *vpav1.ContainerResourcePolicy:
		return item.ContainerName
	}
	panic("unreachable: the cases are those of Item")
}
