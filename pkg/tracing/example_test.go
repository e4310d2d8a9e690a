package tracing_test

import (
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/tracing"
)

func ExampleEnable() {
	a := app.New("my-provider")
	tracing.Enable(a)
	a.Main()
}
