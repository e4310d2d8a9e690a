package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"syscall"

	"github.com/go-logr/logr"
	"go.uber.org/zap/zapcore"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/trellis-kit/trellis/internal/fastjson"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func (a *App) newManager(ctx context.Context) (manager.Manager, error) {
	logger := a.newLogger()
	log.SetLogger(logger)
	klog.SetLogger(logger)
	restConfig, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &a.settings
	opts := manager.Options{
		Scheme: a.scheme,
		Logger: logger,
		Cache:  cacheOptions(depthFinder{restConfig, a.scheme}, a.shardSelectors(), len(a.configures) > 0),
		// Caching these would keep every one of the cluster in memory.
		Client: client.Options{Cache: &client.CacheOptions{
			DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}, &coordinationv1.Lease{}},
		}},
		NewClient: newClient,
		// Warm-up fills a standby's caches, so that it can act as soon as it leads.
		Controller:             config.Controller{EnableWarmup: new(true), SkipNameValidation: new(true)},
		Metrics:                metricsserver.Options{BindAddress: s.metricsAddress},
		HealthProbeBindAddress: s.healthAddress,
		PprofBindAddress:       s.pprofAddress,
	}
	a.electLeader(&opts)
	for _, configure := range a.configures {
		configure(&opts)
	}
	if s.plans() {
		isolate(restConfig, &opts)
	}
	mgr, err := a.leadership.newManager(restConfig, opts)
	if err != nil {
		return nil, explain(err)
	}
	return mgr, nil
}

// newClient gives an actuator that keeps the manager's client what actuator.Client has: dry runs in a plan, and no
// conflict with the framework's own writes.
func newClient(config *rest.Config, opts client.Options) (client.Client, error) {
	c, err := client.New(config, opts)
	if err != nil {
		return nil, err
	}
	// With that option, controller-runtime must itself see the version in each reply.
	if opts.Cache == nil || !ptr.Deref(opts.Cache.EnableReadYourWritesConsistency, false) {
		c = fastjson.Client(c)
	}
	return patch.Rebasing(writes.Recording(c, "")), nil
}

// explain adds the cure to the failures that an operator can cause.
func explain(err error) error {
	switch {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("a CRD is not installed: %w; for those of Gardener and Trellis run: trellis crds | kubectl apply --server-side -f -", err)
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w; give --metrics-bind-address and --health-bind-address free ports, or 0", err)
	}
	return err
}

func (a *App) newLogger() logr.Logger {
	level, _ := zapcore.ParseLevel(a.settings.logLevel) // It has been validated.
	readableTime := func(c *zapcore.EncoderConfig) { c.EncodeTime = zapcore.ISO8601TimeEncoder }
	encoder, out := zap.JSONEncoder(readableTime), io.Writer(os.Stderr)
	if a.settings.logFormat == "text" {
		encoder, out = zap.ConsoleEncoder(readableTime), redact.Terminal(out)
	}
	return zap.New(encoder, zap.WriteTo(out), zap.Level(level), zap.StacktraceLevel(zapcore.PanicLevel))
}

// shardSelectors keep other shards' objects out of a named worker's cache.
func (a *App) shardSelectors() map[client.Object]cache.ByObject {
	selectors := map[client.Object]cache.ByObject{}
	seen := map[reflect.Type]bool{}
	for _, s := range a.served {
		if kind := reflect.TypeOf(s.sample); a.settings.workerName != "" && !seen[kind] {
			seen[kind] = true
			selectors[s.sample] = cache.ByObject{Label: labels.SelectorFromSet(labels.Set{operation.LabelWorkerName: a.settings.workerName})}
		}
	}
	return selectors
}

func (a *App) addProbes(mgr manager.Manager) error {
	return cmp.Or(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", func(req *http.Request) error {
		for _, s := range a.served {
			informer, err := mgr.GetCache().GetInformer(req.Context(), s.sample, cache.BlockUntilSynced(false))
			if err != nil {
				return err
			}
			if !informer.HasSynced() {
				return fmt.Errorf("the controller %s has not yet listed its objects", s.opts.Name)
			}
		}
		return nil
	}))
}
