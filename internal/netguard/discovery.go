package netguard

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
)

// Kubernetes itself has some 25 API versions. The limits leave room for thousands of CRDs.
const (
	maxAPIVersions = 2000
	maxKindsSize   = 8 << 20
	// maxKindsReply is for the kinds of one API version.
	maxKindsReply = 1 << 20

	kindsAtOnce      = 8
	discoveryTimeout = time.Minute
)

const notAnAPIServer = "check that the server is a Kubernetes API server"

type (
	kindsByVersion = map[schema.GroupVersion]*metav1.APIResourceList
	failedVersions = map[schema.GroupVersion]error
)

// Discovery limits the sum of a discovery's replies. client-go alone asks for the kinds of every API version that a
// server names, all at once, and keeps every answer.
type Discovery struct{ *discovery.DiscoveryClient }

// GroupsAndMaybeResourcesWithContext returns some kinds or fails, which keeps client-go from fetching them itself.
func (d Discovery) GroupsAndMaybeResourcesWithContext(ctx context.Context) (
	*metav1.APIGroupList, map[schema.GroupVersion]*metav1.APIResourceList, map[schema.GroupVersion]error, error,
) {
	groups, kinds, failed, err := d.DiscoveryClient.GroupsAndMaybeResourcesWithContext(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	versions, err := versionsOf(groups)
	if err != nil {
		return nil, nil, nil, err
	}
	found := &foundKinds{kinds: kindsByVersion{}, failed: failedVersions{}}
	if len(kinds) == 0 { // Before Kubernetes 1.30, the kinds do not come along with the groups.
		err = found.fetch(ctx, d.DiscoveryClient, versions)
	} else {
		found.failed, err = failed, found.addAll(kinds)
	}
	if err != nil { // client-go overlooks an error that comes with groups.
		return nil, nil, nil, err
	}
	return groups, found.kinds, found.failed, nil
}

// ServerGroupsAndResourcesWithContext is what mappers and Helm call. Like client-go, it tries twice if a version is down.
func (d Discovery) ServerGroupsAndResourcesWithContext(ctx context.Context) ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	groups, kinds, err := discovery.ServerGroupsAndResourcesWithContext(ctx, d)
	if discovery.IsGroupDiscoveryFailedError(err) {
		return discovery.ServerGroupsAndResourcesWithContext(ctx, d)
	}
	return groups, kinds, err
}

// ServerGroupsAndResources is the same without a context.
func (d Discovery) ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	return d.ServerGroupsAndResourcesWithContext(context.Background())
}

// versionsOf refuses what would multiply the kinds: a mapper copies them for each mention of their version, and Helm
// copies the version's name for each kind.
func versionsOf(groups *metav1.APIGroupList) (versions []schema.GroupVersion, _ error) {
	seen := sets.New[string]()
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			switch {
			case len(versions) == maxAPIVersions:
				return nil, fmt.Errorf("the cluster names more API versions than the limit of %d; %s", maxAPIVersions, notAnAPIServer)
			case max(len(group.Name), len(version.Version)) > maxName:
				return nil, fmt.Errorf("an API version has %w; %s", errName, notAnAPIServer)
			case seen.Has(version.GroupVersion):
				return nil, fmt.Errorf("the cluster names the API version %.80q twice; %s", version.GroupVersion, notAnAPIServer)
			}
			seen.Insert(version.GroupVersion)
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	return versions, nil
}

// foundKinds is the result of one discovery, so far.
type foundKinds struct {
	mu     sync.Mutex
	kinds  kindsByVersion
	failed failedVersions
	size   int
}

func (f *foundKinds) fetch(ctx context.Context, from *discovery.DiscoveryClient, versions []schema.GroupVersion) error {
	ctx, cancel := context.WithTimeout(WithMaxReply(ctx, maxKindsReply), discoveryTimeout)
	defer cancel()
	group, untilRefused := errgroup.WithContext(ctx)
	group.SetLimit(kindsAtOnce)
	for _, version := range versions {
		group.Go(func() error {
			kinds, err := from.ServerResourcesForGroupVersionWithContext(untilRefused, version.String())
			f.mu.Lock()
			defer f.mu.Unlock()
			if err != nil { // Such as that of a metrics server, which is down until the CNI is up.
				f.failed[version] = fmt.Errorf("%.200s", err.Error()) // A whole Status may decode to a megabyte.
				return nil
			}
			kinds.GroupVersion = version.String()
			return f.addAll(kindsByVersion{version: kinds})
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil || len(f.kinds) > 0 || len(versions) == 0 {
		return err
	}
	return fmt.Errorf("no API version lists its kinds; %s: %w", versions[0], f.failed[versions[0]])
}

func (f *foundKinds) addAll(more kindsByVersion) error {
	for version, kinds := range more {
		if f.size += kinds.Size(); f.size > maxKindsSize {
			return fmt.Errorf("the cluster's kinds take more than the limit of %d MiB; %s", maxKindsSize>>20, notAnAPIServer)
		}
		f.kinds[version] = kinds
	}
	return nil
}
