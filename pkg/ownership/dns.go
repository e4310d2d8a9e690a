package ownership

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// DNSChecker lets a seed act while a namespace's owner record is published with the seed's name as its value, and in
// a namespace that has none. That is the TXT DNSRecord whose object is named after the Shoot, plus "-owner". Without
// a Shoot any name with that ending counts: the namespace's own first, then one whose value is this seed's name. One
// that holds a token such as key=value, or is annotated trellis.dev/owner-record=false, never does.
type DNSChecker struct {
	// Reader must read from the API server: a shard's cache lacks other shards' records.
	Reader client.Reader
	// SeedName is this seed's name.
	SeedName string
	// Server is the HOST:PORT to ask. Default: the system's resolver.
	Server string
}

// Check implements [Checker].
func (d DNSChecker) Check(ctx context.Context, namespace string, c *cluster.Cluster) error {
	record, err := d.findRecord(ctx, namespace, c)
	if err != nil || record == nil {
		return err
	}
	name := strings.TrimSuffix(strings.TrimSpace(record.Spec.Name), ".")
	// The values stay out of the errors, since a tenant chooses the name.
	owners, err := d.lookup(ctx, name)
	switch {
	case err != nil:
		return fmt.Errorf("TXT %s (DNSRecord %s): %w", name, record.Name, err)
	case !slices.Contains(owners, d.SeedName) && contract.OwnerEvidence(record, c.ShootName(), d.SeedName) < contract.NamesASeed:
		return fmt.Errorf("%w: TXT %s (DNSRecord %s) does not name %q; if that is no owner record, annotate it with %s=false",
			ErrNotOwner, name, record.Name, d.SeedName, contract.AnnotationOwnerRecord)
	case !slices.Contains(owners, d.SeedName):
		return fmt.Errorf("%w: TXT %s (DNSRecord %s) does not name %q", ErrNotOwner, name, record.Name, d.SeedName)
	case len(owners) > 1:
		return fmt.Errorf("TXT %s (DNSRecord %s) has %d values; leave only the owner's name", name, record.Name, len(owners))
	}
	return nil
}

// findRecord reads the record that a [Watchdog] remembers, and lists the namespace only if that is not it.
func (d DNSChecker) findRecord(ctx context.Context, namespace string, c *cluster.Cluster) (*extensionsv1alpha1.DNSRecord, error) {
	names, remembers := ctx.Value(recordNamesKey{}).(*cache.Expiring)
	if !remembers {
		return d.search(ctx, namespace, c)
	}
	if name, known := names.Get(namespace); known {
		records := make([]extensionsv1alpha1.DNSRecord, 1)
		err := d.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name.(string)}, &records[0])
		if record := contract.OwnerRecord(records, c.ShootName(), d.SeedName); err == nil && record != nil {
			return record, nil
		}
	}
	record, err := d.search(ctx, namespace, c)
	if record != nil {
		names.Set(namespace, record.Name, recordNameLife)
	}
	return record, err
}

func (d DNSChecker) search(ctx context.Context, namespace string, c *cluster.Cluster) (*extensionsv1alpha1.DNSRecord, error) {
	return contract.FindOwnerRecord(ctx, d.Reader, namespace, c.ShootName(), d.SeedName)
}

func (d DNSChecker) lookup(ctx context.Context, name string) ([]string, error) {
	resolver := net.DefaultResolver
	if d.Server != "" {
		resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, d.Server)
		}}
	}
	values, err := resolver.LookupTXT(ctx, name+".")
	failure, ok := errors.AsType[*net.DNSError](err)
	switch {
	case !ok:
		return values, err
	case failure.IsNotFound:
		return nil, fmt.Errorf("%w; see that DNSRecord's status", contract.ErrOwnerUnpublished)
	}
	// The rest of the text has port numbers that differ each time, and each new text is a write.
	cause := strings.TrimSpace(failure.Err[strings.LastIndex(failure.Err, ":")+1:])
	return nil, fmt.Errorf("the lookup failed (%s); check the DNS server and --owner-dns-server", cause)
}
