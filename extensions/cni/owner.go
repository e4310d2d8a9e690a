package cni

import (
	"context"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	valuesKey        = "values.yaml"
	annotationFormat = "trellis.dev/format"
	valuesFormat     = "v1"

	conditionInitialValues gardencorev1beta1.ConditionType = "InitialValuesUsed"
)

// ownerValues are the layer of values that the cluster's owner may edit.
type ownerValues struct {
	text string
	tree values.Values
	// credentials were left out of values that come from Helm's record. They go into the layer beneath.
	credentials values.Values
	// stored is false until they are in their ConfigMap.
	stored bool
}

func (o *cniType) valuesConfigMap() client.ObjectKey {
	return client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "trellis-" + o.Type + "-values"}
}

func (p *pass) readOwnerValues(ctx context.Context) (err error) {
	initial, annotated := p.network.Annotations[annotationInitialValues]
	if _, err := values.Parse(initial); err != nil {
		return actuator.Terminal(badValues("the annotation "+annotationInitialValues, err))
	}
	if strings.TrimSpace(initial) == "" {
		initial = ""
	}
	source, err := p.findOwnerValues(ctx, initial)
	if err != nil {
		return err
	}
	if p.owner.tree, err = values.Parse(p.owner.text); err != nil {
		return badValues(source, err)
	}
	ignored := initial != "" && initial != p.owner.text
	if annotated && !ignored {
		p.usedUp = append(p.usedUp, annotationInitialValues)
	}
	p.reportIgnored(ignored)
	return nil
}

// findOwnerValues says where it found them.
func (p *pass) findOwnerValues(ctx context.Context, initial string) (source string, err error) {
	var stored corev1.ConfigMap
	source = fmt.Sprintf("the cluster's ConfigMap %s", p.valuesConfigMap())
	switch err := p.release.Remote.Client().Get(ctx, p.valuesConfigMap(), &stored); {
	case err == nil:
		p.owner.stored = true
		p.owner.text, err = textOf(source, &stored)
		return source, err
	case !apierrors.IsNotFound(err):
		return "", fmt.Errorf("reading %s: %w", source, err)
	case initial != "":
		p.owner.text = initial
	case p.adopting:
		p.owner.text, p.owner.credentials, err = p.adoptedValues()
		return "the release " + p.release.String(), err
	case p.history.Running.Deployed(), p.history.Running != nil && p.mayAdopt(): // A deleted ConfigMap must not reset a live network.
		p.owner.text, p.owner.credentials = p.history.Running.OwnerValues, p.history.Running.Credentials
	default:
		p.owner.text = p.Defaults
	}
	return "the release " + p.release.String(), nil
}

// adoptedValues are those of the release, if there is one, but as they run: its objects may have been edited.
func (p *pass) adoptedValues() (text string, credentials values.Values, err error) {
	running := p.history.Running
	if running == nil {
		return "{}\n", nil, nil
	}
	corrections := plugin.Correct(running.Values, p.survey.Values)
	if running.Notes != nil || len(corrections) == 0 {
		return running.OwnerValues, running.Credentials, nil
	}
	return release.SplitCredentials(values.Merge(running.Values, corrections))
}

// textOf keeps values under a wrong key from being read as no values.
func textOf(source string, stored *corev1.ConfigMap) (string, error) {
	if format := stored.Annotations[annotationFormat]; format != "" && format != valuesFormat {
		return "", badValues(source, fmt.Errorf("they have the format %q, which needs a newer trellis-cni", format))
	}
	if text, found := stored.Data[valuesKey]; found && !strings.Contains(text, "\x00") {
		return text, nil
	} else if found { // UTF-16 without its mark passes for UTF-8.
		return values.Text([]byte(text))
	}
	if file, found := stored.BinaryData[valuesKey]; found { // Where kubectl puts a file that is not UTF-8.
		return values.Text(file)
	}
	return "", badValues(source, fmt.Errorf("it has no text under the key %s; put them there, or {} for none", valuesKey))
}

func (p *pass) reportIgnored(ignored bool) {
	if !ignored {
		actuator.RemoveCondition(p.network, conditionInitialValues)
		return
	}
	actuator.SetCondition(p.network, gardencorev1beta1.Condition{
		Type: conditionInitialValues, Status: gardencorev1beta1.ConditionFalse, Reason: "ValuesExist",
		Message: fmt.Sprintf("The annotation %s is ignored, because the cluster has its values already. Edit its ConfigMap %s, and remove the annotation.",
			annotationInitialValues, p.valuesConfigMap()),
	})
}

// seedOwnerValues comes after the chart has taken them, so that bad ones can be corrected where they were written.
func (p *pass) seedOwnerValues(ctx context.Context) error {
	if p.owner.stored {
		return nil
	}
	key := p.valuesConfigMap()
	err := p.release.Remote.Client().Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, Labels: p.release.Labels(), Annotations: map[string]string{annotationFormat: valuesFormat},
		},
		Data: map[string]string{valuesKey: p.owner.text},
	})
	if err != nil {
		return fmt.Errorf("creating the cluster's ConfigMap %s: %w", key, err)
	}
	actuator.Report(ctx, p.ownerChange())
	return nil
}

func (p *pass) ownerChange() actuator.Change {
	change := actuator.Change{Action: actuator.ChangeCreate, Target: "ConfigMap " + p.valuesConfigMap().String()}
	if p.adopting { // It only writes down what runs.
		change.Action = actuator.ChangeAdopt
	}
	return change
}

func badValues(source string, err error) error {
	return misconfigured(fmt.Errorf("the values in %s cannot be used: %w", source, err))
}
