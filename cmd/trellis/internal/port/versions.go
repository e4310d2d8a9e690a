package port

import (
	"fmt"
	goversion "go/version"
	"slices"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// The versions in Trellis's go.mod that decide an extension's own. A test keeps them the same.
const (
	goVersion       = "1.26.8"
	gardenerVersion = "v1.155.2"
)

var required = []gomodule.Version{
	{Path: gardenerModule + "/pkg/apis", Version: gardenerVersion},
	{Path: "sigs.k8s.io/controller-runtime", Version: "v0.25.3"},
	{Path: "k8s.io/api", Version: "v0.37.2"},
	{Path: "k8s.io/apimachinery", Version: "v0.37.2"},
	{Path: "k8s.io/client-go", Version: "v0.37.2"},
}

func checkVersions(mod *modfile.File) (found []Finding) {
	if mod.Go != nil && goversion.Compare("go"+mod.Go.Version, "go"+goVersion) < 0 {
		found = append(found, Finding{"go", fmt.Sprintf("move from %s to %s", mod.Go.Version, goVersion)})
	}
	has := map[string]string{}
	for _, r := range mod.Require {
		has[r.Mod.Path] = r.Mod.Version
	}
	if version := has[gardenerModule]; version != "" {
		advice := "remove it once nothing imports it"
		if semver.MajorMinor(version) != semver.MajorMinor(gardenerVersion) {
			advice += fmt.Sprintf("; to share a binary with it until then, move from %s to %s", version, gardenerVersion)
		}
		found = append(found, Finding{gardenerModule, advice})
	}
	for _, want := range required {
		pinned := slices.IndexFunc(mod.Replace, func(r *modfile.Replace) bool {
			return r.Old.Path == want.Path && r.New.Version != "" && semver.Compare(r.New.Version, want.Version) < 0
		})
		switch version := has[want.Path]; {
		case pinned >= 0:
			found = append(found, Finding{want.Path, fmt.Sprintf("remove the replace line that holds it at %s, and move to %s", mod.Replace[pinned].New.Version, want.Version)})
		case version == "" && want.Version == gardenerVersion:
			found = append(found, Finding{want.Path, "require " + want.Version + "; the API types are a module of their own"})
		case version != "" && semver.Compare(version, want.Version) < 0:
			found = append(found, Finding{want.Path, fmt.Sprintf("move from %s to %s", version, want.Version)})
		}
	}
	return found
}
