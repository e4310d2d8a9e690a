package imagevector

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const overwriteEnv = "IMAGEVECTOR_OVERWRITE"

// Read parses an image vector, whose file name is for errors, and applies the file that the environment variable
// IMAGEVECTOR_OVERWRITE names. Call it at start-up. Each file may have 1 MiB, also with its aliases expanded.
func Read(name string, data []byte) (*Vector, error) {
	vector, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	if file := strings.TrimSpace(os.Getenv(overwriteEnv)); file != "" {
		if err := vector.overwrite(file); err != nil {
			return nil, err
		}
	}
	for _, e := range vector.entries {
		if err := e.complete(); err != nil {
			return nil, err
		}
	}
	return vector, nil
}

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return yamlfile.Read(file, limits.Text)
}

// overwrite lays the file's entries over those that are for the same purpose, and appends the others.
func (v *Vector) overwrite(file string) error {
	data, err := readFile(file)
	if errors.As(err, new(yamlfile.LimitError)) {
		return fmt.Errorf("%s: %s: %w; %s", overwriteEnv, file, err, keepFewer)
	} else if err != nil {
		return fmt.Errorf("%s: %w; name a file that can be read, or unset the variable", overwriteEnv, err)
	}
	over, err := parse(overwriteEnv+": "+file, data)
	if err != nil {
		return err
	}
	if err := v.checkCase(over); err != nil {
		return err
	}
	var merged []entry
	places := map[string]int{}
	for _, e := range slices.Concat(v.entries, over.entries) {
		purpose := fmt.Sprintf("%q %q %q %#v", e.Name, e.runtime.text, e.target.text, e.architectures)
		if i, found := places[purpose]; found {
			merged[i] = e.over(merged[i].Image)
		} else {
			places[purpose], merged = len(merged), append(merged, e)
		}
	}
	v.name, v.entries, v.caBundle = v.name+" or "+file, merged, cmp.Or(over.caBundle, v.caBundle)
	return nil
}

// checkCase refuses a name that would miss its image only for its case, and so change nothing.
func (v *Vector) checkCase(over *Vector) error {
	exact, folded := map[string]bool{}, map[string]string{}
	for _, e := range v.entries {
		exact[e.Name], folded[strings.ToLower(e.Name)] = true, e.Name
	}
	for _, e := range over.entries {
		if meant, found := folded[strings.ToLower(e.Name)]; found && !exact[e.Name] {
			return fmt.Errorf("%s: there is no image %q; write %q", e.origin, e.Name, meant)
		}
	}
	return nil
}

// over returns an entry of the overwrite file, completed from the image that it replaces. A mirror may tag the same
// software differently, so Version comes from the replaced image unless the entry sets it.
func (e entry) over(old Image) entry {
	e.Version = cmp.Or(e.Version, old.Version, old.Tag)
	if e.Ref == "" {
		e.Tag = cmp.Or(e.Tag, old.Tag)
		if e.Repository == "" {
			e.Ref, e.Repository = old.Ref, old.Repository
		}
	}
	return e
}

// complete checks what can be known only once the overwrite is applied.
func (e entry) complete() error {
	var fault string
	switch {
	case e.Ref == "" && e.Repository == "":
		fault = "has neither ref nor repository; add one. An overwrite inherits them only from an entry with the same name, runtimeVersion, targetVersion and architectures"
	case e.Ref != "" && e.Repository+e.Tag != "":
		fault = "has a ref, which leaves repository and tag without effect; give either ref, or repository and tag"
	case e.Tag != "" && !isDigest(e.Tag) && strings.ContainsAny(path.Base(e.Repository), ":@"):
		fault = fmt.Sprintf("would be %q, with two tags; give the whole image as ref, or move the repository's tag to tag", e.Image)
	default:
		return nil
	}
	return fmt.Errorf("%s: the image %q %s", e.origin, e.Name, fault)
}
