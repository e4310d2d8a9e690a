package edit_test

import (
	"context"
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

func TestEdit(t *testing.T) { specs.Run(t, "Edit") }

var _ = DescribeTable("An edit of flags, made once or twice,", func(before string, change func(*[]string), after string) {
	args := strings.Fields(before)
	for range 2 {
		change(&args)
		Expect(strings.Join(args, " ")).To(Equal(after))
	}
},
	Entry("replaces each of the name in place", "--v=1 --vv=1 --v=2", func(a *[]string) { edit.Set(a, "--v=a=b") }, "--v=a=b --vv=1 --v=a=b"),
	Entry("appends new ones in order", "", func(a *[]string) { edit.Set(a, "--b=1", "--a") }, "--b=1 --a"),
	Entry("does not part a flag from the value after it", "--v 4", func(a *[]string) { edit.Set(a, "--v=2") }, "--v 4 --v=2"),
	Entry("adds only what is missing", "--v=1 --x", func(a *[]string) { edit.Add(a, "--v=2", "--x=false", "--w=2") }, "--v=1 --x --w=2"),
	Entry("removes by the whole name", "--v=1 --vv=1 --v", func(a *[]string) { edit.Remove(a, "--v") }, "--vv=1"),
	Entry("removes only those with a value, given an equals sign", "--v=1 --v", func(a *[]string) { edit.Remove(a, "--v=") }, "--v"),
	Entry("extends a list", "--g=ab,c --x", func(a *[]string) { edit.Include(a, "--g", "a", "c") }, "--g=ab,c,a --x"),
	Entry("starts a list", "--gg=a", func(a *[]string) { edit.Include(a, "--g=", "A=true", "b") }, "--gg=a --g=A=true,b"),
	Entry("extends a list by a list", "--g=a", func(a *[]string) { edit.Include(a, "--g", "b,a,c") }, "--g=a,b,c"),
	Entry("shortens a list", "--g=a,ab,a --g=a", func(a *[]string) { edit.Exclude(a, "--g", "a") }, "--g=ab --g="),
	Entry("starts no list to shorten it", "--x", func(a *[]string) { edit.Exclude(a, "--g", "a") }, "--x"),
)

var _ = Describe("A list of objects", func() {
	var mounts []corev1.VolumeMount
	mount := func(name, path string) corev1.VolumeMount { return corev1.VolumeMount{Name: name, MountPath: path} }
	BeforeEach(func() { mounts = []corev1.VolumeMount{mount("a", "/1"), mount("b", "/2"), mount("a", "/3")} })

	It("has only the first of a name replaced", func() {
		edit.Set(&mounts, mount("c", "/5"), mount("a", "/4"))
		Expect(mounts).To(HaveExactElements(mount("a", "/4"), mount("b", "/2"), mount("a", "/3"), mount("c", "/5")))
	})

	It("loses all of a name", func() {
		edit.Remove(&mounts, "a", "absent")
		Expect(mounts).To(HaveExactElements(mount("b", "/2")))
	})

	It("hands out an item to change", func() {
		edit.Find(mounts, "b").ReadOnly = true
		Expect(mounts[1].ReadOnly).To(BeTrue())
		Expect(edit.Find(mounts, "absent")).To(BeNil())
	})
})

var _ = Describe("A unit", func() {
	DescribeTable("has its command edited, once or twice", func(before, after string) {
		options := []*unit.UnitOption{{Section: "Service", Name: "ExecStartPre", Value: "true"}, {Section: "Service", Name: "ExecStart", Value: before}}
		for range 2 {
			edit.Command(options, func(words *[]string) { edit.Set(words, "--v=2") })
			Expect(options[1].Value).To(Equal(after))
		}
		Expect(options[0].Value).To(Equal("true"))
	},
		Entry("with continued lines", "/bin/k \\\n  --v=1 \\\r\n  --x $MORE", "/bin/k --v=2 \\\n    --x \\\n    $MORE"),
		Entry("with no arguments", "/bin/k\n", "/bin/k --v=2"),
		Entry("with quotes and escapes", `/bin/k --a="b \" --v=1" 'c  d' e\x20f`, "/bin/k --a=\"b \\\" --v=1\" \\\n    'c  d' \\\n    e\\x20f \\\n    --v=2"),
	)

	It("is not given a command if it has none", func() {
		edit.Command([]*unit.UnitOption{{Section: "Unit", Name: "ExecStart"}}, func(*[]string) { Fail("called") })
	})

	It("gains an option once, beside others of the name", func() {
		options := []*unit.UnitOption{{Section: "Service", Name: "ExecStartPre", Value: "a"}}
		edit.AddOption(&options, "Service", "ExecStartPre", "b")
		edit.AddOption(&options, "Service", "ExecStartPre", "b\n")
		Expect(options).To(HaveExactElements(HaveField("Value", "a"), HaveField("Value", "b")))
	})
})

var _ = Describe("A checksum annotation", func() {
	It("follows the data, and needs the object", func(ctx context.Context) {
		meta := metav1.ObjectMeta{Namespace: "n", Name: "x"}
		secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"a": []byte("1")}}
		c := fake.NewClientBuilder().WithObjects(secret, &corev1.ConfigMap{ObjectMeta: meta}).Build()
		template := &corev1.PodTemplateSpec{}
		Expect(edit.SecretChecksum(ctx, template, "n", "x")).To(MatchError(ContainSubstring("no client")))

		ctx = actuator.WithScope(ctx, actuator.Scope{Client: c})
		Expect(edit.SecretChecksum(ctx, template, "n", "absent")).To(MatchError(ContainSubstring("n/absent")))
		Expect(template.Annotations).To(BeEmpty())
		Expect(edit.SecretChecksum(ctx, template, "n", "x")).To(Succeed())
		Expect(edit.ConfigMapChecksum(ctx, template, "n", "x")).To(Succeed())
		before := template.DeepCopy().Annotations
		Expect(before).To(HaveKey("checksum/configmap-x"))

		secret.Data["a"] = []byte("2")
		Expect(c.Update(ctx, secret)).To(Succeed())
		Expect(edit.SecretChecksum(ctx, template, "n", "x")).To(Succeed())
		Expect(template.Annotations).To(HaveKeyWithValue("checksum/secret-x", Not(Equal(before["checksum/secret-x"]))))
	})
})
