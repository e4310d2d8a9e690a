package controller

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Vanish stands in for the watch's event, which a reconciler with a fake clock does not get.
func (r *Reconciler[T]) Vanish(obj T) {
	obj.SetDeletionTimestamp(&metav1.Time{Time: r.now()})
	r.vanished.byKey.Store(client.ObjectKeyFromObject(obj), obj)
}
