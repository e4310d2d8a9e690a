package zonefile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const labelZone = "trellis.dev/imported-from"

// Options are what the manifests need and a zone file lacks.
type Options struct {
	Type, Secret, Namespace string
	Labels                  labels.Set
}

// Import is a zone as DNSRecords.
type Import struct {
	// YAML has Count documents, in an order that does not depend on the file's.
	YAML  []byte
	Count int
	// Selector finds the objects.
	Selector labels.Set
	// Notes say what was skipped, or read in one of two ways, and why.
	Notes []string
}

// manifest is a DNSRecord without status.
type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta                `json:"metadata"`
	Spec            extensionsv1alpha1.DNSRecordSpec `json:"spec"`
}

// Import returns a DNSRecord for each set that one can take over as it is.
func (z *Zone) Import(opts Options) Import {
	result := Import{Selector: labels.Set{labelZone: fit(z.Name, "", validation.LabelValueMaxLength)}}
	opts.Labels = labels.Merge(opts.Labels, result.Selector)
	sets := z.sorted()
	registered, counts := z.registered(sets), map[string]int{}
	var documents [][]byte
	for _, s := range sets {
		if slices.Contains(countedTypes, s.Type) {
			counts[s.Type]++
			continue
		}
		reason := cmp.Or(z.whyNot(s), registered[s], z.whyHeld(s, opts))
		if reason == "" {
			document, err := z.document(s.Set, opts)
			if err == nil {
				documents, result.Notes = append(documents, document), append(result.Notes, s.remarks()...)
				continue
			}
			reason = err.Error()
		}
		result.Notes = append(result.Notes, fmt.Sprintf("Skipped %s: %s.", s, reason))
	}
	for _, recordType := range slices.Sorted(maps.Keys(counts)) {
		reason := z.whyNot(&set{Set: record.Set{Name: z.Name, Type: recordType}})
		result.Notes = append(result.Notes, fmt.Sprintf("Skipped every %s (names: %d): %s.", recordType, counts[recordType], reason))
	}
	result.YAML, result.Count = bytes.Join(documents, []byte("---\n")), len(documents)
	return result
}

// sorted keeps a name together with those below it.
func (z *Zone) sorted() []*set {
	order := make(map[*set]string, len(z.sets))
	for _, s := range z.sets {
		parts := strings.Split(s.Name, ".")
		slices.Reverse(parts)
		order[s] = strings.Join(parts, "\x01") + "\x00" + s.Type
	}
	return slices.SortedFunc(maps.Values(z.sets), func(a, b *set) int { return cmp.Compare(order[a], order[b]) })
}

func (s *set) String() string { return fmt.Sprintf("%s %s (line %d)", s.Type, s.Name, s.line) }

func (s *set) remarks() (remarks []string) {
	if s.mixedTTLs {
		remarks = append(remarks, fmt.Sprintf("Note on %s: its records have several TTLs; BIND serves %d, which the manifest has.", s, s.TTL))
	}
	if s.joined {
		remarks = append(remarks, fmt.Sprintf("Note on %s: its strings are joined, as SPF and DKIM read them. If Trellis ever writes it, it splits at 255 bytes only.", s))
	}
	return remarks
}

// document reads its own result back, so that no manifest asks for anything but what the zone has.
func (z *Zone) document(want record.Set, opts Options) ([]byte, error) {
	m := manifest{
		TypeMeta: metav1.TypeMeta{APIVersion: extensionsv1alpha1.SchemeGroupVersion.String(), Kind: extensionsv1alpha1.DNSRecordResource},
		Metadata: metav1.ObjectMeta{Name: objectName(want), Namespace: opts.Namespace, Labels: opts.Labels, Annotations: map[string]string{
			operation.AnnotationAdopt:          "if-equal",
			operation.AnnotationDeletionPolicy: string(operation.PolicyOrphan),
		}},
		Spec: extensionsv1alpha1.DNSRecordSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: opts.Type},
			SecretRef:   corev1.SecretReference{Name: opts.Secret},
			Name:        want.Name,
			RecordType:  extensionsv1alpha1.DNSRecordType(want.Type),
			TTL:         &want.TTL,
		},
	}
	if opts.Type == DefaultType { // The clouds know a zone by an ID, which the file does not have.
		m.Spec.Zone = &z.Name
	}
	for _, value := range want.Values {
		m.Spec.Values = append(m.Spec.Values, record.Typed(want.Type, value))
	}
	document, err := yaml.Marshal(m)
	var back manifest
	if err == nil {
		err = yaml.Unmarshal(document, &back)
	}
	if err != nil {
		return nil, err
	}
	got, err := record.FromSpec(back.Spec)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its DNSRecord would be refused, as %w", err)
	case !got.Equal(want):
		return nil, errors.New("a DNSRecord cannot say exactly this")
	}
	return document, nil
}

// DefaultType is the spec.type of servers that take dynamic updates.
const DefaultType = "rfc2136"

// objectName depends on nothing but the set's name and type, so it stays when the zone changes.
func objectName(s record.Set) string {
	return fit(s.Name, "-"+strings.ToLower(s.Type), validation.DNS1123SubdomainMaxLength)
}

var (
	plainName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	aroundDot = regexp.MustCompile(`[^a-z0-9]*\.[^a-z0-9]*`)
	notPlain  = regexp.MustCompile(`[^a-z0-9.-]`)
)

// fit makes a Kubernetes name of a domain name and a suffix. One that had to be altered ends in a digest of the
// original, which keeps it apart from all others.
func fit(name, suffix string, limit int) string {
	if len(name+suffix) <= limit && plainName.MatchString(name) {
		return name + suffix
	}
	digest := sha256.Sum256([]byte(name))
	suffix = fmt.Sprintf("%s-%x", suffix, digest[:4])
	name = aroundDot.ReplaceAllString(strings.Replace(name, "*", "wildcard", 1), ".")
	name = notPlain.ReplaceAllString(name, "-")
	return strings.TrimLeft(strings.Trim(name[:min(len(name), limit-len(suffix))], "-.")+suffix, "-")
}
