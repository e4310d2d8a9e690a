package parity_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	theirs "github.com/gardener/gardener/extensions/pkg/controller/operatingsystemconfig"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	theircodecs "github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/utils"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
)

func drawText(r *rand.Rand, parts ...string) string {
	var text strings.Builder
	for range r.IntN(6) {
		text.WriteString(drawOne(r, parts...))
	}
	return text.String()
}

// drawOSFile keeps what Gardener's script would expand to encoded content.
func drawOSFile(g Gomega, r *rand.Rand) extensionsv1alpha1.File {
	file := extensionsv1alpha1.File{
		Path:        drawText(r, "/etc", "/a b", "/.d", "/it's", "/ä") + "/file",
		Permissions: drawOne(r, nil, new(int32(0)), new(int32(0o644)), new(int32(0o4755))),
	}
	parts := []string{"a", "\n", " ", `"`, "'", "ä", "#", "<<BOOTSTRAP_TOKEN>>", "xEOF"}
	if file.Content.TransmitUnencoded = drawOne(r, nil, new(false), new(true)); !ptr.Deref(file.Content.TransmitUnencoded, false) {
		parts = append(parts, "\nEOF\n", "$(a)", "`", `\`, "\x00", strings.Repeat("long", 40))
	}
	if r.IntN(4) == 0 {
		file.Content.SecretRef = &extensionsv1alpha1.FileContentSecretRef{Name: "secret", DataKey: "key"}
		return file
	}
	data, encoding := []byte(drawText(r, parts...)), drawOne(r, "", "b64")
	inline, err := theircodecs.NewFileContentInlineCodec().Encode(data, encoding)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(osconfig.Encode(data, encoding)).To(Equal(inline))
	file.Content.Inline = inline
	return file
}

func drawOSUnit(g Gomega, r *rand.Rand) extensionsv1alpha1.Unit {
	content := "[Unit]\n" + drawText(r, "[Service]\n", "A=b\n", " A = c=d \n", "B=\n", "# note\n", "\n", "C=a \\\n  b\n", "D=a \\\n\n", `E=\x2d\\ "$A"`+"\n")
	serializer := theircodecs.NewUnitSerializer()
	options, err := serializer.Deserialize(content)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(osconfig.DecodeUnit(content)).To(Equal(options))
	serialized, err := serializer.Serialize(options)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(osconfig.EncodeUnit(options)).To(Equal(serialized))

	unit := extensionsv1alpha1.Unit{Name: drawOne(r, "a.service", "getty@tty1.service", `var-lib\x2da.mount`), Content: drawOne(r, nil, &content)}
	for i := range r.IntN(3) {
		unit.DropIns = append(unit.DropIns, extensionsv1alpha1.DropIn{Name: fmt.Sprint(i, ".conf"), Content: drawOne(r, "", content)})
	}
	return unit
}

// Equal scripts have equal effects, and leave the user data of a ported extension as it is.
func TestProvisioningScripts(t *testing.T) {
	g, r := NewWithT(t), rand.New(rand.NewPCG(1, 3))
	secrets := fake.NewClientBuilder().WithObjects(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "secret"}, Data: map[string][]byte{"key": []byte("from\na Secret")},
	}).Build()
	ctx := actuator.WithScope(t.Context(), actuator.Scope{Client: secrets})
	for range 1000 {
		var spec extensionsv1alpha1.OperatingSystemConfigSpec
		for range r.IntN(4) {
			spec.Files, spec.Units = append(spec.Files, drawOSFile(g, r)), append(spec.Units, drawOSUnit(g, r))
		}
		files, err := theirs.FilesToDiskScript(ctx, secrets, "ns", spec.Files)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(osconfig.FilesScript(ctx, "ns", spec.Files)).To(Equal(files))
		g.Expect(osconfig.UnitsScript(spec.Units)).To(Equal(theirs.UnitsToDiskScript(spec.Units)))

		script := drawText(r, "#!/bin/bash\n", "# note\n", "\n", " # indented\n") + "true" + files + drawOne(r, "", "\n")
		g.Expect(osconfig.Once(script)).To(Equal(theirs.WrapProvisionOSCIntoOneshotScript(script)))
	}
}
