package controller

// Vanish stands in for the watch's event, which a reconciler with a fake clock does not get.
func (r *Reconciler[T]) Vanish(obj T) { r.vanished.note(obj, r.now()) }
