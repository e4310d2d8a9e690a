package release_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

var (
	// flagHelp matches one flag in pflag's help, with the lines that continue it.
	flagHelp   = regexp.MustCompile(`(?m)^ +((?:-\w, )?--([\w-]+)(?: \S+)?) {2,}(.+(?:\n {8,}.+)*)`)
	subcommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) {2,}([A-Z].+)$`)
	usageLine  = regexp.MustCompile(`Usage:\n +(.+)`)
	ownDefault = regexp.MustCompile(` \(default [^(]*\)$`)
	// literal matches the words that Markdown would otherwise alter.
	literal = regexp.MustCompile(`--[a-z][\w-]*|\$\w+|\[?\*\]?|<\S+>`)
	// kubectls are the flags for connecting, which the manual describes once.
	kubectls = regexp.MustCompile(`^(help|context|(from-|to-)?(kubeconfig|cluster|user|as|as-group|as-uid|server|certificate-authority|` +
		`tls-server-name|insecure-skip-tls-verify|token|client-certificate|client-key|request-timeout))$`)
)

// flagRow is what --help says of a flag.
type flagRow struct{ name, syntax, meaning string }

func (c command) help(ctx context.Context) string {
	GinkgoHelper()
	return must(c.run(ctx, "--help"))
}

func flagsIn(help string) (rows []flagRow) {
	for _, match := range flagHelp.FindAllStringSubmatch(help, -1) {
		rows = append(rows, flagRow{match[2], match[1], strings.Join(strings.Fields(match[3]), " ")})
	}
	return rows
}

func flagTable(rows []flagRow, omit func(flagRow) bool) string {
	var table strings.Builder
	for _, row := range rows {
		if !omit(row) {
			meaning := strings.ReplaceAll(literal.ReplaceAllString(row.meaning, "`$0`"), "|", `\|`)
			fmt.Fprintf(&table, "| `%s` | %s |\n", strings.ReplaceAll(row.syntax, "|", `\|`), meaning)
		}
	}
	if table.Len() == 0 {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + table.String()
}

// sharedFlags returns the flags that all binaries have, without a default where theirs differ.
func sharedFlags(binaries [][]flagRow) (shared []flagRow) {
	for _, row := range binaries[0] {
		lacks := func(rows []flagRow) bool { return !slices.Contains(rows, row) }
		if slices.ContainsFunc(binaries, lacks) {
			row.meaning = ownDefault.ReplaceAllString(row.meaning, "")
		}
		if !slices.ContainsFunc(binaries, func(rows []flagRow) bool { return !slices.ContainsFunc(rows, row.isNamedAs) }) {
			shared = append(shared, row)
		}
	}
	return shared
}

func (r flagRow) isNamedAs(other flagRow) bool { return r.name == other.name }

// commandReference has a section for each command below the parent, and passes over those that only group others.
func commandReference(ctx context.Context, parent command) string {
	var text strings.Builder
	for _, match := range subcommand.FindAllStringSubmatch(parent.help(ctx), -1) {
		if match[1] == "help" || match[1] == "completion" {
			continue
		}
		c := command{Package: parent.Package, Words: append(slices.Clone(parent.Words), match[1])}
		help := c.help(ctx)
		if strings.Contains(help, "Available Commands:") {
			text.WriteString(commandReference(ctx, c))
			continue
		}
		fmt.Fprintf(&text, "\n## %s\n\n`%s`\n\n%s.\n", strings.Join(c.Words, " "), strings.Replace(usageLine.FindStringSubmatch(help)[1], " [flags]", "", 1), match[2])
		text.WriteString(flagTable(flagsIn(help), func(row flagRow) bool { return kubectls.MatchString(row.name) }))
	}
	return text.String()
}

// expectGenerated compares the text between a page's two comments of that name, or with -update replaces it.
func expectGenerated(page, name, wanted string) {
	GinkgoHelper()
	path, begin, end := testenv.Root("docs/"+page), "<!-- generated from --help: "+name+" -->\n", "\n<!-- end -->"
	before, rest, _ := strings.Cut(string(must(os.ReadFile(path))), begin)
	found, after, marked := strings.Cut(rest, end)
	Expect(marked).To(BeTrue(), "%s lacks the comments around %q", page, name)
	Expect(wanted).To(ContainSubstring("| `--"), "the help has changed its form, and no flag was found for %q", name)
	if *update {
		Expect(os.WriteFile(path, []byte(before+begin+wanted+end+after), 0o600)).To(Succeed())
		return
	}
	Expect(strings.Split(found, "\n")).To(BeComparableTo(strings.Split(wanted, "\n")),
		"%s is stale; run: go test ./test/release -ginkgo.focus=manual -update", page)
}

var _ = Describe("The manual", func() {
	It("has the commands of trellis, and their flags", func(ctx context.Context) {
		expectGenerated("reference/cli.md", "trellis", commandReference(ctx, command{Package: "cmd/trellis"}))
	})

	It("has the flags of the extensions", func(ctx context.Context) {
		names := []string{"dns", "cni", "plant", "seedsync", "secretsync"}
		var binaries [][]flagRow
		for _, name := range names {
			binaries = append(binaries, flagsIn(command{Package: "extensions/" + name + "/cmd/trellis-" + name}.help(ctx)))
		}
		withWebhooks := flagsIn(command{Package: "example/addon"}.help(ctx))
		shared := sharedFlags(append(binaries, withWebhooks))

		expectGenerated("reference/extensions.md", "every extension", flagTable(shared, func(flagRow) bool { return false }))
		expectGenerated("reference/extensions.md", "webhooks", flagTable(withWebhooks, func(row flagRow) bool { return !strings.Contains(row.name, "webhook") }))
		for i, name := range names {
			expectGenerated("reference/extensions.md", "trellis-"+name, flagTable(binaries[i], func(row flagRow) bool {
				// The page says once what these are for any extension.
				return slices.Contains(shared, row) || row.name == "leader-election-id" || strings.HasPrefix(row.meaning, "overrides --max-concurrent-reconciles")
			}))
		}
	})
})
