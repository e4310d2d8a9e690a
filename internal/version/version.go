// Package version says which version of a program is running.
package version

import "runtime/debug"

// release is set by the linker in a release build.
var release string

// String returns the release, else the version of the main module, else "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
