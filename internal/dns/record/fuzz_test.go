package record_test

import (
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// FuzzMarker holds that whoever a marker names is written and read back as the same.
func FuzzMarker(f *testing.F) {
	for _, seed := range []string{"trellis/v1 seed=a namespace=b name=c epoch=7", "trellis/v1 seed=a+%26 name=%ff", "trellis/v1 name=c epoch=-1", "trellis/v2 name=c", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		holder, isMarker := record.HolderOf(record.Set{Values: []string{text}})
		if again, ok := record.HolderOf(holder.Marker("a")); isMarker && (!ok || again != holder) {
			t.Fatalf("%q names %#v, and then %#v", text, holder, again)
		}
	})
}

// FuzzValue holds that a value which is accepted can be sent, and typed again to mean the same.
func FuzzValue(f *testing.F) {
	seeds := []string{"192.0.2.1", "2001:db8::1", "Bücher.example.", `"a\"b" "\010\255"`, `( "v=DKIM1; " "p=x" ) ; key`, `a\b`, "10 mail.example.com", "0 .", "1 2 443 a.example.", `0 issue "ca.example; a=b"`}
	for _, seed := range seeds {
		for kind := range record.Types {
			f.Add(uint8(kind), seed)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, typed string) {
		recordType := record.Types[int(kind)%len(record.Types)]
		spec := extensionsv1alpha1.DNSRecordSpec{Name: "a.example.org", RecordType: extensionsv1alpha1.DNSRecordType(recordType), Values: []string{typed}}
		set, err := record.FromSpec(spec)
		if err != nil {
			return
		}
		value := set.Values[0]
		if sent := record.ValueOf(set.Records()[0]); sent != value {
			t.Fatalf("%s %q means %q, and is sent as %q", recordType, typed, value, sent)
		}
		spec.Values[0] = record.Typed(recordType, value)
		if again, err := record.FromSpec(spec); err != nil || !again.Equal(set) {
			t.Fatalf("%s %q means %q, but %q means %q: %v", recordType, typed, value, spec.Values[0], again.Values, err)
		}
	})
}

// FuzzQuote holds that any bytes survive both notations of TXT.
func FuzzQuote(f *testing.F) {
	f.Add("a \"b\" \\010 \x00\xff")
	f.Fuzz(func(t *testing.T, text string) {
		for _, base := range []record.Base{record.Decimal, record.Octal} {
			_ = base.Unquote(text)
			if back := base.Unquote(base.Quote(text)); back != text {
				t.Fatalf("%q came back as %q in base %d", text, back, base)
			}
		}
	})
}
