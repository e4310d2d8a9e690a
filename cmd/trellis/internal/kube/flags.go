// Package kube finds a cluster, a namespace and objects the way kubectl does.
package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/version"
)

// Flags choose a cluster, and a namespace in it.
type Flags struct {
	Kubeconfig, Context, Namespace string

	prefix string
}

// Bind adds --kubeconfig and --context to a command, each after the prefix. The role ends their help.
func (f *Flags) Bind(cmd *cobra.Command, prefix, role string) {
	f.prefix = prefix
	cmd.Flags().StringVar(&f.Kubeconfig, prefix+"kubeconfig", "", "kubeconfig `file`"+role+" (default $KUBECONFIG, or ~/.kube/config)")
	cmd.Flags().StringVar(&f.Context, prefix+"context", "", "`name` of the kubeconfig's context"+role+" (default the current one)")
	_ = cmd.RegisterFlagCompletionFunc(prefix+"context", f.completeContexts) // The flag exists.
}

// BindNamespace adds -n to a command.
func (f *Flags) BindNamespace(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.Namespace, "namespace", "n", "", "`name` of the namespace (default the context's)")
	_ = cmd.RegisterFlagCompletionFunc("namespace", f.CompleteNamespaces) // The flag exists.
}

func (f *Flags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = f.Kubeconfig, false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.Context})
}

// Cluster is what the flags have chosen.
type Cluster struct {
	// Name is the context's.
	Name      string
	Namespace string
	Config    *rest.Config
	// Flags end a suggested command, so that it means the same objects when it is pasted.
	Flags string
}

// Load reads the kubeconfig. It does not connect.
func (f *Flags) Load() (*Cluster, error) {
	loader := f.loader()
	config, err := loader.ClientConfig()
	raw, _ := loader.RawConfig() // It has just been read, or that is the error.
	contextName := cmp.Or(f.Context, raw.CurrentContext)
	switch {
	case clientcmd.IsEmptyConfig(err):
		err = whyEmpty(raw, contextName, loader.ConfigAccess().GetLoadingPrecedence())
	case err == nil:
		err = checkUser(raw, contextName, config)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check --%[2]skubeconfig or $KUBECONFIG, and --%[2]scontext", err, f.prefix)
	}
	namespace, _, _ := loader.Namespace()
	config.QPS, config.UserAgent = -1, "trellis/"+version.String()
	return &Cluster{Name: cmp.Or(contextName, config.Host), Namespace: cmp.Or(f.Namespace, namespace), Config: config, Flags: f.asTyped()}, nil
}

func (f *Flags) asTyped() (text string) {
	for _, flag := range [][2]string{{"-n", f.Namespace}, {"--context", f.Context}, {"--kubeconfig", f.Kubeconfig}} {
		if flag[1] != "" {
			text += " " + flag[0] + " " + tether.Quote(flag[1])
		}
	}
	return text
}

// Blame says in which cluster something went wrong.
func (c *Cluster) Blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in %s: %w", c.Name, err)
}

func (f *Flags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	raw, _ := f.loader().RawConfig() // A shell wants no error, just no names.
	return completions(slices.Sorted(maps.Keys(raw.Contexts)))
}
