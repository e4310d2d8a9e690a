package scaffold

import (
	"runtime/debug"
	"testing"
)

func TestOnlyATagOrADownloadIsPublished(t *testing.T) {
	const commit = "v1.2.4-0.20260102030405-abcdef123456"
	for main, want := range map[debug.Module]bool{
		{Version: "v1.2.3"}:              true,
		{Version: "v1.2.3-rc.1"}:         true,
		{Version: commit, Sum: "h1:sum"}: true,
		{Version: commit}:                false,
		{Version: "v1.2.3+dirty"}:        false,
		{Version: "(devel)"}:             false,
		{Version: "v0.0.0", Replace: &debug.Module{Path: "../trellis"}}: false,
	} {
		if isPublished(main) != want {
			t.Errorf("isPublished(%+v) is not %t", main, want)
		}
	}
}
