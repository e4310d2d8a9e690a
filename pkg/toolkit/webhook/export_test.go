package webhook

import "k8s.io/utils/clock"

// SetClock lets a test age the certificates.
func (o *Options) SetClock(c clock.PassiveClock) { o.clock = c }
