package assets

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestAssets(t *testing.T) {
	SetDefaultEventuallyTimeout(2 * time.Minute)
	specs.Run(t, "Assets")
}
