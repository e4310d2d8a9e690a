package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// ErrChanges is what [App.Run] returns once it has printed a plan that has changes.
var ErrChanges = errors.New("the plan has changes")

// plan prints what the controllers would do. Its manager is never started, so no Lease is taken and nothing that was
// added to it runs; and the functions given to Setup are left out.
func (a *App) plan(ctx context.Context) error {
	if len(a.served) == 0 {
		return errors.New("this extension has no plan, so what it would change is not known")
	}
	given, err := readManifests(a.settings.planFiles)
	if err != nil {
		return err
	}
	mgr, err := a.newManager(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(log.IntoContext(ctx, mgr.GetLogger()))
	defer cancel()
	go func() { _ = mgr.GetCache().Start(ctx) }() // For the actuators' own reads. It fails only if it is started twice.
	mgr.GetCache().WaitForCacheSync(ctx)
	live, err := client.New(mgr.GetConfig(), client.Options{Scheme: a.scheme, Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	p := &planning{mgr: mgr, live: writes.Recording(live, ""), all: a.settings.planAll, kinds: map[schema.GroupKind]bool{}, served: map[*manifest]bool{}}
	for _, s := range a.served {
		kind, _ := live.GroupVersionKindFor(s.sample) // Its controller reports a kind that the scheme lacks.
		p.kinds[kind.GroupKind()] = true
	}
	if ctx, err = p.suppose(ctx, given, a.settings.ownNamespace); err != nil {
		return err
	}
	a.watchOwner(mgr)
	for _, s := range a.served {
		if err := s.plan(ctx, p, a.optionsFor(s)); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return fmt.Errorf("the plan was interrupted: %w", err)
	}
	return p.conclude(a.settings.seedName, a.settings.planFormat)
}

// isolate turns off all that a plan's manager would bind, hold or write.
func isolate(config *rest.Config, opts *manager.Options) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return writes.Guard{Next: next, Always: true} })
	opts.LeaderElection, opts.Metrics.BindAddress, opts.HealthProbeBindAddress, opts.PprofBindAddress = false, "0", "0", "0"
}

// planning is one run of --plan or --plan-all.
type planning struct {
	mgr manager.Manager
	// live reads from the API server, as if the manifests had been applied.
	live      client.Client
	all       bool
	manifests []*manifest
	// kinds are those of the controllers.
	kinds map[schema.GroupKind]bool
	// served has the manifests that some controller has taken.
	served  map[*manifest]bool
	results []objectPlan
}

// planKind adds the plans of one controller's objects.
func planKind[T actuator.Object](ctx context.Context, p *planning, act actuator.Actuator[T], opts controller.Options) error {
	r, err := controller.NewReconciler(controller.Environment{Client: p.mgr.GetClient(), Cache: p.live, Inputs: p.live, Live: p.live}, act, opts)
	if err != nil {
		return err
	}
	candidates, err := candidatesOf[T](ctx, p, opts.Namespace)
	if err != nil {
		return explain(err)
	}
	var workers errgroup.Group
	workers.SetLimit(cmp.Or(opts.Workers, 5))
	for i := range candidates {
		workers.Go(func() error {
			c := &candidates[i]
			c.plan, c.err = r.Plan(ctx, c.obj)
			return nil
		})
	}
	_ = workers.Wait()
	kind, _ := p.live.GroupVersionKindFor(objects.New[T]())
	for _, c := range candidates {
		if errors.Is(c.err, controller.ErrNotServed) {
			if c.err = misspelt(c.obj.GetExtensionSpec().GetExtensionType(), opts.Types); c.err == nil || c.from == nil {
				continue
			}
		}
		if p.served[c.from] = true; c.from != nil && c.from.paused {
			c.plan.Notes = append(c.plan.Notes, "It is paused, so nothing happens until it is resumed.")
		}
		p.results = append(p.results, newObjectPlan(kind.Kind, c.obj, c.plan, c.err))
	}
	return nil
}

// misspelt returns an error for a spec.type that is nearly one of ours, and so surely nobody's.
func misspelt(written string, types []string) error {
	i := slices.IndexFunc(types, func(ours string) bool { return strings.EqualFold(ours, strings.TrimSpace(written)) })
	if i < 0 || slices.Contains(types, written) {
		return nil
	}
	return fmt.Errorf("spec.type is %q, which nothing would serve; write %s", written, types[i])
}

type candidate[T actuator.Object] struct {
	obj T
	// from is nil for an object that no manifest names.
	from *manifest
	plan controller.Plan
	err  error
}

// candidatesOf returns the manifests of T's kind, and for --plan-all the other stored objects too.
func candidatesOf[T actuator.Object](ctx context.Context, p *planning, namespace string) (candidates []candidate[T], err error) {
	kind, _ := p.live.GroupVersionKindFor(objects.New[T]())
	strict, named := serializer.NewCodecFactory(p.live.Scheme(), serializer.EnableStrict).UniversalDeserializer(), map[client.ObjectKey]bool{}
	for _, m := range p.manifests {
		if m.written.GroupVersionKind().GroupKind() != kind.GroupKind() {
			continue
		}
		obj := objects.New[T]()
		// What is stored may have fields of a later version, but in a manifest an unknown field is a typo.
		if err := cmp.Or(decodeInto(strict, m.written, objects.New[T]()), runtime.DefaultUnstructuredConverter.FromUnstructured(m.applied.Object, obj)); err != nil {
			return nil, fmt.Errorf("%s: %w; correct the manifest", m, err)
		}
		if findings := validation.ValidateObjectMetaAccessor(obj, obj.GetNamespace() != "", validation.NameIsDNSSubdomain, field.NewPath("metadata")); len(findings) > 0 {
			return nil, fmt.Errorf("%s: %w; correct the manifest", m, findings[0])
		}
		candidates, named[client.ObjectKeyFromObject(obj)] = append(candidates, candidate[T]{obj: obj, from: m}), true
	}
	if !p.all {
		return candidates, nil
	}
	stored, err := objects.List[T](ctx, p.live, p.live.Scheme(), client.InNamespace(namespace))
	for _, obj := range stored {
		if !named[client.ObjectKeyFromObject(obj)] {
			candidates = append(candidates, candidate[T]{obj: obj})
		}
	}
	return candidates, err
}

func decodeInto(decoder runtime.Decoder, from *unstructured.Unstructured, into runtime.Object) error {
	raw, err := from.MarshalJSON()
	if err != nil {
		return err
	}
	return runtime.DecodeInto(decoder, raw, into)
}

// conclude prints the plan, and returns what becomes the exit status.
func (p *planning) conclude(seed, format string) error {
	whole := wholePlan{Version: 1, Seed: seed, Objects: append([]objectPlan{}, p.results...)}
	for _, m := range p.manifests {
		if !p.served[m] {
			whole.NotServed = append(whole.NotServed, m.String())
		}
	}
	if len(p.results) == 0 && !p.all {
		return fmt.Errorf("--plan: none of the %d objects is one that this extension serves; check their kind, spec.type, spec.class and shard", len(p.manifests))
	}
	if err := whole.print(os.Stdout, format); err != nil {
		return err
	}
	if i := slices.IndexFunc(whole.Objects, objectPlan.failed); i >= 0 {
		return fmt.Errorf("the plan is incomplete: %s: %s", whole.Objects[i], whole.Objects[i].Error)
	}
	if slices.ContainsFunc(whole.Objects, objectPlan.changes) {
		return ErrChanges
	}
	return nil
}
