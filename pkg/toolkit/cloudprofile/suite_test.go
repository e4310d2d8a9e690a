package cloudprofile_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestCloudProfile(t *testing.T) { specs.Run(t, "CloudProfile") }
