package scaffold

import "testing"

func TestOnlyATagIsPublished(t *testing.T) {
	for version, want := range map[string]bool{
		"v1.2.3": true, "v1.2.3-rc.1": true,
		"v0.0.0-devel": false, "v1.2.3-4-gabc1234": false, "v1.2.3-dirty": false, "v1.2.3+dirty": false, "(devel)": false,
	} {
		if isPublished(version) != want {
			t.Errorf("isPublished(%q) is not %t", version, want)
		}
	}
}
