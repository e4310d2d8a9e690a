package cni

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// NewActuator returns the actuator that the flags describe. Its connections end with the context.
func NewActuator(ctx context.Context, args ...string) (actuator.Actuator[*network], error) {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	o := newOptions(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	act, err := newActuator(o)
	if err == nil {
		context.AfterFunc(ctx, act.remotes.Close)
	}
	return act, err
}
