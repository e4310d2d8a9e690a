package webhook

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// registration is a configuration as it is stored. One that does not exist has no resourceVersion.
type registration struct {
	*unstructured.Unstructured
	kind configuration
	// ours are the entries that bear the extension's name. The others were added by someone else, and are kept as they are.
	ours   []entry
	others []any
}

// registrations reads the mutating and the validating configuration. An extension that has no webhook of one kind may
// lack the permission to read that kind, which is then left out.
func (s *Server) registrations(ctx context.Context) (found []registration, err error) {
	for _, kind := range configurations {
		r := registration{Unstructured: kind.named(s.service), kind: kind}
		err := s.served.Get(ctx, client.ObjectKeyFromObject(r), r.Unstructured)
		if apierrors.IsForbidden(err) && !s.registers(kind) {
			continue
		} else if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("the %s %s cannot be read: %w", kind, s.service, err)
		}
		stored, _ := r.Object["webhooks"].([]any)
		for _, item := range stored {
			var e entry
			fields, _ := item.(map[string]any)
			if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &e) == nil && s.owns(e) {
				r.ours = append(r.ours, e)
			} else {
				r.others = append(r.others, item)
			}
		}
		found = append(found, r)
	}
	return found, nil
}

func (s *Server) registers(kind configuration) bool {
	return slices.ContainsFunc(s.webhooks, func(w Webhook) bool {
		return w.mutates() == (kind == mutating) && (w.Target == Seed || s.selfHosted)
	})
}

// owns reports whether an entry is ours to change. A process that serves no webhook may run beside one that does, so
// it takes away only what points to its own address.
func (s *Server) owns(e entry) bool {
	if !strings.HasSuffix(e.Name, s.entrySuffix()) || len(s.webhooks) > 0 {
		return strings.HasSuffix(e.Name, s.entrySuffix())
	}
	own, its := s.address(Seed, "/"), e.ClientConfig
	if own.URL != nil {
		return its.URL != nil && strings.HasPrefix(*its.URL, *own.URL)
	}
	return its.Service != nil && its.Service.Namespace == own.Service.Namespace && its.Service.Name == own.Service.Name
}

// checkInjection refuses a configuration whose CA another controller sets, since each would undo the other's work.
func (s *Server) checkInjection(r registration) error {
	for key := range r.GetAnnotations() {
		if strings.HasPrefix(key, "cert-manager.io/inject-") && s.registers(r.kind) {
			return fmt.Errorf("cert-manager sets the CA of the %s %s, and would replace ours; remove its annotation %s", r.kind, r.GetName(), key)
		}
	}
	return nil
}

// register makes a configuration hold our entries with that CA bundle. It writes only if something differs.
func (s *Server) register(ctx context.Context, r registration, bundle []byte) error {
	entries, err := s.entries(s.served, r.kind, Seed, bundle)
	if err := cmp.Or(err, s.checkInjection(r)); err != nil || len(entries)+len(r.ours) == 0 {
		return err
	}
	for i := range entries {
		fillDefaults(&entries[i], r.kind)
	}
	wanted := r.DeepCopy()
	if len(entries) > 0 {
		exempt(wanted)
		if err := s.setOwner(ctx, wanted); err != nil {
			return err
		}
	}
	if equality.Semantic.DeepEqual(entries, r.ours) && reflect.DeepEqual(wanted, r.Unstructured) {
		return nil
	}
	list, err := unstructuredEntries(entries)
	if err != nil {
		return err
	}
	wanted.Object["webhooks"] = append(list, r.others...)
	if err := s.store(ctx, r, wanted, len(entries)+len(r.others) == 0); err != nil {
		return fmt.Errorf("the %s %s cannot be written: %w", r.kind, r.GetName(), err)
	}
	log.FromContext(ctx).Info("Changed the registration", "kind", r.kind, "name", r.GetName(), "before", describe(r.ours), "now", describe(entries))
	return nil
}

func (s *Server) store(ctx context.Context, r registration, wanted client.Object, empty bool) error {
	if r.GetResourceVersion() == "" {
		return s.served.Create(ctx, wanted)
	}
	if empty {
		// A chart that was written for Gardener's library does not grant delete. The configuration is then emptied instead.
		if err := s.served.Delete(ctx, wanted, client.Preconditions{ResourceVersion: new(r.GetResourceVersion())}); !apierrors.IsForbidden(err) {
			return client.IgnoreNotFound(err)
		}
	}
	return s.served.Patch(ctx, wanted, client.MergeFromWithOptions(r.Unstructured, client.MergeFromWithOptimisticLock{}))
}

// fillDefaults sets the defaults that the API server would set, so that an unchanged entry equals the stored one.
func fillDefaults(e *entry, kind configuration) {
	for _, selector := range []**metav1.LabelSelector{&e.NamespaceSelector, &e.ObjectSelector} {
		*selector = cmp.Or(*selector, &metav1.LabelSelector{})
	}
	for i := range e.Rules {
		e.Rules[i].Scope = new(admissionregistrationv1.AllScopes)
	}
	if kind == mutating {
		e.ReinvocationPolicy = new(admissionregistrationv1.NeverReinvocationPolicy)
	}
}

// setOwner makes the owner namespace own the configuration, so that removing the extension's namespace removes its
// registration too. It replaces a former owner namespace, and keeps owners of other kinds.
func (s *Server) setOwner(ctx context.Context, obj client.Object) error {
	if s.ownerNamespace == "" {
		return nil
	}
	namespace := &corev1.Namespace{}
	if err := s.served.Get(ctx, client.ObjectKey{Name: s.ownerNamespace}, namespace); err != nil {
		return fmt.Errorf("the registration's owner cannot be read: %w; check --%sowner-namespace", err, flagPrefix)
	}
	owners := slices.DeleteFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.APIVersion == "v1" && owner.Kind == "Namespace" })
	controlled := slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return owner.Controller != nil && *owner.Controller })
	obj.SetOwnerReferences(append(owners, metav1.OwnerReference{
		APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID, Controller: new(!controlled), BlockOwnerDeletion: new(false),
	}))
	return nil
}

func describe(entries []entry) (lines []string) {
	for _, e := range entries {
		if service := e.ClientConfig.Service; service != nil {
			lines = append(lines, fmt.Sprintf("%s at the Service %s/%s", e.Name, service.Namespace, service.Name))
		} else if e.ClientConfig.URL != nil {
			lines = append(lines, e.Name+" at "+*e.ClientConfig.URL)
		}
	}
	return lines
}
