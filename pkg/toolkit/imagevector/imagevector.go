// Package imagevector says which container image to run. An extension embeds a list of its images, and an operator
// may replace entries with the file that IMAGEVECTOR_OVERWRITE names, for instance to use a mirror.
package imagevector

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/utils/ptr"
)

// Vector is a list of images. It is safe for concurrent use.
type Vector struct {
	// name is that of the files, for errors.
	name     string
	entries  []entry
	caBundle *string
}

// entry is an image, and what it is for.
type entry struct {
	Image
	runtime, target constraint
	// architectures is nil if the file names none.
	architectures []string
	// origin is the file and line.
	origin string
}

// Image is a container image: either Ref, or Repository with an optional Tag.
type Image struct {
	Name       string
	Ref        string
	Repository string
	// Tag may be a digest. Without one in the file it is "v" and the query's target version, if there is one.
	Tag string
	// Version is that of the software in the image. It defaults to the tag that the embedded file gives.
	Version string
}

// String returns what goes into a container's image field.
func (i Image) String() string {
	switch {
	case i.Ref != "" || i.Tag == "":
		return cmp.Or(i.Ref, i.Repository)
	case isDigest(i.Tag):
		return i.Repository + "@" + i.Tag
	}
	return i.Repository + ":" + i.Tag
}

func isDigest(tag string) bool { return strings.HasPrefix(tag, "sha256:") }

// Query says what an image is wanted for. An empty version fits every entry.
type Query struct {
	// RuntimeVersion is the Kubernetes version of the cluster in which the image runs.
	RuntimeVersion string
	// TargetVersion is that of the cluster on which it works.
	TargetVersion string
	// Architecture defaults to amd64.
	Architecture string
}

// CABundle returns the PEM certificates of caBundle.inline, with which to trust the registries, or "".
func (v *Vector) CABundle() string { return ptr.Deref(v.caBundle, "") }

// Find returns the image of that name that fits the query most closely, and of equals the first.
func (v *Vector) Find(name string, query Query) (Image, error) {
	query.Architecture = cmp.Or(query.Architecture, "amd64")
	best, bestScore := Image{}, unfit
	for _, e := range v.entries {
		if e.Name != name {
			continue
		}
		score, err := e.score(query)
		if err != nil {
			return Image{}, fmt.Errorf("finding the image %q: %w", name, err)
		}
		if score > bestScore {
			best, bestScore = e.Image, score
		}
	}
	if bestScore == unfit {
		return Image{}, v.notFound(name, query)
	}
	if best.Ref == "" && best.Tag == "" && query.TargetVersion != "" {
		best.Tag = "v" + strings.TrimLeft(query.TargetVersion, "v")
	}
	best.Version = cmp.Or(best.Version, best.Tag)
	return best, nil
}

// FindAll returns the images of those names as strings, as a chart's release takes them. It needs every one.
func (v *Vector) FindAll(query Query, names ...string) (map[string]string, error) {
	images := make(map[string]string, len(names))
	for _, name := range names {
		image, err := v.Find(name, query)
		if err != nil {
			return nil, err
		}
		images[name] = image.String()
	}
	return images, nil
}

func (v *Vector) notFound(name string, query Query) error {
	if !slices.ContainsFunc(v.entries, func(e entry) bool { return e.Name == name }) {
		return fmt.Errorf("there is no image %q in %s; add it, or correct the name", name, v.name)
	}
	return fmt.Errorf("no image %q in %s fits runtime version %q, target version %q and architecture %q; add an entry that does",
		name, v.name, query.RuntimeVersion, query.TargetVersion, query.Architecture)
}

// The scores of one criterion. An entry's score is their sum, or unfit if one is.
const (
	unfit = iota - 1
	open
	amongSeveral
	sole
)

func (e entry) score(query Query) (int, error) {
	runtime, err := e.runtime.score(query.RuntimeVersion)
	if err != nil || runtime == unfit {
		return unfit, err
	}
	target, err := e.target.score(query.TargetVersion)
	if err != nil || target == unfit {
		return unfit, err
	}
	offered := e.architectures
	if offered == nil {
		offered = []string{"amd64", "arm64"}
	}
	switch {
	case !slices.Contains(offered, query.Architecture):
		return unfit, nil
	case len(offered) == 1:
		return runtime + target + sole, nil
	}
	return runtime + target + amongSeveral, nil
}

// constraint is a range of versions. The zero value is none.
type constraint struct {
	text   string
	parsed *semver.Constraints
}

var namesOneVersion = regexp.MustCompile(`^(=|v?\d+(\.\d+){2})`)

func (c constraint) score(version string) (int, error) {
	if c.parsed == nil || version == "" {
		return open, nil
	}
	// A vendor's suffix, as in 1.33.4-gke.1, must not make it a pre-release.
	release := version
	if suffix := strings.IndexAny(version, "-+~"); suffix >= 0 {
		release = version[:suffix]
	}
	parsed, err := semver.NewVersion(release)
	switch {
	case err != nil:
		return unfit, fmt.Errorf("%q is no version such as 1.33.4", version)
	case !c.parsed.Check(parsed):
		return unfit, nil
	case namesOneVersion.MatchString(c.text):
		return sole, nil
	}
	return amongSeveral, nil
}
