package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcluster "sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/informer"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/garden"
)

// Options configure [ServeWith]. The zero value works.
type Options struct {
	// Name is the extension's name for Gardener, such as provider-aws or admission-aws. The names of the Service, the
	// registration and the certificates follow from it. Default: the App's.
	Name string
	// Admission makes the binary an admission component. Its webhooks are registered in the cluster of
	// $GARDEN_KUBECONFIG, if that is set, and their client reaches that cluster. Certificates and the Lease stay in the
	// App's own. The scheme gains the kinds of core.gardener.cloud/v1beta1.
	Admission bool
	// Build returns further webhooks, for those that depend on flags. It runs once the flags have been parsed.
	Build func() ([]Webhook, error)

	// ShootResource names the ManagedResource that carries webhooks into a shoot. Default: extension-NAME-shoot-webhooks.
	ShootResource string
	// ShootNamespaces are labels of the shoots' namespaces in which that ManagedResource is this extension's. They are
	// needed if other extensions use the same name.
	ShootNamespaces map[string]string

	// Period is how often each replica looks for a new certificate, and the leader checks the registration. Each step of a
	// rotation takes two periods, so shorten it in a test that waits for one. Default: 30s.
	Period time.Duration

	// clock dates certificates and decides when they are due. Only this package's tests replace it.
	clock clock.PassiveClock
}

// Server is what [Serve] has added to an App. An actuator needs it only to deploy webhooks into shoots, with
// [Server.ShootResource].
type Server struct {
	settings
	opts Options
	// webhooks are those that are enabled, in order.
	webhooks []Webhook
	// inShoots is set if any is for shoots, even a disabled one.
	inShoots bool

	// garden is an admission component's kubeconfig for the garden. Its Path is empty if that is the App's own cluster.
	garden garden.Kubeconfig
	// home reaches the App's cluster, and served the one that calls the webhooks. Neither has a cache.
	home, served client.Client
	env          *environment
	// certificate is what this replica serves, and bundle what the leader has API servers trust.
	certificate atomic.Pointer[certificate]
	bundle      atomic.Pointer[[]byte]
}

// Serve has the App serve and register webhooks, and gives it the flags for that. Call it once, before the App runs.
func Serve(a *app.App, webhooks ...Webhook) *Server { return ServeWith(a, Options{}, webhooks...) }

// ServeWith is [Serve] with options.
func ServeWith(a *app.App, opts Options, webhooks ...Webhook) *Server {
	opts.Name, opts.Period = cmp.Or(opts.Name, a.Name()), cmp.Or(opts.Period, 30*time.Second)
	opts.ShootResource = cmp.Or(opts.ShootResource, "extension-"+opts.Name+"-shoot-webhooks")
	if opts.clock == nil {
		opts.clock = clock.RealClock{}
	}
	s := &Server{opts: opts}
	err := s.settings.register(a.Flags())
	if opts.Admission {
		err = errors.Join(err, gardencorev1beta1.AddToScheme(a.Scheme()))
	}
	a.CheckFlags(func() error { return cmp.Or(err, s.configure(a, webhooks)) })
	a.Setup(func(ctx context.Context, mgr manager.Manager) error {
		return s.setUp(log.IntoContext(ctx, mgr.GetLogger().WithName("webhooks")), mgr, a.Options(controller.Options{}))
	})
	return s
}

// configure runs after the flags have been parsed. It builds and checks the webhooks, and connects to nothing.
func (s *Server) configure(a *app.App, all []Webhook) (err error) {
	s.complete(s.opts.Name)
	s.selfHosted, _ = a.Flags().GetBool("self-hosted-shoot-cluster")
	if s.opts.Build != nil {
		more, err := s.opts.Build()
		if err != nil {
			return err
		}
		all = slices.Concat(all, more)
	}
	if s.webhooks, err = s.enabled(all); err != nil {
		return err
	}
	s.inShoots = slices.ContainsFunc(all, func(w Webhook) bool { return w.Target == Shoot })
	if s.opts.Admission { // With every webhook disabled, the registration must still be removed from the garden.
		err = s.findGarden(a.Flags())
	}
	if err := cmp.Or(err, s.checkOptions()); err != nil || len(s.webhooks) == 0 {
		return err
	}
	return s.check()
}

// findGarden works out an admission component's two clusters: the garden, which calls its webhooks, and the App's own,
// which holds its certificates and its Lease.
func (s *Server) findGarden(flags *pflag.FlagSet) (err error) {
	s.garden = garden.FromEnvironment()
	if os.Getenv("SOURCE_CLUSTER") != "" { // Charts that set it pass the garden's kubeconfig as the flag.
		if s.garden.Path == "" {
			s.garden = garden.Kubeconfig{Source: "--kubeconfig", Path: flags.Lookup("kubeconfig").Value.String()}
		}
		err = flags.Set("kubeconfig", os.Getenv("SOURCE_KUBECONFIG"))
	}
	if !flags.Changed("seed-name") && os.Getenv("SEED_NAME") == "" {
		err = cmp.Or(err, flags.Set("seed-name", "garden")) // To derive one takes a permission that admission components lack.
	}
	return err
}

func (s *Server) checkOptions() error {
	switch {
	case len(validation.IsDNS1123Label(s.identity())) > 0:
		return fmt.Errorf("the webhooks' certificates would be labelled %q, which is not up to 63 lower-case letters, digits and dashes; set webhook.Options.Name", s.identity())
	case s.opts.Period < 0:
		return errors.New("webhook.Options.Period must not be negative")
	case s.inShoots && s.opts.Admission:
		return errors.New("an admission component has no shoots; give its webhooks the Target webhook.Seed")
	case s.inShoots && s.opts.ShootResource == "extension-controlplane-shoot-webhooks" && len(s.opts.ShootNamespaces) == 0:
		return errors.New("every provider has a ManagedResource of the name in webhook.Options.ShootResource; say which are this one's in ShootNamespaces")
	}
	return nil
}

func (s *Server) setUp(ctx context.Context, mgr manager.Manager, flags controller.Options) error {
	switch {
	case !s.addressed() && len(s.webhooks) > 0:
		log.FromContext(ctx).Error(nil, "Serving no webhooks, since no flag says where they can be reached; set --"+flagPrefix+"namespace, or --"+
			flagPrefix+"mode=url and --"+flagPrefix+"url. To do without them, set --"+flagDisable+"=*")
		return nil
	case !s.addressed(), len(s.webhooks) == 0 && flags.WorkerName != "": // Another shard may serve them.
		return nil
	}
	served, err := s.connect(mgr)
	if err != nil {
		return err
	}
	s.env = newEnvironment(served.GetClient())
	s.env.seedName, s.env.clusters = flags.SeedName, []client.Reader{s.served}
	l := &leader{Server: s, log: log.FromContext(ctx), leading: flags.Leading}
	if len(s.webhooks) > 0 {
		if err := cmp.Or(s.addCaches(ctx, mgr), s.checkRegistrations(ctx)); err != nil {
			return err
		}
		if l.listening, err = s.addReplica(ctx, mgr); err != nil {
			return err
		}
	}
	return mgr.Add(l)
}

// connect returns the cluster that calls the webhooks.
func (s *Server) connect(mgr manager.Manager) (served ctrlcluster.Cluster, err error) {
	served = mgr
	if s.garden.Path != "" {
		if served, err = newGarden(mgr, s.garden); err != nil {
			return nil, fmt.Errorf("the garden cannot be reached: %w", err)
		}
	}
	var homeErr, servedErr error
	s.home, homeErr = liveClient(mgr)
	s.served, servedErr = liveClient(served)
	return served, cmp.Or(homeErr, servedErr)
}

func newGarden(mgr manager.Manager, kubeconfig garden.Kubeconfig) (ctrlcluster.Cluster, error) {
	config, err := kubeconfig.Load()
	if err != nil {
		return nil, err
	}
	own := mgr.GetConfig()
	config.UserAgent, config.QPS, config.Burst = own.UserAgent, own.QPS, own.Burst
	served, err := ctrlcluster.New(config, func(opts *ctrlcluster.Options) {
		opts.Scheme, opts.Logger = mgr.GetScheme(), mgr.GetLogger()
		opts.Cache = cache.Options{DefaultTransform: cache.TransformStripManagedFields(), NewInformer: informer.New}
		opts.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}
	})
	if err != nil {
		return nil, fmt.Errorf("%w; check the kubeconfig that %s names", err, kubeconfig.Source)
	}
	return served, mgr.Add(served)
}

func liveClient(c ctrlcluster.Cluster) (client.Client, error) {
	return client.New(c.GetConfig(), client.Options{Scheme: c.GetScheme(), Mapper: c.GetRESTMapper(), HTTPClient: c.GetHTTPClient()})
}

// addCaches sets up the caches that handlers read from. That of the Clusters is full before the first request.
func (s *Server) addCaches(ctx context.Context, mgr manager.Manager) error {
	if err := s.cacheClusters(ctx, mgr); err != nil {
		return err
	}
	if !s.inShoots {
		return nil
	}
	callers, err := newCallers(mgr, s.selfHosted)
	if err == nil {
		s.env.findCaller = callers.find
	}
	return err
}

func (s *Server) cacheClusters(ctx context.Context, mgr manager.Manager) error {
	if s.opts.Admission {
		return nil
	}
	switch err := s.home.List(ctx, &extensionsv1alpha1.ClusterList{}, client.Limit(1)); {
	case meta.IsNoMatchError(err), apierrors.IsNotFound(err), apierrors.IsForbidden(err): // An informer would keep the manager from starting.
		return nil
	case err != nil:
		return fmt.Errorf("the Clusters cannot be listed: %w", err)
	}
	s.env.clusters = []client.Reader{mgr.GetCache(), s.home}
	_, err := mgr.GetCache().GetInformer(ctx, &extensionsv1alpha1.Cluster{})
	return err
}

// checkRegistrations fails the start of a replica that could never register, for lack of a permission for example. A
// rolling update then stops at its first replica, while the old ones still serve.
func (s *Server) checkRegistrations(ctx context.Context) error {
	found, err := s.registrations(ctx)
	for _, r := range found {
		err = cmp.Or(err, s.checkInjection(r))
	}
	return err
}
