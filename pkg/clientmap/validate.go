package clientmap

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/trellis-kit/trellis/internal/netguard"
)

const (
	useToken     = "use a service account's token or a client certificate instead"
	embed        = "would read a file of the extension; embed it with: kubectl config view --minify --flatten"
	impersonates = "asks for impersonation; remove it, and use that identity's own credentials"

	// maxAddress keeps a long host from net/http, which converts it with IDNA for each request, in quadratic time.
	maxAddress = 2048
)

// rule refuses a field if it is broken.
type rule struct {
	broken           bool
	field, complaint string
}

// validate judges every entry, used or not, and reports all that it finds.
func validate(file *clientcmdapi.Config, opts Options) error {
	var findings []string
	report := func(list, name string, rules []rule) {
		for _, r := range rules {
			if r.broken {
				findings = append(findings, fmt.Sprintf("%s[%s].%s %s", list, name, r.field, r.complaint))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Clusters)) {
		report("clusters", name, clusterRules(file.Clusters[name], opts))
	}
	for _, name := range slices.Sorted(maps.Keys(file.AuthInfos)) {
		report("users", name, userRules(file.AuthInfos[name]))
	}
	if len(findings) == 0 {
		return nil
	}
	return errors.New(strings.Join(findings, ". "))
}

func userRules(user *clientcmdapi.AuthInfo) []rule {
	hasCertificate, hasKey := len(user.ClientCertificateData) > 0 || user.ClientCertificate != "", len(user.ClientKeyData) > 0 || user.ClientKey != ""
	return []rule{
		{user.Exec != nil, "exec", "would run a program; " + useToken},
		{user.AuthProvider != nil, "auth-provider", "would run a plugin; " + useToken},
		{user.TokenFile != "", "tokenFile", "would read a file of the extension; put the token itself in token"},
		{user.ClientCertificate != "", "client-certificate", embed},
		{user.ClientKey != "", "client-key", embed},
		{user.Impersonate != "", "as", impersonates},
		{user.ImpersonateUID != "", "as-uid", impersonates},
		{len(user.ImpersonateGroups) > 0, "as-groups", impersonates},
		{len(user.ImpersonateUserExtra) > 0, "as-user-extra", impersonates},
		{hasCertificate && !hasKey, "client-key-data", "is missing; add the key of the client certificate"},
		{hasKey && !hasCertificate, "client-certificate-data", "is missing; add the certificate of the client key"},
		{user.Token == "REDACTED", "token", "reads REDACTED; " + saveAgain},
		{
			strings.ContainsFunc(tokenOf(user), func(r rune) bool { return r <= ' ' || r > '~' }), "token",
			"has a space, a line break or a character outside ASCII; write the token alone, on one line",
		},
		{user.Token != "" && user.Username != "", "username", "stands beside a token; keep one of them"},
	}
}

func clusterRules(cluster *clientcmdapi.Cluster, opts Options) []rule {
	server, valid := serverURL(cluster.Server)
	address, err := netip.ParseAddr(server.Hostname())
	tooLong := fmt.Sprintf("is longer than the limit of %d bytes; write only the address there", maxAddress)
	return []rule{
		{!valid, "server", "is not an address; write it as https://HOST:PORT, without a password or a query"},
		{len(cluster.Server) > maxAddress, "server", tooLong},
		{len(cluster.ProxyURL) > maxAddress, "proxy-url", tooLong},
		{err == nil && netguard.Check(address) != nil, "server", "is a link-local or instance metadata address; name the API server"},
		{server.Scheme == "http" && !opts.AllowInsecure, "server", "is not encrypted; use https://, or have the operator set --" + flagInsecure},
		{cluster.CertificateAuthority != "", "certificate-authority", embed},
		{
			cluster.InsecureSkipTLSVerify && !opts.AllowInsecure, "insecure-skip-tls-verify",
			"lets anyone pose as the server; give certificate-authority-data instead, or have the operator set --" + flagInsecure,
		},
		{cluster.ProxyURL != "" && !opts.AllowProxy, "proxy-url", "redirects the traffic; remove it, or have the operator set --" + flagProxy},
		{cluster.ProxyURL != "" && !isProxy(cluster.ProxyURL), "proxy-url", "is not an address; begin it with http://, https:// or socks5://"},
	}
}

// serverURL takes an address without a scheme for https. The result is never nil.
func serverURL(server string) (parsed *url.URL, valid bool) {
	if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
		server = "https://" + server
	}
	parsed, err := url.Parse(server)
	if err != nil {
		return &url.URL{}, false
	}
	return parsed, (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Hostname() != "" &&
		parsed.User == nil && parsed.RawQuery == "" && parsed.Fragment == ""
}

func isProxy(address string) bool {
	proxy, err := url.Parse(address)
	return err == nil && proxy.Host != "" && slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme)
}
