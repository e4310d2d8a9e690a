package sweep_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const plantedCommand, plantedFinalizer = "planted", "example.test/planted"

// TestMain makes the test binary an extension too, which is built on no library and has one bug or none.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == plantedCommand {
		fmt.Println((&planted{bug: os.Args[2], dir: os.Args[3]}).serve(context.Background()))
		os.Exit(3)
	}
	m.Run()
}

// planted keeps a file with a random name, and a ConfigMap that the object owns.
type planted struct {
	client.WithWatch
	bug, dir string
	obj      *extensionsv1alpha1.Extension
}

func (p *planted) serve(ctx context.Context) (err error) {
	if p.bug == "exits" {
		return errors.New("no such cloud")
	}
	_ = extensionsv1alpha1.AddToScheme(scheme.Scheme)
	if p.WithWatch, err = client.NewWithWatch(config.GetConfigOrDie(), client.Options{}); err != nil {
		return err
	}
	events, err := p.Watch(ctx, &extensionsv1alpha1.ExtensionList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return err
	}
	for event := range events.ResultChan() {
		p.obj = &extensionsv1alpha1.Extension{}
		if err := p.Get(ctx, client.ObjectKeyFromObject(event.Object.(client.Object)), p.obj); err == nil {
			if err := p.pass(ctx); err != nil {
				return err // It leaves retries to a restart.
			}
		}
	}
	return errors.New("the watch has ended")
}

func (p *planted) pass(ctx context.Context) error {
	request, last := p.obj.Annotations[constants.GardenerOperation], core.LastOperation{Type: core.LastOperationTypeCreate}
	if p.obj.Status.LastOperation != nil {
		last = *p.obj.Status.LastOperation
	}
	switch {
	case p.obj.DeletionTimestamp != nil:
		return p.delete(ctx, last.Type == core.LastOperationTypeMigrate)
	case request == "wait-for-state" && p.bug != "is impatient":
		return nil
	case request == "migrate":
		return p.migrate(ctx)
	case request == "restore":
		return p.apply(ctx, core.LastOperationTypeRestore)
	case request != "", p.bug == "spins":
		return p.apply(ctx, core.LastOperationTypeReconcile)
	case last.State == core.LastOperationStateSucceeded, p.bug == "gives up":
		return nil
	case p.bug == "assumes":
		return p.record(ctx, last.Type, core.LastOperationStateSucceeded)
	}
	return p.apply(ctx, last.Type)
}

func (p *planted) apply(ctx context.Context, op core.LastOperationType) error {
	begin := func() error { return p.record(ctx, op, core.LastOperationStateProcessing) }
	accept := func() error {
		controllerutil.AddFinalizer(p.obj, plantedFinalizer)
		delete(p.obj.Annotations, constants.GardenerOperation)
		return p.Update(ctx, p.obj)
	}
	steps := []func() error{begin, accept, p.make, func() error { return p.makeChild(ctx) }, func() error { return p.record(ctx, op, core.LastOperationStateSucceeded) }}
	switch p.bug {
	case "forgets":
		steps[0], steps[1] = steps[1], steps[0]
	case "rushes":
		steps[1], steps[2] = steps[2], steps[1]
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (p *planted) files() []string {
	files, _ := filepath.Glob(filepath.Join(p.dir, "*"))
	return files
}

func (p *planted) make() error {
	file := filepath.Join(p.dir, rand.Text())
	if files := p.files(); len(files) > 0 && p.bug != "repeats" {
		file = files[0]
	}
	return os.WriteFile(file, p.obj.Spec.ProviderConfig.Raw, 0o600)
}

// makeChild fails for a child that an earlier object has left.
func (p *planted) makeChild(ctx context.Context) error {
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.obj.Namespace, Name: "child"}}
	_, err := controllerutil.CreateOrUpdate(ctx, p, child, func() error {
		if len(child.OwnerReferences) > 0 && !metav1.IsControlledBy(child, p.obj) {
			return errors.New("the child is another's")
		}
		return controllerutil.SetControllerReference(p.obj, child, p.Scheme())
	})
	return err
}

func (p *planted) destroy() {
	for _, file := range p.files() {
		_ = os.Remove(file)
	}
}

func (p *planted) migrate(ctx context.Context) error {
	if p.bug == "destroys" {
		p.destroy()
	}
	if err := p.record(ctx, core.LastOperationTypeMigrate, core.LastOperationStateSucceeded); err != nil {
		return err
	}
	delete(p.obj.Annotations, constants.GardenerOperation)
	return p.Update(ctx, p.obj)
}

func (p *planted) delete(ctx context.Context, migrated bool) error {
	if !controllerutil.RemoveFinalizer(p.obj, plantedFinalizer) {
		return nil
	}
	if p.bug != "leaks" && (!migrated || p.bug == "deletes what has moved") {
		p.destroy()
	}
	if p.bug == "clears finalizers" {
		p.obj.Finalizers = nil
	}
	return p.Update(ctx, p.obj)
}

func (p *planted) record(ctx context.Context, op core.LastOperationType, state core.LastOperationState) error {
	p.obj.Status.LastOperation = &core.LastOperation{Type: op, State: state, LastUpdateTime: metav1.Now()}
	if p.bug != "keeps its generation" || p.obj.Status.ObservedGeneration == 0 {
		p.obj.Status.ObservedGeneration = p.obj.Generation
	}
	if p.bug == "clears conditions" {
		p.obj.Status.Conditions = nil
	}
	return p.Status().Update(ctx, p.obj)
}
