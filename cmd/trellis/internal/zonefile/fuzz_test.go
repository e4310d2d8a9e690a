package zonefile_test

import (
	"strings"
	"testing"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/zonefile"
)

// FuzzRead holds that no zone file makes an import panic.
func FuzzRead(f *testing.F) {
	f.Add("$ORIGIN example.org.\n$TTL 1h\n@ SOA ns host ( 1 2 3 4 5 )\nwww 60 IN A 192.0.2.1 ; web\n  TXT \"a;b\" \"\\010\"\n* MX 10 mail\n@ CAA 0 issue \"ca\"\n")
	f.Add("a CNAME b\r\n_trellis-cname.a TXT \"trellis/v1 seed=s namespace=n name=a\"\r\n_s._tcp SRV 1 2 3 a\r\n$GENERATE 1-3 h$ A 192.0.2.$\r\n")
	f.Fuzz(func(_ *testing.T, text string) {
		if zone, err := zonefile.Read(strings.NewReader(text), "example.org"); err == nil {
			zone.Import(zonefile.Options{})
		}
	})
}
