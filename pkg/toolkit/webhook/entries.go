package webhook

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// entry is one item of a configuration's list of webhooks. The mutating type serves for both kinds of configuration,
// since the validating one only lacks reinvocationPolicy.
type entry = admissionregistrationv1.MutatingWebhook

// configuration is the kind of the object that registers webhooks with an API server.
type configuration string

const (
	mutating   configuration = "MutatingWebhookConfiguration"
	validating configuration = "ValidatingWebhookConfiguration"
)

var configurations = []configuration{mutating, validating}

func (c configuration) named(name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(admissionregistrationv1.SchemeGroupVersion.WithKind(string(c)))
	obj.SetName(name)
	return obj
}

// exempt keeps Gardener from changing the configuration when it takes a webhook to be a danger to a shoot.
func exempt(obj client.Object) {
	labels := obj.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[constants.LabelExcludeWebhookFromRemediation] = "true"
	obj.SetLabels(labels)
}

func (s *settings) entrySuffix() string {
	return "." + strings.TrimPrefix(s.name, "provider-") + ".extensions.gardener.cloud"
}

// entries returns the entries that a configuration of that kind must have in the target cluster. A self-hosted shoot is
// its own seed, so there the seed's configuration also gets the webhooks for shoots.
func (s *Server) entries(c client.Client, kind configuration, target Target, bundle []byte) (entries []entry, err error) {
	for _, w := range s.webhooks {
		if w.mutates() != (kind == mutating) || w.Target != target && (target == Shoot || !s.selfHosted) {
			continue
		}
		e := entry{
			Name: w.Name + s.entrySuffix(), ClientConfig: s.address(target, w.path()),
			NamespaceSelector: w.NamespaceSelector.DeepCopy(), ObjectSelector: w.ObjectSelector.DeepCopy(),
			FailurePolicy: new(cmp.Or(w.FailurePolicy, admissionregistrationv1.Fail)), TimeoutSeconds: new(int32(w.timeout() / time.Second)),
			MatchPolicy: new(admissionregistrationv1.Exact), SideEffects: new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1", "v1beta1"},
		}
		if w.Target == Shoot {
			e.FailurePolicy = new(cmp.Or(w.FailurePolicy, admissionregistrationv1.Ignore))
		}
		e.ClientConfig.CABundle = bundle
		if e.Rules, err = w.rules(c); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (w Webhook) rules(c client.Client) (rules []admissionregistrationv1.RuleWithOperations, err error) {
	if w, err = w.withKinds(c.Scheme()); err != nil {
		return nil, err
	}
	for _, h := range w.Handlers {
		// A kind may be installed later, or only in shoots.
		resource, _ := meta.UnsafeGuessKindToResource(h.kind)
		if mapping, err := c.RESTMapper().RESTMapping(h.kind.GroupKind()); err == nil {
			resource = mapping.Resource
		} else if !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("the resource of %s cannot be looked up: %w", h.kind.Kind, err)
		}
		rule := admissionregistrationv1.RuleWithOperations{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
			Rule: admissionregistrationv1.Rule{
				APIGroups: []string{h.kind.Group}, APIVersions: []string{h.kind.Version}, Resources: []string{path.Join(resource.Resource, h.subresource)},
			},
		}
		if h.internal() {
			rule.APIVersions = []string{"*"}
		}
		if !slices.ContainsFunc(rules, func(other admissionregistrationv1.RuleWithOperations) bool { return reflect.DeepEqual(other, rule) }) {
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

func unstructuredEntries(entries []entry) (list []any, err error) {
	for i := range entries {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&entries[i])
		if err != nil {
			return nil, err
		}
		list = append(list, fields)
	}
	return list, nil
}
