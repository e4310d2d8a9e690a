package dns

import (
	"errors"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// awaitTurn makes a wait of the error of a call that a slow batch has turned away.
func awaitTurn(err error) error {
	if errors.Is(err, batch.ErrBusy) {
		return actuator.InProgress(1, "Waiting for the DNS service to answer earlier requests", 2*time.Second)
	}
	return err
}
