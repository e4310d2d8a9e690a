package tether_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestTether(t *testing.T) {
	SetDefaultEventuallyTimeout(2 * time.Minute)
	specs.Run(t, "Tether")
}
