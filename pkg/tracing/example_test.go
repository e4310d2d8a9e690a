package tracing_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/tracing"
)

func ExampleEnable() {
	a := app.New("my-provider")
	tracing.Enable(a)
	a.Main()
}

// Give the transport to the cloud's SDK. A request whose context is that of a traced operation gets a span. Any other,
// like this one, is just passed on.
func ExampleTransport() {
	cloud := httptest.NewServer(http.NotFoundHandler())
	defer cloud.Close()

	sdk := &http.Client{Transport: tracing.Transport(nil)}
	reply, err := sdk.Get(cloud.URL + "/networks/net-1")
	if err != nil {
		panic(err)
	}
	defer reply.Body.Close()
	fmt.Println(reply.Status)
	// Output: 404 Not Found
}
