package webhook

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/informer"
)

// callerKey holds the HOST:PORT that a request came from.
type callerKey struct{}

const byAddress = "address"

var apiServers = labels.Set{constants.LabelApp: constants.LabelKubernetes, constants.LabelRole: constants.LabelAPIServer}

// callers finds out which shoot a request comes from. The request does not say so, but it is sent by the shoot's API
// server, whose Pod runs in the shoot's namespace of the seed and can be found by its IP address. The Pods are watched
// only from the first look-up on, so a webhook that never asks needs no permission for Pods.
type callers struct {
	pods       cache.Cache
	live       client.Reader
	selfHosted bool

	mu       sync.Mutex
	watching bool
}

func newCallers(mgr manager.Manager, selfHosted bool) (*callers, error) {
	pods, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: apiServers.AsSelector(), DefaultTransform: onlyAddresses, NewInformer: informer.New,
	})
	if err != nil {
		return nil, err
	}
	return &callers{pods: pods, live: mgr.GetAPIReader(), selfHosted: selfHosted}, mgr.Add(earlyCache{pods})
}

// earlyCache has the manager start a cache with its own, and stop it after the server.
type earlyCache struct{ cache.Cache }

func (e earlyCache) GetCache() cache.Cache { return e.Cache }

func onlyAddresses(obj any) (any, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		pod.Annotations, pod.ManagedFields, pod.Spec = nil, nil, corev1.PodSpec{}
		pod.Status = corev1.PodStatus{Phase: pod.Status.Phase, PodIP: pod.Status.PodIP, PodIPs: pod.Status.PodIPs}
	}
	return obj, nil
}

// addressesOf returns a Pod's IP addresses for the index. A Pod that has ended has none, since its address may already
// belong to the API server of another shoot.
func addressesOf(obj client.Object) []string {
	pod, ok := obj.(*corev1.Pod)
	if !ok || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	var addresses []string
	for _, ip := range append(slices.Clip(pod.Status.PodIPs), corev1.PodIP{IP: pod.Status.PodIP}) {
		addresses = append(addresses, net.ParseIP(ip.IP).String())
	}
	return addresses
}

func (c *callers) watch(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watching {
		return nil
	}
	// Without the permission an informer would block for ever. A plain List fails at once, and says why.
	if err := c.live.List(ctx, &corev1.PodList{}, client.MatchingLabels(apiServers), client.Limit(1)); err != nil {
		return err
	}
	err := c.pods.IndexField(ctx, &corev1.Pod{}, byAddress, addressesOf)
	c.watching = err == nil
	return err
}

// find returns the seed's namespace of the shoot that has sent the request in the context.
func (c *callers) find(ctx context.Context) (string, error) {
	remote, _ := ctx.Value(callerKey{}).(string)
	host, _, _ := net.SplitHostPort(remote)
	var pods corev1.PodList
	err := c.watch(ctx)
	if err == nil {
		err = c.pods.List(ctx, &pods, client.MatchingFields{byAddress: host}, client.UnsafeDisableDeepCopy)
	}
	if err != nil {
		return "", fmt.Errorf("the shoot that calls cannot be looked up: %w; the extension must be able to list and watch Pods", err)
	}
	var namespaces []string
	for i := range pods.Items {
		namespaces = append(namespaces, pods.Items[i].Namespace)
	}
	slices.Sort(namespaces)
	switch namespaces = slices.Compact(namespaces); {
	case len(namespaces) == 1:
		return namespaces[0], nil
	case len(namespaces) > 1:
		return "", fmt.Errorf("the shoot that calls is not known, since the API servers of %d shoots have the address %s", len(namespaces), host)
	case c.selfHosted:
		return metav1.NamespaceSystem, nil
	}
	return "", fmt.Errorf("the shoot that calls is not known, since no Pod labelled %s has the address %s; a proxy between them hides it", strings.ReplaceAll(apiServers.String(), ",", " and "), host)
}
