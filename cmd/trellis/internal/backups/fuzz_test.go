package backups

import (
	"bytes"
	"compress/gzip"
	"os"
	"slices"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	. "github.com/onsi/gomega"
)

// FuzzLayers holds that no damage to a backup's gzip, age or armor makes it read as another backup.
func FuzzLayers(f *testing.F) {
	g := NewWithT(f)
	plain, err := os.ReadFile("../../../../pkg/migration/testdata/backup-v1.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	original, err := decode(bytes.NewReader(plain), "it", nil)
	g.Expect(err).NotTo(HaveOccurred())
	key, err := age.GenerateX25519Identity()
	g.Expect(err).NotTo(HaveOccurred())

	var packed, sealed, armored bytes.Buffer
	packer, armorer := gzip.NewWriter(&packed), armor.NewWriter(&armored)
	sealer, err := age.Encrypt(&sealed, key.Recipient())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(packer.Write(plain)).To(Equal(len(plain)))
	g.Expect(packer.Close()).To(Succeed())
	g.Expect(sealer.Write(packed.Bytes())).To(Equal(packed.Len()))
	g.Expect(sealer.Close()).To(Succeed())
	g.Expect(armorer.Write(sealed.Bytes())).To(Equal(sealed.Len()))
	g.Expect(armorer.Close()).To(Succeed())
	files := [][]byte{packed.Bytes(), sealed.Bytes(), armored.Bytes()}
	for layer := range files {
		f.Add(uint(layer), uint(0), uint(0), []byte{})
		f.Add(uint(layer), uint(40), uint(1), []byte("\r\n"))
	}

	f.Fuzz(func(t *testing.T, layer, at, lost uint, added []byte) {
		file := files[layer%3]
		at %= uint(len(file))
		damaged := slices.Concat(file[:at], added, file[at+min(lost, uint(len(file))-at):])
		if backup, err := decode(bytes.NewReader(damaged), "it", []age.Identity{key}); err == nil || bytes.Equal(damaged, file) {
			NewWithT(t).Expect(backup, err).To(Equal(original))
		}
	})
}
