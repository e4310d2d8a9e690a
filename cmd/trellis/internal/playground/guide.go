package playground

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/lab/tether"
)

const (
	kubeconfigFile = "kubeconfig"
	sampleFile     = "dnsrecord.yaml"
	sampleAddress  = "192.0.2.1"
)

// writeKubeconfig writes one file with a context for each seed.
func (p *Playground) writeKubeconfig() error {
	rules := clientcmd.ClientConfigLoadingRules{Precedence: []string{p.A.Kubeconfig(), p.B.Kubeconfig()}}
	merged, err := rules.Load()
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(*merged, p.tether.Path(kubeconfigFile))
}

func (p *Playground) writeManifest(file string, objects ...client.Object) error {
	var manifest []byte
	for _, obj := range objects {
		document, err := yaml.Marshal(obj)
		if err != nil {
			return err
		}
		manifest = append(append(manifest, "---\n"...), document...)
	}
	return os.WriteFile(p.tether.Path(file), manifest, 0o600)
}

// Summary says what is running, and where.
func (p *Playground) Summary() string {
	var names []string
	for _, extension := range p.opts.Extensions {
		names = append(names, extension.Name)
	}
	var text strings.Builder
	row := func(label, value string) { fmt.Fprintf(&text, "  %-11s %s\n", label, value) }
	for _, seed := range p.seeds() {
		row(seed.Name, seed.Config().Host+" (kubeconfig "+seed.Kubeconfig()+")")
	}
	if p.DNS != nil {
		row("DNS", p.DNS.Addr()+" (zone "+zone+", Secret default/"+secretName+" on both seeds)")
	}
	row("extensions", strings.Join(names, ", ")+" (a process for each seed)")
	return text.String()
}

// Suggestions returns commands to paste into a shell, for Trellis's own extensions.
func (p *Playground) Suggestions() string {
	kubectl, record := p.kubectl()+" --context "+p.A.Name, NewRecord(sampleAddress)
	host, port, _ := net.SplitHostPort(p.DNS.Addr()) // a listener's address
	return p.suggest(
		kubectl+" apply -f "+tether.Quote(p.tether.Path(sampleFile)),
		kubectl+" wait --for=condition=Ready dnsrecord/"+record.Name,
		kubectl+" get dnsrecords",
		fmt.Sprintf("dig @%s -p %s +short %s", host, port, record.Spec.Name),
		p.tailLogs(),
	) + p.fleetSuggestions(p.kubectl())
}

func (p *Playground) suggest(commands ...string) string {
	opening := []string{"Try, in another terminal:", "export KUBECONFIG=" + tether.Quote(p.tether.Path(kubeconfigFile))}
	return strings.Join(append(opening, commands...), "\n  ") + "\n"
}

func (p *Playground) kubectl() string {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return tether.Quote(p.A.Kubectl())
	}
	return "kubectl"
}

func (p *Playground) tailLogs() string { return "tail " + tether.Quote(p.tether.Path("")) + "/*.log" }

// Examples are a user's manifests, and the absolute paths that they were read from.
type Examples struct {
	Paths   []string
	Objects []*unstructured.Unstructured
}

// SuggestionsFor returns commands for a user's examples. They delete only the extension objects, which may need the rest to go.
func (p *Playground) SuggestionsFor(ctx context.Context, e Examples) (string, error) {
	if len(e.Paths) == 0 && p.opts.Alone {
		return p.suggest(p.tailLogs()), nil
	} else if len(e.Paths) == 0 {
		return p.Suggestions(), nil
	}
	kinds, err := inventory.Kinds(ctx, p.A.Config())
	if err != nil {
		return "", err
	}
	kubectl := p.kubectl() + " --context " + p.A.Name
	words := []string{kubectl, "apply"}
	for _, path := range e.Paths {
		words = append(words, "-f", tether.Quote(path))
	}
	apply := strings.Join(words, " ")
	var waits, gets, deletes []string
	for _, obj := range e.Objects {
		kind := obj.GroupVersionKind().GroupKind()
		if !slices.ContainsFunc(kinds, func(k inventory.Kind) bool { return k.GroupKind() == kind }) {
			continue
		}
		name := tether.Quote(strings.ToLower(kind.String()) + "/" + obj.GetName())
		if namespace := obj.GetNamespace(); namespace != "" {
			name += " -n " + tether.Quote(namespace)
		}
		waits = append(waits, kubectl+" wait --for=condition=Ready "+name)
		gets, deletes = append(gets, kubectl+" get -o yaml "+name), append(deletes, kubectl+" delete "+name)
	}
	return p.suggest(slices.Concat([]string{apply}, waits, gets, []string{p.tailLogs()}, deletes)...), nil
}
