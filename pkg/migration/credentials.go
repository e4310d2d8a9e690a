package migration

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/trellis-kit/trellis/internal/inventory"
)

// Credential is a Secret in the source that the objects of a moved namespace name.
type Credential struct {
	// Secret lies in the namespace that has moved, unless it is a BackupEntry's.
	Secret types.NamespacedName
	// Kept says why it is still there. It is empty if it has been removed.
	Kept string

	// moved is that namespace.
	moved string
	// version has only what names the version that was compared.
	version *object
}

// RemoveCredentials deletes from the source the Secrets that finished moves have left there. It takes only those that
// the moved objects name, since an abort or a move back brings these again, and of them only those that a move has
// copied, that the target holds with equal content, and that nothing in the source refers to. To know that, it must
// be able to list every resource there. After an error, the result has what it has dealt with.
func RemoveCredentials(ctx context.Context, namespaces []string, from, to Cluster, opts Options) ([]*Credential, error) {
	from, fromErr := from.Connect(ctx)
	to, toErr := to.Connect(ctx)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	var (
		mu  sync.Mutex
		all []*Credential
	)
	err := each(ctx, opts, namespaces, func(ctx context.Context, namespace string) error {
		found, err := credentialsOf(ctx, namespace, from, to)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, found...)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *Credential) int {
		return strings.Compare(a.moved+" "+a.Secret.String(), b.moved+" "+b.Secret.String())
	})
	source, target, err := openBoth(ctx, from, to)
	if err == nil {
		err = source.keepUsed(ctx, all, opts)
	}
	if err != nil {
		return nil, err
	}
	for i, c := range all {
		if err := c.remove(ctx, source, target); err != nil {
			return all[:i], err
		}
	}
	return all, nil
}

func (s *site) hasMovedTo(target *site) bool {
	gone, _ := movedTo(s.home)
	last := entryOf(s.home)
	return gone == target.id && last.Done && last.To == target.id
}

func credentialsOf(ctx context.Context, namespace string, from, to Cluster) (found []*Credential, err error) {
	source, fromErr := connect(ctx, from, namespace)
	target, toErr := connect(ctx, to, namespace)
	if err := errors.Join(fromErr, toErr); err != nil || !source.hasMovedTo(target) {
		return nil, err
	}
	objects, _, err := target.scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(obj *object) bool { return !target.isExtension(obj) || provenanceOf(obj).From != source.id })
	companions, _, err := target.companionsOf(ctx, objects, Options{})
	if err != nil {
		return nil, err
	}
	for _, copied := range slices.DeleteFunc(companions, func(obj *object) bool { return obj.GroupVersionKind() != secretKind }) {
		original, err := source.in(copied.GetNamespace()).get(ctx, refOf(copied))
		if err != nil {
			return nil, err
		}
		if original != nil {
			found = append(found, newCredential(namespace, original, copied, target.Name))
		}
	}
	return found, nil
}

func newCredential(namespace string, original, copied *object, target string) *Credential {
	c := &Credential{moved: namespace, Secret: types.NamespacedName{Namespace: original.GetNamespace(), Name: original.GetName()}, version: &object{}}
	c.version.SetGroupVersionKind(secretKind)
	c.version.SetNamespace(original.GetNamespace())
	c.version.SetName(original.GetName())
	c.version.SetUID(original.GetUID())
	c.version.SetResourceVersion(original.GetResourceVersion())
	switch {
	case provenanceOf(copied).Origin != provenanceOf(original).Origin:
		c.Kept = fmt.Sprintf("the one in %s is not a copy that a move has made", target)
	case copied.GetDeletionTimestamp() != nil:
		c.Kept = fmt.Sprintf("the one in %s is being deleted", target)
	case !reflect.DeepEqual(contentOf(original), contentOf(copied)):
		c.Kept = fmt.Sprintf("the one in %s has other content", target)
	case len(original.GetFinalizers()) > 0:
		c.Kept = "it has the finalizer " + original.GetFinalizers()[0]
	}
	return c
}

// remove looks at the Namespace once more, since an abort that has begun meanwhile counts on the Secret.
func (c *Credential) remove(ctx context.Context, source, target *site) error {
	if c.Kept != "" {
		return nil
	}
	source = source.in(c.moved)
	if err := source.readHome(ctx); err != nil {
		return err
	}
	if !source.hasMovedTo(target) {
		c.Kept = ErrSuperseded.Error()
		return nil
	}
	switch err := source.remove(ctx, c.version); {
	case apierrors.IsConflict(err):
		c.Kept = "it has just been changed"
	case !apierrors.IsNotFound(err):
		return err
	}
	return nil
}

// keepUsed reads the whole cluster, because an object of any kind, in any namespace or in none, may name a Secret.
func (s *site) keepUsed(ctx context.Context, all []*Credential, opts Options) error {
	doomed := map[types.NamespacedName][]*Credential{}
	for _, c := range all {
		if c.Kept == "" {
			doomed[c.Secret] = append(doomed[c.Secret], c)
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	resources, err := s.listable(s.discovery.ServerPreferredResources)
	if err != nil {
		return s.errorf("listing its resources: %w", err)
	}
	client, err := dynamic.NewForConfig(s.quietConfig())
	if err != nil {
		return s.blame(err)
	}
	var mu sync.Mutex
	visit := func(obj *object) error {
		mu.Lock()
		defer mu.Unlock()
		secretsNamedIn(obj.Object, obj.GetNamespace(), false, func(secret types.NamespacedName) {
			for _, c := range doomed[secret] {
				c.Kept = fmt.Sprintf("%s refers to it", strings.TrimSuffix(obj.String()+" in "+obj.GetNamespace(), " in "))
			}
		})
		return nil
	}
	opts.Parallelism = 4 // Each holds a page.
	return each(ctx, opts, resources, func(ctx context.Context, kind inventory.Kind) error {
		if kind.GroupVersionKind == secretKind || kind.Kind == "CustomResourceDefinition" {
			return nil
		}
		if err := eachObject(ctx, client.Resource(kind.Resource()), labels.Everything(), visit); err != nil && !apierrors.IsNotFound(err) {
			return s.errorf("cannot tell whether any of the %s needs a Secret: %w", kind.Plural, err)
		}
		return nil
	})
}

var referring = regexp.MustCompile(`(?i)secret|credential|ref(erence)?s?$`)

// secretsNamedIn errs on the side of finding too much: every string in or below a field that sounds like a reference
// counts, as NAME or NAMESPACE/NAME.
func secretsNamedIn(value any, namespace string, suspect bool, found func(types.NamespacedName)) {
	switch value := value.(type) {
	case string:
		if other, name, qualified := strings.Cut(value, "/"); suspect && qualified {
			found(types.NamespacedName{Namespace: other, Name: name})
		} else if suspect {
			found(types.NamespacedName{Namespace: namespace, Name: value})
		}
	case []any:
		for _, item := range value {
			secretsNamedIn(item, namespace, suspect, found)
		}
	case map[string]any:
		if other, _ := value["namespace"].(string); other != "" {
			namespace = other
		}
		for field, item := range value {
			if field != "managedFields" {
				secretsNamedIn(item, namespace, suspect || value["kind"] == secretKind.Kind || referring.MatchString(field), found)
			}
		}
	}
}
