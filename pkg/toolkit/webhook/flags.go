package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

const (
	modeService    = "service"
	modeURL        = "url"
	modeURLService = "url-service"

	flagPrefix   = "webhook-config-"
	flagDisable  = "disable-webhooks"
	envNamespace = "WEBHOOK_CONFIG_NAMESPACE"
)

// settings are the values of the flags, and what follows from them.
type settings struct {
	mode, url, host           string
	namespace, ownerNamespace string
	serverPort, servicePort   port
	disabled                  []string
	drain                     time.Duration

	// name is the extension's, and service that of its Service and its configurations.
	name, service string
	// runtime is set for the copy that serves Gardener's runtime cluster, which may be a seed too and have another copy.
	runtime    bool
	selfHosted bool
}

func (s *settings) register(all *pflag.FlagSet) (err error) {
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.StringVar(&s.mode, flagPrefix+"mode", "", "how API servers reach the webhooks: service, url or url-service (default service)")
	f.StringVar(&s.url, flagPrefix+"url", "", "HOST[:PORT] of the webhooks, for the mode url")
	f.StringVar(&s.namespace, flagPrefix+"namespace", "", "namespace of the webhooks' Service and certificates (default $"+envNamespace+")")
	f.StringVar(&s.ownerNamespace, flagPrefix+"owner-namespace", "", "namespace with which the registration is deleted (default --"+flagPrefix+"namespace)")
	f.StringVar(&s.host, flagPrefix+"server-host", "", "address that the webhooks listen on (default all)")
	f.Var(&s.serverPort, flagPrefix+"server-port", "port that the webhooks listen on (default 9443)")
	f.Var(&s.servicePort, flagPrefix+"service-port", "port of their Service (default --"+flagPrefix+"server-port)")
	f.String(flagPrefix+"cert-dir", "", "has no effect, since certificates are kept in memory")
	f.StringSliceVar(&s.disabled, flagDisable, nil, "webhooks not to serve, or * for all")
	f.DurationVar(&s.drain, "webhook-drain-period", 3*time.Second, "how long the webhooks go on answering after a request to stop")
	f.VisitAll(func(flag *pflag.Flag) {
		if all.Lookup(flag.Name) != nil {
			err = fmt.Errorf("the flag --%s is defined twice; give all webhooks to one call of webhook.Serve, and serve none in another way", flag.Name)
		}
	})
	all.AddFlagSet(f)
	return err
}

// port is a flag for a port number. It accepts an empty value, which a chart passes when its own value is not set.
type port int32

func (p *port) String() string { return strconv.Itoa(int(*p)) }
func (p *port) Type() string   { return "port" }

func (p *port) Set(text string) error {
	number, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(text), "0"), 10, 16)
	if *p = port(number); err != nil {
		return errors.New("use a number up to 65535")
	}
	return nil
}

// complete fills in the defaults.
func (s *settings) complete(name string) {
	s.mode, s.url, s.host = strings.ToLower(strings.TrimSpace(s.mode)), strings.ToLower(strings.TrimSpace(s.url)), strings.Trim(s.host, " []")
	s.namespace = strings.TrimSpace(cmp.Or(s.namespace, os.Getenv(envNamespace)))
	s.ownerNamespace = cmp.Or(strings.TrimSpace(s.ownerNamespace), s.namespace)
	s.serverPort = cmp.Or(s.serverPort, port(ctrlwebhook.DefaultPort))
	s.servicePort = cmp.Or(s.servicePort, s.serverPort)
	if s.runtime = strings.HasPrefix(os.Getenv(envNamespace), "runtime-extension-"); s.runtime {
		name += "-runtime"
	}
	if s.name, s.service = name, name; !strings.HasPrefix(name, "gardener-") {
		s.service = "gardener-extension-" + name
	}
	if s.namespace != "" || s.url != "" {
		s.mode = cmp.Or(s.mode, modeService)
	}
}

// addressed reports whether any flag says where the webhooks can be reached.
func (s *settings) addressed() bool { return s.mode != "" }

func (s *settings) check() error {
	if err := cmp.Or(checkNamespace("namespace", s.namespace), checkNamespace("owner-namespace", s.ownerNamespace)); err != nil {
		return err
	}
	switch {
	case s.drain < 0:
		return errors.New("--webhook-drain-period must not be negative")
	case s.mode == modeURL && s.urlHost() == "":
		return fmt.Errorf("--%surl is not HOST or HOST:PORT, which the mode url needs; leave out the scheme, the login and the path", flagPrefix)
	case (s.mode == modeService || s.mode == modeURLService) && s.namespace == "":
		return fmt.Errorf("the mode %s needs the namespace of the Service %s; set --%snamespace, or --%[3]smode=url", s.mode, s.service, flagPrefix)
	case !slices.Contains([]string{"", modeService, modeURL, modeURLService}, s.mode):
		return fmt.Errorf("--%smode does not know %q; choose from: service, url, url-service", flagPrefix, s.mode)
	}
	return nil
}

func checkNamespace(flag, value string) error {
	if value != "" && len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("--%s%s=%q is not a valid name; use lower-case letters, digits and dashes", flagPrefix, flag, value)
	}
	return nil
}

// enabled returns the webhooks that --disable-webhooks leaves, in the order in which they are called.
func (s *settings) enabled(all []Webhook) ([]Webhook, error) {
	names, paths := []string{"*"}, map[string]bool{}
	for _, w := range all {
		if err := w.check(); err != nil {
			return nil, fmt.Errorf("webhook %q: %w", w.Name, err)
		}
		if slices.Contains(names, w.Name) || paths[w.path()] {
			return nil, fmt.Errorf("webhook %q: another has the same Name or Path; give each its own", w.Name)
		}
		names, paths[w.path()] = append(names, w.Name), true
	}
	left := slices.SortedFunc(slices.Values(all), func(a, b Webhook) int { return cmp.Compare(a.Name, b.Name) })
	for _, name := range s.disabled {
		if name = strings.ToLower(strings.TrimSpace(name)); name != "" && !slices.Contains(names, name) {
			return nil, fmt.Errorf("--%s does not know %q; choose from: %s", flagDisable, name, strings.Join(names, ", "))
		}
		left = slices.DeleteFunc(left, func(w Webhook) bool { return name == "*" || name == w.Name })
	}
	return left, nil
}

// urlHost returns the host of the flag url, or nothing if that is malformed.
func (s *settings) urlHost() string {
	host, number, err := net.SplitHostPort(s.url)
	if err != nil {
		host, number, err = net.SplitHostPort(s.url + ":443")
	}
	if _, portErr := strconv.ParseUint(number, 10, 16); err != nil || portErr != nil || net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(host)) > 0 {
		return ""
	}
	return host
}

// hosts are the names that the server's certificate must have.
func (s *settings) hosts() []string {
	if s.mode == modeURL {
		return []string{s.urlHost()}
	}
	return []string{s.service, s.service + "." + s.namespace, s.service + "." + s.namespace + ".svc"}
}

// address says how the API server of a target reaches a path. That of a shoot does not know the seed's Services.
func (s *settings) address(target Target, path string) admissionregistrationv1.WebhookClientConfig {
	switch {
	case s.mode == modeURL:
		return admissionregistrationv1.WebhookClientConfig{URL: new("https://" + s.url + path)}
	case s.mode == modeURLService || target == Shoot:
		return admissionregistrationv1.WebhookClientConfig{URL: new("https://" + net.JoinHostPort(s.service+"."+s.namespace, s.servicePort.String()) + path)}
	}
	return admissionregistrationv1.WebhookClientConfig{
		Service: &admissionregistrationv1.ServiceReference{Namespace: s.namespace, Name: s.service, Path: &path, Port: new(int32(s.servicePort))},
	}
}
