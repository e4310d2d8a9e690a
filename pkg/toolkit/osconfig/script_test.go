package osconfig_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
)

type (
	file    = extensionsv1alpha1.File
	content = extensionsv1alpha1.FileContent
	units   = []extensionsv1alpha1.Unit
	dropIns = []extensionsv1alpha1.DropIn
)

// awkward would make a file called "ran" in the scratch root, if a shell took it for more than text.
var awkward = []string{
	"plain", "a b", `a\x2d`, `a\\b`, `"; touch ran; "`, "'; touch ran; '", "$(touch ran)", "`touch ran`", "$HOME", `a\`, `\\$a`, "a\\\nb", "a\ntouch ran\n", "*", "-n", "!!", "ä\xff\r",
	"EOF", "a\nEOF\ntouch ran", "EO\\\nF\ntouch ran", "\nEOF\n$(touch ran)\n", "%s%!", "<<BOOTSTRAP_TOKEN>>",
}

var _ = DescribeTableSubtree("A script, run by", func(shell string) {
	var root string
	BeforeEach(func() {
		root = GinkgoT().TempDir()
		Expect(os.MkdirAll(filepath.Join(root, "etc/systemd/system"), 0o755)).To(Succeed())
	})
	// run moves the script's fixed folders into the scratch root, and returns the files that are there afterwards.
	run := func(script string) map[string]string {
		GinkgoHelper()
		command := exec.Command(shell, "-e")
		command.Dir = root
		command.Stdin = strings.NewReader(strings.NewReplacer("/etc/systemd/", "etc/systemd/", "/var/lib/osc", "var/lib/osc").Replace(script))
		output, err := command.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
		found := map[string]string{}
		Expect(filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				found[must(filepath.Rel(root, name))] = string(must(os.ReadFile(name)))
			}
			return err
		})).To(Succeed())
		return found
	}

	It("writes files whatever their names and contents", func(ctx context.Context) {
		var files []file
		wanted := map[string]string{}
		for _, text := range awkward {
			encoded, legible := text+"/"+text, text+"/legible"
			files = append(files,
				file{Path: encoded, Permissions: new(int32(0o640)), Content: content{Inline: must(osconfig.Encode([]byte(text+"\x00\x01"), "b64"))}},
				file{Path: root + "/" + legible, Content: content{Inline: &inline{Data: text}, TransmitUnencoded: new(true)}})
			wanted[encoded], wanted[legible] = text+"\x00\x01", text+"\n"
		}
		script := must(osconfig.FilesScript(ctx, "", files))
		Expect(script).To(ContainSubstring("\n<<BOOTSTRAP_TOKEN>>\n"))
		Expect(run(script)).To(Equal(wanted))
		for _, text := range awkward {
			Expect(must(os.Stat(filepath.Join(root, text, text))).Mode()).To(BeEquivalentTo(0o640))
		}
	})

	It("writes units and drop-ins whatever their names and contents", func() {
		all := units{{Name: "theirs.service", DropIns: dropIns{{Name: "empty.conf"}}}}
		wanted := map[string]string{"etc/systemd/system/theirs.service.d/empty.conf": ""}
		for _, text := range awkward {
			all = append(all, units{{Name: text, Content: &text, DropIns: dropIns{{Name: text, Content: text}}}}...)
			wanted["etc/systemd/system/"+text], wanted["etc/systemd/system/"+text+".d/"+text] = text, text
		}
		Expect(run(must(osconfig.UnitsScript(all)))).To(Equal(wanted))
	})

	It("runs until it has once reached its end", func() {
		script := osconfig.Once("#!/bin/bash\n# note\necho ran >> log\n[ -f go ] || exit 0")
		Expect(script).To(HavePrefix("#!/bin/bash\n# note\nif "))
		Expect(run(script)).To(Equal(map[string]string{"log": "ran\n"}))
		run("touch go")
		for range 2 {
			Expect(run(script)).To(Equal(map[string]string{"log": "ran\nran\n", "go": "", "var/lib/osc/provision-osc-applied": ""}))
		}
	})

	It("takes content from a Secret", func(ctx context.Context) {
		Expect(run(must(osconfig.FilesScript(withSecret(ctx), "ns", []file{{Path: "a", Content: fromSecret("s", "key")}})))).To(Equal(map[string]string{"a": "secret"}))
	})
}, Entry("bash", "bash"), Entry("sh", "sh"))

func withSecret(ctx context.Context) context.Context {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "s"}, Data: map[string][]byte{"key": []byte("secret")}}
	return actuator.WithScope(ctx, actuator.Scope{Client: fake.NewClientBuilder().WithObjects(secret).Build()})
}

func fromSecret(name, key string) content {
	return content{SecretRef: &extensionsv1alpha1.FileContentSecretRef{Name: name, DataKey: key}}
}

var _ = DescribeTable("A file is refused by its path", func(ctx context.Context, f file, wanted string) {
	Expect(osconfig.FilesScript(withSecret(ctx), "ns", []file{f})).Error().To(And(says(fmt.Sprintf("file %q: ", f.Path)), says(wanted)))
},
	Entry("no path", file{Content: content{Inline: &inline{}}}, "must name a file"),
	Entry("a folder", file{Path: "/etc/", Content: content{Inline: &inline{}}}, "must name a file"),
	Entry("a zero in the path", file{Path: "/a\x00/b", Content: content{Inline: &inline{}}}, "must name a file"),
	Entry("a bad mode", file{Path: "/a", Permissions: new(int32(100644)), Content: content{Inline: &inline{}}}, "write 0644 as 420"),
	Entry("bad base64", file{Path: "/a", Content: content{Inline: &inline{Encoding: "b64", Data: "?"}}}, "illegal base64"),
	Entry("a zero in legible content", file{Path: "/a", Content: content{Inline: &inline{Data: "\x00"}, TransmitUnencoded: new(true)}}, "turn transmitUnencoded off"),
	Entry("an image", file{Path: "/a", Content: content{ImageRef: &extensionsv1alpha1.FileContentImageRef{}}}, "set content.inline or content.secretRef"),
	Entry("a missing Secret", file{Path: "/a", Content: fromSecret("missing", "key")}, "missing"),
	Entry("a missing key", file{Path: "/a", Content: fromSecret("s", "other")}, `no key "other"`),
)

var _ = DescribeTable("A unit or drop-in may not leave its folder", func(name string) {
	Expect(osconfig.UnitsScript(units{{Name: name}})).Error().To(says("without a folder"))
	Expect(osconfig.UnitsScript(units{{Name: "a.service", DropIns: dropIns{{Name: name}}}})).Error().To(says("drop-in"))
}, Entry(nil, ""), Entry(nil, ".."), Entry(nil, "../../passwd"))
