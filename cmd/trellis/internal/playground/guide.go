package playground

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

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
	row("DNS", p.DNS.Addr()+" (zone "+zone+", Secret default/"+secretName+" on both seeds)")
	row("extensions", strings.Join(names, ", ")+" (a process for each seed)")
	return text.String()
}

// Suggestions returns commands to paste into a shell.
func (p *Playground) Suggestions() string {
	kubectl := "kubectl"
	if _, err := exec.LookPath(kubectl); err != nil {
		kubectl = tether.Quote(p.A.Kubectl())
	}
	record := NewRecord(sampleAddress)
	host, port, _ := net.SplitHostPort(p.DNS.Addr()) // a listener's address
	return strings.Join([]string{
		"Try, in another terminal:",
		"export KUBECONFIG=" + tether.Quote(p.tether.Path(kubeconfigFile)),
		kubectl + " --context seed-a apply -f " + tether.Quote(p.tether.Path(sampleFile)),
		kubectl + " --context seed-a wait --for=condition=Ready dnsrecord/" + record.Name,
		kubectl + " --context seed-a get dnsrecords",
		fmt.Sprintf("dig @%s -p %s +short %s", host, port, record.Spec.Name),
		"tail " + tether.Quote(p.tether.Path("")) + "/*.log",
	}, "\n  ") + "\n" + p.fleetSuggestions(kubectl)
}
