// Package kube finds a cluster, a namespace and objects the way kubectl does.
package kube

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/version"
)

// Flags choose a cluster, and a namespace in it.
type Flags struct {
	Kubeconfig, Context, Namespace string

	prefix    string
	overrides clientcmd.ConfigOverrides
	// bound are the flags of the overrides.
	bound pflag.FlagSet
	// shared has what holds for both clusters of a command, unless the flags of one say otherwise.
	shared *Flags
	// contexts and allContexts are for a command that takes several.
	contexts    []string
	allContexts bool
}

// Bind adds kubectl's flags for a connection to a command.
func (f *Flags) Bind(cmd *cobra.Command) { f.bind(cmd, "", "") }

// bind puts the prefix before each flag, as in --to-context. The role, such as " for the target", goes into the help.
func (f *Flags) bind(cmd *cobra.Command, prefix, role string) {
	f.prefix = prefix
	cmd.Flags().StringVar(&f.Kubeconfig, prefix+"kubeconfig", "", "kubeconfig `file`"+role+" (default $KUBECONFIG, or ~/.kube/config)")
	cmd.Flags().StringVar(&f.Context, prefix+"context", "", "`name` of the kubeconfig's context"+role+" (default the current one)")
	_ = cmd.RegisterFlagCompletionFunc(prefix+"context", f.completeContexts) // The flag exists.

	names, none := clientcmd.RecommendedConfigOverrideFlags(prefix), clientcmd.FlagInfo{}
	names.CurrentContext, names.ContextOverrideFlags.Namespace = none, none
	// No API server takes a password, and the others belong in the kubeconfig.
	names.AuthOverrideFlags.Username, names.AuthOverrideFlags.Password = none, none
	names.ClusterOverrideFlags.ProxyURL, names.ClusterOverrideFlags.DisableCompression = none, none
	names.Timeout.Default, names.Timeout.Description = "", "How long one request may take, such as 10s. It does not end a watch"
	clientcmd.BindOverrideFlags(&f.overrides, &f.bound, names)
	cmd.Flags().AddFlagSet(&f.bound)
}

// BindWithTarget makes f the source of a command with two clusters. Without a prefix, a flag that finds a cluster
// means the source, and one that suits any cluster means both. A credential always needs its prefix.
func (f *Flags) BindWithTarget(cmd *cobra.Command, target *Flags) {
	f.bind(cmd, "from-", " for the source")
	target.bind(cmd, "to-", " for the target")
	both, flags := &Flags{}, cmd.Flags()
	f.shared, target.shared = both, both
	flags.StringVar(&f.Context, "context", "", "the same as --from-context")
	flags.StringVar(&f.overrides.ClusterInfo.Server, clientcmd.FlagAPIServer, "", "the same as --from-server")
	flags.StringVar(&both.Kubeconfig, "kubeconfig", "", "kubeconfig `file` for both clusters")
	flags.StringVar(&both.overrides.AuthInfo.Impersonate, clientcmd.FlagImpersonate, "", "`user` to impersonate in both clusters")
	flags.StringVar(&both.overrides.AuthInfo.ImpersonateUID, clientcmd.FlagImpersonateUID, "", "`UID` to impersonate in both clusters")
	flags.StringArrayVar(&both.overrides.AuthInfo.ImpersonateGroups, clientcmd.FlagImpersonateGroup, nil, "`group` to impersonate in both clusters (repeatable)")
	flags.StringVar(&both.overrides.Timeout, clientcmd.FlagTimeout, "", "how long one request to either cluster may take (default 1m)")
}

// Named reports whether the flags name a cluster, and do not leave it to the current context.
func (f *Flags) Named() bool {
	return cmp.Or(f.Kubeconfig, f.Context, f.overrides.Context.Cluster, f.overrides.ClusterInfo.Server) != ""
}

// BindNamespace adds -n to a command.
func (f *Flags) BindNamespace(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.Namespace, "namespace", "n", "", "`name` of the namespace (default the context's)")
	_ = cmd.RegisterFlagCompletionFunc("namespace", f.CompleteNamespaces) // The flag exists.
}

func (f *Flags) loader() (clientcmd.ClientConfig, *clientcmd.ConfigOverrides) {
	shared, overrides := cmp.Or(f.shared, f), f.overrides
	overrides.CurrentContext = f.Context
	user, both := &overrides.AuthInfo, shared.overrides.AuthInfo
	user.Impersonate, user.ImpersonateUID = cmp.Or(user.Impersonate, both.Impersonate), cmp.Or(user.ImpersonateUID, both.ImpersonateUID)
	if len(user.ImpersonateGroups) == 0 {
		user.ImpersonateGroups = both.ImpersonateGroups
	}
	overrides.Timeout = cmp.Or(overrides.Timeout, shared.overrides.Timeout, "0")
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = cmp.Or(f.Kubeconfig, shared.Kubeconfig), false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides), &overrides
}

// Cluster is what the flags have chosen.
type Cluster struct {
	// Name is the context's, unless a flag has pointed that at another cluster.
	Name      string
	Namespace string
	Config    *rest.Config
	// Flags end a suggested command, so that it means the same objects when it is pasted.
	Flags string
	// connection is Flags without the namespace.
	connection string
}

// Load reads the kubeconfig. It does not connect.
func (f *Flags) Load() (*Cluster, error) {
	loader, overrides := f.loader()
	timeout, err := clientcmd.ParseTimeout(overrides.Timeout)
	if err != nil || timeout < 0 {
		return nil, fmt.Errorf("the request timeout %q is not a length of time; write it as 10s or 2m", overrides.Timeout)
	}
	config, err := loader.ClientConfig()
	raw, _ := loader.RawConfig() // It has just been read, or that is the error.
	contextName := cmp.Or(f.Context, raw.CurrentContext)
	switch {
	case clientcmd.IsEmptyConfig(err):
		err = whyEmpty(raw, contextName, loader.ConfigAccess().GetLoadingPrecedence())
	case err == nil && overrides.Context.AuthInfo == "" && overrides.AuthInfo.Token == "" && overrides.AuthInfo.ClientCertificate == "":
		err = checkUser(raw, contextName, config)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check --%[2]skubeconfig or $KUBECONFIG, and --%[2]scontext", err, f.prefix)
	}
	namespace, _, _ := loader.Namespace()
	// In a pod without a kubeconfig client-go drops these two, and would act with the pod's own rights.
	if user := overrides.AuthInfo; user.Impersonate != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups}
	}
	config.Timeout, config.QPS, config.UserAgent = timeout, -1, "trellis/"+version.String()
	name := cmp.Or(withoutLogin(overrides.ClusterInfo.Server), overrides.Context.Cluster, contextName, config.Host)
	cluster := &Cluster{Name: name, Namespace: cmp.Or(f.Namespace, namespace), Config: config, connection: f.asTyped()}
	cluster.Flags = word("-n ", f.Namespace) + cluster.connection
	return cluster, nil
}

// asTyped leaves out what is secret, since a hint ends up in logs and tickets.
func (f *Flags) asTyped() string {
	words := []string{word("--context ", f.Context), word("--kubeconfig ", f.Kubeconfig)}
	f.bound.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		switch list, isList := flag.Value.(pflag.SliceValue); {
		case !flag.Changed, flag.Name == f.prefix+clientcmd.FlagBearerToken:
			return
		case isList:
			values = list.GetSlice()
		case flag.Name == f.prefix+clientcmd.FlagAPIServer:
			values[0] = withoutLogin(values[0])
		}
		for _, value := range values {
			words = append(words, word("--"+flag.Name+"=", value))
		}
	})
	return strings.Join(words, "")
}

func word(flag, value string) string {
	if value == "" {
		return ""
	}
	return " " + flag + tether.Quote(value)
}

var login = regexp.MustCompile(`^(\w+://)?[^/]*@`)

// withoutLogin drops the user and password from an address.
func withoutLogin(server string) string { return login.ReplaceAllString(server, "$1") }

// FlagsIn is Flags for a suggested command about that namespace, or with "" about none.
func (c *Cluster) FlagsIn(namespace string) string { return word("-n ", namespace) + c.connection }

// Where names the namespace, if there is one, and the cluster.
func (c *Cluster) Where() string {
	if c.Namespace == "" {
		return c.Name
	}
	return "the namespace " + c.Namespace + " of " + c.Name
}

// Blame says in which cluster something went wrong.
func (c *Cluster) Blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in %s: %w", c.Name, err)
}

func (f *Flags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	loader, _ := f.loader()
	raw, _ := loader.RawConfig() // A shell wants no error, just no names.
	return completions(slices.Sorted(maps.Keys(raw.Contexts)))
}
