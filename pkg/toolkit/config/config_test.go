package config_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/config"
)

type settings struct {
	Name   string `json:"name"`
	Caches []struct {
		Port int32             `json:"port"`
		Size resource.Quantity `json:"size"`
		TTL  metav1.Duration   `json:"ttl"`
	} `json:"caches"`
}

// A kind whose size was in kilobytes in v1, and is in bytes in v2 and inside.
type (
	internal struct {
		metav1.TypeMeta
		Bytes int
	}
	v1 struct {
		metav1.TypeMeta `json:",inline"`
		Kilobytes       int `json:"kilobytes"`
	}
	v2 struct {
		metav1.TypeMeta `json:",inline"`
		Bytes           int `json:"bytes"`
	}
)

func (c *internal) DeepCopyObject() runtime.Object { return new(*c) }
func (c *v1) DeepCopyObject() runtime.Object       { return new(*c) }
func (c *v2) DeepCopyObject() runtime.Object       { return new(*c) }

func converts[A, B any](s *runtime.Scheme, convert func(*A, *B)) error {
	return s.AddConversionFunc((*A)(nil), (*B)(nil), func(a, b any, _ conversion.Scope) error { convert(a.(*A), b.(*B)); return nil })
}

func schemeOf(versions ...string) *runtime.Scheme {
	s := runtime.NewScheme()
	types := map[string]runtime.Object{runtime.APIVersionInternal: &internal{}, "v1": &v1{}, "v2": &v2{}}
	for _, version := range append(versions, runtime.APIVersionInternal) {
		s.AddKnownTypeWithName(schema.GroupVersionKind{Group: "acme", Version: version, Kind: "Disk"}, types[version])
	}
	s.AddTypeDefaultingFunc(&v1{}, func(c any) { c.(*v1).Kilobytes = cmp.Or(c.(*v1).Kilobytes, 1) })
	s.AddTypeDefaultingFunc(&v2{}, func(c any) { c.(*v2).Bytes = cmp.Or(c.(*v2).Bytes, 512) })
	Expect(errors.Join(
		converts(s, func(a *v1, b *internal) { b.Bytes = a.Kilobytes * 1000 }),
		converts(s, func(a *v2, b *internal) { b.Bytes = a.Bytes }),
		converts(s, func(a *internal, b *v2) { b.Bytes = a.Bytes }),
	)).To(Succeed())
	return s
}

func decode[C any](format config.Format[C], text string) (*C, error) {
	decoded, errs := format.Decode(&runtime.RawExtension{Raw: []byte(text)}, field.NewPath("c"))
	return decoded, errs.ToAggregate()
}

var _ = Describe("A document", func() {
	DescribeTable("gets the defaults of its own version, and is converted", func(text string, bytes int) {
		Expect(decode(config.Format[internal]{Scheme: schemeOf("v2", "v1")}, text)).To(HaveField("Bytes", bytes))
		Expect(decode(config.Format[v2]{Scheme: schemeOf("v2", "v1")}, text)).To(HaveField("Bytes", bytes))
	},
		Entry(nil, `{"apiVersion":"acme/v1","kind":"Disk","kilobytes":3}`, 3000),
		Entry(nil, `{"apiVersion":"acme/v1"}`, 1000),
		Entry(nil, "apiVersion: acme/v2\nbytes: 7", 7),
		Entry(nil, ``, 512), Entry(nil, `null`, 512), Entry(nil, `{ }`, 512),
	)

	DescribeTable("of a versioned kind is refused", func(text, message string) {
		Expect(decode(config.Format[internal]{Scheme: schemeOf("v2", "v1")}, text)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry(nil, `{"bytes":1}`, `c.apiVersion: Required value: set it to one of ["acme/v2" "acme/v1"]`),
		Entry(nil, `{"apiVersion":"acme/__internal","Bytes":1}`, `supported values: "acme/v2", "acme/v1"`),
		Entry(nil, `{"apiVersion":"acme/v1","kind":"Dish"}`, `c.kind: Unsupported value: "Dish"`),
		Entry(nil, `{"apiVersion":"acme/v1","bytes":1}`, `c.bytes: Forbidden: unknown field`),
		Entry(nil, `{"apiVersion":1}`, `c.apiVersion: Invalid value: must be text`),
	)

	It("needs no apiVersion if there is only one", func() {
		Expect(decode(config.Format[internal]{Scheme: schemeOf("v1")}, `{"kilobytes":2}`)).To(HaveField("Bytes", 2000))
	})

	It("tells the author what the Scheme lacks", func() {
		Expect(decode(config.Format[internal]{Scheme: schemeOf()}, ``)).Error().To(MatchError(ContainSubstring("no version of Disk.acme")))
		Expect(decode(config.Format[v1]{Scheme: schemeOf()}, ``)).Error().To(MatchError(ContainSubstring("is not in Format.Scheme")))
		Expect(decode(config.Format[settings]{Scheme: schemeOf()}, ``)).Error().To(MatchError(ContainSubstring("leave out Format.Scheme")))
	})

	DescribeTable("is refused by field, without its value", func(text, message string) {
		Expect(decode(config.Format[settings]{}, text)).Error().To(MatchError(And(HavePrefix(message), Not(ContainSubstring("hunter2")))))
	},
		Entry(nil, `{"Name":"hunter2"}`, `c.Name: Forbidden: unknown field`),
		Entry(nil, `{"name":"a","name":"hunter2"}`, `c.name: Forbidden: is set twice`),
		Entry(nil, `{"caches":[{},{"prot":1}]}`, `c.caches[1].prot: Forbidden: unknown field`),
		Entry(nil, `{"caches":[{},{"port":"hunter2"}]}`, `c.caches[1].port: Invalid value: must be a whole number`),
		Entry(nil, `{"caches":[{"port":1,"size":"hunter2"}]}`, `c.caches[0].size: Invalid value: quantities must`),
		Entry(nil, `{"caches":[{"ttl":"7 days"}]}`, `c.caches[0].ttl: Invalid value: time: unknown unit`),
		Entry(nil, `{"caches":{"port":1}}`, `c.caches: Invalid value: must be a list`),
		Entry(nil, `{"name":{"a":"hunter2"}}`, `c.name: Invalid value: must be text`),
		Entry(nil, `["hunter2"]`, `c: Invalid value: must be a mapping`),
		Entry(nil, `{"a\nb":1}`, `c."a\nb": Forbidden`),
	)

	It("may have unknown fields if the format is lenient", func() {
		Expect(decode(config.Format[settings]{Lenient: true}, `{"name":"a","novel":1}`)).To(HaveField("Name", "a"))
	})

	It("is defaulted and then validated, and fails an actuator for good", func() {
		format := config.Format[settings]{
			Default: func(s *settings) { s.Name = cmp.Or(s.Name, "default") },
			Validate: func(s *settings, path *field.Path) field.ErrorList {
				if s.Name == "default" {
					return nil
				}
				return field.ErrorList{field.Forbidden(path.Child("name"), "leave it out")}
			},
		}
		ex := &extensionsv1alpha1.Extension{}
		Expect(format.ProviderConfig(ex)).To(HaveField("Name", "default"))
		ex.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"apiVersion":"any/v1","kind":"Any","name":"a"}`)}
		_, err := format.ProviderConfig(ex)
		Expect(err).To(MatchError(HaveSuffix("spec.providerConfig.name: Forbidden: leave it out")))
		Expect(err).To(MatchError(actuator.ErrTerminal))
		Expect(actuator.Codes(err)).To(ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))
	})
})

var _ = Describe("A config file", func() {
	read := func(text string) (*settings, error) {
		name := filepath.Join(GinkgoT().TempDir(), "config.yaml")
		Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
		return config.Format[settings]{}.ReadFile(name)
	}
	utf16 := func(bom unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String("name: é\r\n")
		return text
	}

	DescribeTable("is read", func(text string) { Expect(read(text)).To(HaveField("Name", "é")) },
		Entry("as JSON with a BOM and tabs", "\ufeff{\n\t\"name\": \"é\"\n}\n"),
		Entry("in UTF-16", utf16(unicode.UseBOM)),
		Entry("between empty documents", "# Title\r\n---\r\nname: é \r\n---\r\n"),
	)

	DescribeTable("is refused by name, with a cure", func(text, message string) {
		Expect(read(text)).Error().To(MatchError(And(ContainSubstring(`config.yaml"`), ContainSubstring(message))))
	},
		Entry("for a second document", "name: a\n---\nname: b\n", "merge them"),
		Entry("for a repeated key", "name: a\nname: b\n", `line 2: key "name" already set`),
		Entry("for a tab, counting the lines from its start", "# Title\n---\ncaches:\n\t- {}\n", "line 4"),
		Entry("for a word that YAML takes for false", "name: no\n", "name: Invalid value: must be text; put a number, or a word such as no, in quotes"),
		Entry("for no space after the colon", "name:a\n", "space after the colon"),
		Entry("for being empty", "# Nothing\n", "write {} for the defaults"),
		Entry("for a no-break space", "name:\u00a0a\ncaches: []\n", "no-break spaces"),
		Entry("for a Markdown fence", "```yaml\nname: a\n```\n", "backticks"),
		Entry("for Latin-1", "name: \xe9\n", "save it as UTF-8"),
		Entry("for UTF-16 without a BOM", utf16(unicode.IgnoreBOM), "save it as UTF-8"),
		Entry("for its size", strings.Repeat("#", 1<<20+1), "limit of 1 MiB"),
		Entry("for what its aliases come to", "name: &a "+strings.Repeat("x", 1<<19)+"\ncaches: [*a, *a]", "limit of 1 MiB"),
	)

	It("must be named, and be there", func() {
		for name, cure := range map[string]string{"": "pass the path", "absent.yaml": "correct the path", ".": "path of a file"} {
			Expect(config.Format[settings]{}.ReadFile(name)).Error().To(MatchError(ContainSubstring(cure)))
		}
	})
})
