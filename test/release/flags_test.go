package release_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// command is a binary, or one of its subcommands, with the flags that it was released with.
type command struct {
	Package string   `json:"package"`
	Words   []string `json:"words"`
	// Switches take no value.
	Switches []string `json:"switches"`
	// Options each come with a value that the release accepted.
	Options []string `json:"options"`
}

func releasedCommands() (entries []TableEntry) {
	var commands []command
	Expect(yaml.UnmarshalStrict(must(os.ReadFile("testdata/flags.yaml")), &commands)).To(Succeed())
	Expect(commands).NotTo(BeEmpty())
	for _, c := range commands {
		entries = append(entries, Entry(strings.Join(append([]string{c.Package}, c.Words...), " "), c))
	}
	return entries
}

func (c command) run(ctx context.Context, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, testenv.Build(ctx, c.Package), slices.Concat(c.Words, args)...).CombinedOutput()
	return string(output), err
}

// expectParsed ends the line with two unknown flags, so the command never runs. Its complaint is about the first of them
// only if it has taken all that came before, and has not swallowed that one as a value.
func (c command) expectParsed(ctx context.Context, flags ...string) {
	GinkgoHelper()
	output, _ := c.run(ctx, slices.Concat(flags, []string{"--end-of-flags", "--swallowed"})...)
	Expect(output).To(ContainSubstring("unknown flag: --end-of-flags"), "a released flag must go on working as it did; hide it if it is outdated: %s", flags)
}

var _ = Describe("Every released command", func() {
	DescribeTable("is there, with all its flags", func(ctx context.Context, c command) {
		help, err := c.run(ctx, "--help")
		Expect(err).NotTo(HaveOccurred(), help)
		Expect(c.run(ctx, "-h")).To(Equal(help))
		if len(c.Words) > 0 {
			parent := command{Package: c.Package, Words: c.Words[:len(c.Words)-1]}
			Expect(parent.run(ctx, "--help")).NotTo(Equal(help), "the command has gone, and its parent answers; put it back")
		}
		c.expectParsed(ctx, c.Options...)
		for _, name := range c.Switches {
			c.expectParsed(ctx, name)
		}
	}, releasedCommands())
})
