package route53_test

import (
	"fmt"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/pkg/app"
)

// An extension that links only this backend.
func ExampleProvider() {
	a := app.New("my-dns")
	provider := route53.Provider()
	dns.Register(a, provider) // A real main ends with a.Main().

	fmt.Println(provider.Type())
	// Output: aws-route53
}
