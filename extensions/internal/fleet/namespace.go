package fleet

import (
	"errors"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/app"
)

// Namespace is the value of --namespace.
type Namespace string

// Confine adds Seeds and the flag --namespace to an App, whose cache then holds nothing of other namespaces.
func Confine(a *app.App) *Namespace {
	utilruntime.Must(v1alpha1.AddToScheme(a.Scheme()))
	namespace := new(Namespace(v1alpha1.DefaultNamespace))
	a.Flags().Var(namespace, "namespace", "the one namespace to serve")
	a.Configure(func(opts *manager.Options) {
		opts.Cache.DefaultNamespaces = map[string]cache.Config{namespace.String(): {}}
	})
	return namespace
}

func (n *Namespace) String() string { return string(*n) }

// Type is for --help.
func (n *Namespace) Type() string { return "string" }

// Set refuses the empty name too, which would mean every namespace.
func (n *Namespace) Set(value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return errors.New("name one namespace, in lower-case letters, digits and dashes")
	}
	*n = Namespace(value)
	return nil
}
