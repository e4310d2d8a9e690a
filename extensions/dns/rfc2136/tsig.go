package rfc2136

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // HMAC-SHA1 is sound, and some servers have only that.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
)

// fudge is by how many seconds the clocks may differ.
const fudge = 300

var hashes = map[string]func() hash.Hash{
	dns.HmacSHA1: sha1.New, dns.HmacSHA224: sha256.New224, dns.HmacSHA256: sha256.New,
	dns.HmacSHA384: sha512.New384, dns.HmacSHA512: sha512.New,
}

// key is a TSIG key. It implements dns.TsigProvider.
type key struct {
	name, algorithm string
	secret          []byte
}

func keyFrom(config backend.Config) (key, error) {
	name, err := config.Require("the name of the TSIG key", "tsigKeyName", "TSIGKeyName")
	if err != nil {
		return key{}, err
	}
	encoded, err := config.Require("the TSIG key's secret, in base64 as in the server's key file", "tsigSecret", "TSIGSecret")
	if err != nil {
		return key{}, err
	}
	k := key{name: dns.CanonicalName(name), algorithm: dns.HmacSHA256}
	if algorithm := config.Get("algorithm", "TSIGSecretAlgorithm"); algorithm != "" {
		k.algorithm = dns.CanonicalName(algorithm)
	}
	k.secret, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
	_, isName := dns.IsDomainName(k.name)
	switch {
	case err != nil:
		return key{}, backend.Failed.Errorf(backend.Misconfigured, "key tsigSecret is not base64; copy it from the server's key file, without the quotes")
	case !isName:
		return key{}, backend.Failed.Errorf(backend.Misconfigured, "key tsigKeyName is not a domain name; copy it from the server's key file")
	case hashes[k.algorithm] == nil:
		return key{}, backend.Failed.Errorf(backend.Misconfigured,
			"key algorithm (or TSIGSecretAlgorithm) is not supported; use hmac-sha256, hmac-sha1, hmac-sha224, hmac-sha384 or hmac-sha512")
	}
	return k, nil
}

func (k key) Generate(signed []byte, _ *dns.TSIG) ([]byte, error) {
	mac := hmac.New(hashes[k.algorithm], k.secret)
	mac.Write(signed)
	return mac.Sum(nil), nil
}

func (k key) Verify(signed []byte, signature *dns.TSIG) error {
	want, _ := k.Generate(signed, signature)
	if got, err := hex.DecodeString(signature.MAC); err != nil || !hmac.Equal(got, want) {
		return dns.ErrSig
	}
	return nil
}

// sign returns the message's bytes, and the MAC that the reply's signature must cover.
func (k key) sign(msg *dns.Msg) (wire []byte, mac string, err error) {
	return dns.TsigGenerateWithProvider(k.stamp(msg), k, "", false)
}

func (k key) stamp(msg *dns.Msg) *dns.Msg {
	return msg.SetTsig(k.name, k.algorithm, fudge, time.Now().Unix())
}

// rcodeOffset is where in a message's header the rcode is, in the low four bits.
const rcodeOffset = 3

// verify checks the signature of a reply. The library will not look at that of a NOTAUTH reply, yet
// "no such zone" ends a deletion and so must be genuine. The rcode is therefore hidden from it, and put
// back into the bytes that the MAC covers.
func (k key) verify(wire []byte, requestMAC string) error {
	masked := slices.Clone(wire)
	masked[rcodeOffset] &^= 0x0f
	const macLengthBytes = 2
	restore := unmasking{key: k, at: macLengthBytes + hex.DecodedLen(len(requestMAC)) + rcodeOffset, original: wire[rcodeOffset]}
	return dns.TsigVerifyWithProvider(masked, restore, requestMAC, false)
}

type unmasking struct {
	key
	at       int
	original byte
}

func (u unmasking) Verify(signed []byte, signature *dns.TSIG) error {
	signed[u.at] = u.original
	return u.key.Verify(signed, signature)
}
