package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/presence"
)

const (
	answerTimeout  = 15 * time.Second
	requestTimeout = time.Minute
)

var namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")

// connection is what is known of a cluster, whatever the namespace. Runs may share it.
type connection struct {
	// id is the UID of kube-system.
	id        string
	client    dynamic.Interface
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
	// kinds are the namespaced extension kinds, and BackupEntry.
	kinds []inventory.Kind
	// leases is what announced returns.
	leases     presence.Census
	readLeases sync.Once

	// These serve only the runs that share the connection.
	vacancies perKey[schema.GroupKind, vacancy]
	grants    perKey[need, grant]
	entries   sharedRead[[]*object]
	// phases counts the steps that runs are polling for; see stretched.
	phases atomic.Int32
}

// Connect returns the cluster ready for many namespaces: the plans and backups that are given the result, at once
// or in turn, share its connections and what it has learnt of the cluster's kinds. Use it for one job, since it
// sees no later change to Config or to the CRDs. It needs no closing.
func (c Cluster) Connect(ctx context.Context) (Cluster, error) {
	s, err := open(ctx, c)
	if err != nil {
		return c, err
	}
	s.shared = s.connection
	return s.Cluster, nil
}

// open returns a site that has no namespace yet, and so stands for all.
func open(ctx context.Context, c Cluster) (*site, error) {
	if c.shared != nil {
		return &site{Cluster: c, connection: c.shared}, nil
	}
	if c.Config == nil {
		return nil, errors.New("Cluster.Config is required")
	}
	c.Name, c.Config = cmp.Or(c.Name, c.Config.Host), rest.CopyConfig(c.Config)
	firstAnswer := cmp.Or(c.Config.Timeout, answerTimeout)
	c.Config.QPS, c.Config.Timeout = cmp.Or(c.Config.QPS, -1), cmp.Or(c.Config.Timeout, requestTimeout)
	s := &site{Cluster: c, connection: &connection{}}
	if err := s.dial(ctx, c.Config, firstAnswer); err != nil {
		return nil, s.blame(err)
	}
	return s, nil
}

func openBoth(ctx context.Context, from, to Cluster) (source, target *site, err error) {
	source, fromErr := open(ctx, from)
	target, toErr := open(ctx, to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, nil, err
	}
	return source, target, checkDistinct(source, target)
}

func checkDistinct(source, target *site) error {
	if source.id == target.id {
		return fmt.Errorf("%s and %s are the same cluster; name another as the target", source.Name, target.Name)
	}
	return nil
}

func (c *connection) dial(ctx context.Context, config *rest.Config, firstAnswer time.Duration) (err error) {
	if c.client, err = dynamic.NewForConfig(config); err != nil {
		return fmt.Errorf("its kubeconfig cannot be used: %w", err)
	}
	c.discovery = memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(config)) // The same config has just worked.
	c.mapper = restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(c.discovery), c.discovery, nil)
	if err := c.identify(ctx, firstAnswer); err != nil {
		return err
	}
	if c.kinds, err = inventory.Kinds(ctx, config); err != nil {
		return fmt.Errorf("%w; they tell which kinds are extensions', so use credentials that may list them", err)
	}
	c.kinds = slices.DeleteFunc(c.kinds, func(k inventory.Kind) bool { return !k.Namespaced && k.GroupVersionKind != backupEntryKind })
	return nil
}

func (c *connection) identify(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	system, err := c.client.Resource(namespaceResource).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return fmt.Errorf("cannot read the namespace kube-system, which tells clusters apart: %w; use credentials that may", err)
	case err != nil:
		return fmt.Errorf("the API server does not answer: %w; check the kubeconfig, and restore from a backup if the cluster is gone", err)
	}
	c.id = string(system.GetUID())
	return nil
}
