package migration_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// FuzzBackup holds that a backup which is read can be written again. It mends the checksum, to get past that.
func FuzzBackup(f *testing.F) {
	file, err := os.ReadFile(fixtureV1)
	if err != nil {
		f.Fatal(err)
	}
	asJSON, _ := yaml.YAMLToJSON(file)
	f.Add(string(file))
	f.Add(string(asJSON))
	checksum := regexp.MustCompile(`sha256:[0-9a-f]{64}`)
	f.Fuzz(func(t *testing.T, text string) {
		backup, err := parse(text)
		if err != nil && strings.Contains(err.Error(), "set the checksum") {
			backup, err = parse(checksum.ReplaceAllString(text, checksum.FindString(err.Error())))
		}
		if err != nil {
			return
		}
		_ = backup.Missing()
		if _, err := backup.WriteTo(&strings.Builder{}); err != nil {
			t.Fatal(err)
		}
	})
}
