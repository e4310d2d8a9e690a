package clientmap

import (
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	flagInsecure = "allow-insecure-kubeconfigs"
	flagProxy    = "allow-kubeconfig-proxies"

	defaultTimeout = 10 * time.Second
)

// Options configure a [Map]. The zero value works.
type Options struct {
	// Scheme holds the kinds that clients read and write. Default: Kubernetes' own.
	Scheme *runtime.Scheme
	// RESTMapper, if set, maps kinds without asking a cluster, which saves a round trip and the memory of its answer.
	// Other kinds are still discovered.
	RESTMapper meta.RESTMapper
	// Timeout is the deadline of one request, or of the start of a watch. Default: 10 seconds.
	Timeout time.Duration
	// QPS limits the requests per second to one cluster. Default: no limit.
	QPS float32
	// Burst is how many requests may exceed QPS at once. Default: 10.
	Burst int
	// AllowInsecure accepts insecure-skip-tls-verify and http:// servers.
	AllowInsecure bool
	// AllowProxy accepts proxy-url.
	AllowProxy bool
	// LimitValues bounds what a reply can come to once it is decoded. Set it if a tenant may name any server, since a
	// few megabytes of made-up objects can take gigabytes. Clients then ask for JSON, and refuse a reply with more than
	// a million values or 50,000 entries in one list, so list large collections in pages.
	LimitValues bool
}

// AddFlags lets the operator set the options. Call [New] after the flags have been parsed.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.Timeout, "remote-timeout", o.withDefaults().Timeout, "deadline of one request to another cluster")
	flags.BoolVar(&o.AllowInsecure, flagInsecure, o.AllowInsecure, "accept insecure-skip-tls-verify and http:// servers in kubeconfig Secrets")
	flags.BoolVar(&o.AllowProxy, flagProxy, o.AllowProxy, "accept proxy-url in kubeconfig Secrets")
}

func (o Options) withDefaults() Options {
	if o.Timeout <= 0 {
		o.Timeout = defaultTimeout
	}
	return o
}
