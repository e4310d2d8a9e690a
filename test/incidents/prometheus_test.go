package incidents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/miekg/dns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// rulesOf returns a chart's PrometheusRule as a file for Prometheus.
func rulesOf(chart string, values ...string) string {
	GinkgoHelper()
	helm := testenv.RequireProgram("helm", "micromamba install -c conda-forge kubernetes-helm")
	cmd := exec.Command(helm, "template", "trellis-"+chart, testenv.Root("charts/trellis-"+chart), "--namespace=system",
		"--set="+strings.Join(append(values, "monitoring.enabled=true"), ","))
	cmd.Stderr = GinkgoWriter
	for document := range strings.SplitSeq(string(must(cmd.Output())), "\n---") {
		var obj struct {
			Kind string
			Spec json.RawMessage
		}
		if Expect(yaml.Unmarshal([]byte(document), &obj)).To(Succeed()); obj.Kind == "PrometheusRule" {
			return string(must(yaml.JSONToYAML(obj.Spec)))
		}
	}
	Fail("the chart has no PrometheusRule")
	return ""
}

func write(dir, name, text string) string {
	GinkgoHelper()
	Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	return filepath.Join(dir, name)
}

// prometheus is the address of a real one.
type prometheus string

// startPrometheus scrapes extensions by their jobs, with the chart's alerts tuned to fire at once.
func startPrometheus(jobs map[string]extension) prometheus {
	GinkgoHelper()
	program, dir, address := testenv.RequireProgram("prometheus", "apt-get install prometheus"), GinkgoT().TempDir(), testenv.FreeAddress()
	tuned := []string{"monitoring.interval=1s"}
	for alert := range strings.FieldsSeq("NoLeader BackendDown ObjectsUnhealthy TerminalErrors ObjectsFailing OperationStuck CallHung CallIgnoresDeadline DeletionStuck") {
		tuned = append(tuned, "monitoring.alerts.Trellis"+alert+".for=0s")
	}
	for alert := range strings.FieldsSeq("OperationStuck CallHung DeletionStuck") {
		tuned = append(tuned, "monitoring.alerts.Trellis"+alert+".threshold=5")
	}
	for alert := range strings.FieldsSeq("APIRequestsFailing OperationsFailing OperationsSlow") {
		tuned = append(tuned, "monitoring.alerts.Trellis"+alert+".enabled=false")
	}
	config := []byte("global: {scrape_interval: 1s}\nrule_files: ['*.rules']\nscrape_configs:\n")
	for job, e := range jobs {
		write(dir, job+".rules", rulesOf("dns", append(tuned, "fullnameOverride="+job)...))
		config = fmt.Appendf(config, "- {job_name: %s, static_configs: [{targets: [%q], labels: {namespace: system}}]}\n", job, e.metrics)
	}
	testenv.Start(program, "--config.file="+write(dir, "config.yaml", string(config)), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address)
	return prometheus(address)
}

// query returns the values of those labels for each series.
func (p prometheus) query(expression string, labels ...string) (series []string, _ error) {
	page, err := testenv.Fetch(string(p), "/api/v1/query?query="+url.QueryEscape(expression))()
	var reply struct {
		Status string
		Data   struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err != nil || json.Unmarshal([]byte(page), &reply) != nil || reply.Status != "success" {
		return nil, fmt.Errorf("no result in %q: %w", page, err)
	}
	for _, result := range reply.Data.Result {
		var values []string
		for _, label := range labels {
			values = append(values, strings.Fields(result.Metric[label])...)
		}
		series = append(series, strings.Join(values, " "))
	}
	return series, nil
}

// dashboardQueries has those of the panels and of the variables, as Grafana would send them for "All".
func dashboardQueries() (queries []string) {
	GinkgoHelper()
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	Expect(json.Unmarshal(must(os.ReadFile(testenv.Root("charts/trellis-common/dashboard.json"))), &dashboard)).To(Succeed())
	for _, panel := range dashboard.Panels {
		Expect(panel.Targets).NotTo(BeEmpty())
		for _, target := range panel.Targets {
			queries = append(queries, strings.NewReplacer("$job", ".+", "$namespace", "system").Replace(target.Expr))
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`label_values\((\w+), (\w+)\)`).ReplaceAllString(variable.Query, `$1{$2!=""}`))
		}
	}
	Expect(len(queries)).To(BeNumerically(">", 10))
	return queries
}

// tamper removes a name's addresses behind the extension's back.
func tamper(ctx context.Context, zone testenv.OwnerZone, name string) {
	GinkgoHelper()
	update, key := new(dns.Msg).SetUpdate("example.test."), string(zone.SecretData()["tsigKeyName"])
	update.RemoveRRset([]dns.RR{&dns.A{Hdr: dns.RR_Header{Name: name, Rrtype: dns.TypeA}}})
	sender := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{key: string(zone.SecretData()["tsigSecret"])}}
	reply, _, err := sender.ExchangeContext(ctx, update.SetTsig(key, dns.HmacSHA256, 300, time.Now().Unix()), zone.Addr())
	Expect(reply, err).To(HaveField("Rcode", dns.RcodeSuccess))
}

var _ = Describe("The alerts", func() {
	It("pass promtool's tests, as they are and tuned", func() {
		promtool, dir := testenv.RequireProgram("promtool", "apt-get install prometheus"), GinkgoT().TempDir()
		write(dir, "dns.yaml", rulesOf("dns"))
		write(dir, "secretsync.yaml", rulesOf("secretsync"))
		const alerts = "monitoring.alerts.Trellis"
		write(dir, "tuned.yaml", rulesOf("dns", "fullnameOverride=tuned", "monitoring.runbookURL=https://wiki.example.test/trellis", alerts+"NoLeader.enabled=false",
			alerts+"CallHung.threshold=2.5", alerts+"CallHung.for=0s", alerts+"CallHung.severity=page", alerts+"CallHung.labels.team=dns"))
		tests := write(dir, "tests.yaml", string(must(os.ReadFile("testdata/alerts.yaml"))))
		Eventually(testenv.Start(promtool, "test", "rules", tests)).Should(gexec.Exit(0))
	})

	It("each link to a section of the troubleshooting page", func() {
		page := strings.ToLower(string(must(os.ReadFile(testenv.Root("docs/guides/troubleshooting.md")))))
		rules := rulesOf("dns") + rulesOf("secretsync") + rulesOf("backup", "allNamespaces=true,volumeClaim=backups,unencrypted=true")
		links := regexp.MustCompile(`runbook_url: \S+/docs/guides/troubleshooting.md#(\w+)`).FindAllStringSubmatch(rules, -1)
		Expect(links).To(HaveLen(strings.Count(rules, "alert: ")))
		for _, link := range links {
			Expect(page).To(ContainSubstring("\n### " + link[1] + "\n"))
		}
	})
})
