package dnstest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"

	"github.com/miekg/dns"
	"github.com/onsi/gomega"
)

// The caches keep their defaults, so that an answer is as stale as in production.
const pdnsConf = `launch=gsqlite3
gsqlite3-database=%[1]s/pdns.sqlite3
gsqlite3-dnssec=yes
gsqlite3-pragma-synchronous=0
gsqlite3-pragma-foreign-keys=yes
socket-dir=%[1]s
local-address=127.0.0.1
local-port=%[2]d
security-poll-suffix=
disable-syslog=yes
loglevel=0
distributor-threads=1
max-tcp-connections=200
dnsupdate=yes
lua-dnsupdate-policy-script=%[1]s/policy.lua
default-soa-content=localhost. hostmaster.@ 1 3600 600 86400 1
api=yes
api-key=%[3]s
webserver-address=127.0.0.1
webserver-port=%[4]d
`

// PowerDNS skips each record that its policy denies, applies the rest, and answers NOERROR.
const pdnsPolicy = `function updatepolicy(request)
  local zone = request:getZoneName():toString()
  local file = assert(io.open(%q .. "/" .. zone .. "types"))
  local types = file:read("*a")
  file:close()
  return request:getTsigName():toString() == "trellis." and request:getQName():toString() ~= "denied." .. zone
    and (types == "" or types:find(" " .. request:getQType() .. " ", 1, true) ~= nil)
end
`

// pdnsSchema is where Debian and Ubuntu keep the schema.
const pdnsSchema = "/usr/share/pdns-backend-sqlite3/schema/schema.sqlite3.sql"

// powerDNS is a running pdns_server, administered through its HTTP API.
type powerDNS struct {
	daemon
	apiPort int
}

// StartPowerDNS starts the pdns_server at the given path, on a database that it makes with sqlite3.
func StartPowerDNS(pdnsServer, sqlite3 string) *NameServer {
	gomega.Expect(pdnsSchema).To(gomega.BeARegularFile(), "install it with: apt-get install pdns-backend-sqlite3")
	p := &powerDNS{daemon: newDaemon(), apiPort: freePort()}
	output, err := exec.Command(sqlite3, p.dir.Path("pdns.sqlite3"), "PRAGMA journal_mode=WAL", ".read "+pdnsSchema).CombinedOutput()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), string(output))
	p.write("pdns.conf", fmt.Sprintf(pdnsConf, p.dir.Path(""), p.port, p.secret, p.apiPort))
	p.write("policy.lua", fmt.Sprintf(pdnsPolicy, p.dir.Path("")))
	p.start(pdnsServer, "--config-dir="+p.dir.Path(""))
	await(func() bool { return p.call(http.MethodGet, "zones", nil) == nil })
	gomega.Expect(p.call(http.MethodPost, "tsigkeys", map[string]any{"name": "trellis", "algorithm": "hmac-sha256", "key": p.secret})).To(gomega.Succeed())
	return newNameServer(p)
}

func (p *powerDNS) addZone(name string, options ZoneOptions) {
	p.configure(name, options)
	gomega.Expect(p.call(http.MethodPost, "zones", map[string]any{
		"name": name + ".", "kind": "Native", "nameservers": []string{"localhost."}, "dnssec": options.Signed, "master_tsig_key_ids": []string{"trellis."},
	})).To(gomega.Succeed())
	p.forget(name)
	await(func() bool { return p.serves(name) })
}

func (p *powerDNS) removeZones(names ...string) {
	for _, name := range names {
		gomega.Expect(p.call(http.MethodDelete, "zones/"+name+".", nil)).To(gomega.Succeed())
	}
}

func (p *powerDNS) forget(name string) {
	gomega.Expect(p.call(http.MethodPut, "cache/flush?domain="+name+".", nil)).To(gomega.Succeed())
}

func (p *powerDNS) configure(name string, options ZoneOptions) {
	var types strings.Builder
	for _, recordType := range options.Types {
		fmt.Fprintf(&types, " %d ", dns.StringToType[recordType])
	}
	p.write(name+".types", types.String())
}

func (p *powerDNS) call(method, path string, body map[string]any) error {
	content, _ := json.Marshal(body) // It holds only plain values.
	url := fmt.Sprintf("http://127.0.0.1:%d/api/v1/servers/localhost/%s", p.apiPort, path)
	request, err := http.NewRequestWithContext(context.Background(), method, url, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Close, request.Header = true, http.Header{"X-Api-Key": {p.secret}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return nil
}
