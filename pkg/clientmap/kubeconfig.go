package clientmap

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const saveAgain = "save it again with: kubectl config view --minify --flatten"

// parse builds the configuration by hand, from the allowed fields alone. clientcmd's builder opens files, and
// falls back to the pod's own credentials.
func parse(kubeconfig []byte, opts Options) (*rest.Config, error) {
	file, err := load(kubeconfig)
	if err != nil {
		return nil, err
	}
	if err := validate(file, opts); err != nil {
		return nil, err
	}
	cluster, user, err := selectContext(file)
	if err != nil {
		return nil, err
	}
	server, _ := serverURL(cluster.Server) // It has been validated, as has the proxy.
	config := &rest.Config{Host: server.String(), DisableCompression: cluster.DisableCompression}
	if cluster.ProxyURL != "" {
		proxy, _ := url.Parse(cluster.ProxyURL)
		config.Proxy = http.ProxyURL(proxy)
	}
	if server.Scheme == "https" { // Like kubectl, send no credential in the clear.
		config.BearerToken, config.Username, config.Password = tokenOf(user), user.Username, user.Password
		config.TLSClientConfig = rest.TLSClientConfig{
			Insecure: cluster.InsecureSkipTLSVerify, ServerName: cluster.TLSServerName,
			CAData: cluster.CertificateAuthorityData, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		}
	}
	return config, nil
}

// pastedHeader is what comes along when a token is copied from a request.
var pastedHeader = regexp.MustCompile(`(?i)^(authorization:\s*)?bearer\s+`)

func tokenOf(user *clientcmdapi.AuthInfo) string {
	return pastedHeader.ReplaceAllString(strings.TrimSpace(user.Token), "")
}

func load(kubeconfig []byte) (*clientcmdapi.Config, error) {
	text := yamlfile.UTF8(kubeconfig)
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty; store the output of: kubectl config view --minify --flatten")
	}
	if err := yamlfile.Check(text, yamlfile.Kubeconfig); err != nil {
		return nil, cmp.Or(slipIn(text), fmt.Errorf("%w; or %s", err, saveAgain))
	}
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, cmp.Or(slipIn(text), describeSyntax(err))
	}
	return file, nil
}

var (
	// The parser's errors quote the file, credentials included, so only these parts are passed on.
	quotable = regexp.MustCompile(`line \d+|duplicate name "[^"]*"|illegal base64 data`)
	field    = regexp.MustCompile(`struct field \w*\.([\w.-]+)`)
)

// slipIn names a mistake in storing the file, or returns nil.
func slipIn(text []byte) error {
	if decoded, err := base64.StdEncoding.DecodeString(string(bytes.TrimSpace(text))); err == nil && bytes.Contains(decoded, []byte("clusters")) {
		return errors.New("it is base64-encoded twice; encode it once under data, or not at all under stringData")
	}
	if bytes.Contains(text, []byte("DATA+OMITTED")) {
		return errors.New("its certificates read DATA+OMITTED; " + saveAgain)
	}
	return nil
}

func describeSyntax(err error) error {
	if runtime.IsNotRegisteredError(err) {
		return errors.New("its kind or apiVersion is wrong; they must be Config and v1")
	}
	place := quotable.FindString(err.Error())
	if match := field.FindStringSubmatch(err.Error()); match != nil {
		place = cmp.Or(place, "field "+match[1])
	}
	if place != "" {
		place = " (" + place + ")"
	}
	return fmt.Errorf("it is not a valid kubeconfig in YAML or JSON%s; %s", place, saveAgain)
}

func selectContext(file *clientcmdapi.Config) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	name, names := file.CurrentContext, slices.Sorted(maps.Keys(file.Contexts))
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	context := file.Contexts[name]
	switch {
	case len(names) == 0:
		return nil, nil, errors.New("contexts is empty; add one that names the cluster and the user")
	case context == nil:
		return nil, nil, fmt.Errorf("current-context is %q; set it to one of %q", name, names)
	case file.Clusters[context.Cluster] == nil:
		return nil, nil, fmt.Errorf("contexts[%s].cluster is %q; set it to one of %q", name, context.Cluster, slices.Sorted(maps.Keys(file.Clusters)))
	case file.AuthInfos[context.AuthInfo] == nil && context.AuthInfo != "":
		return nil, nil, fmt.Errorf("contexts[%s].user is %q; set it to one of %q", name, context.AuthInfo, slices.Sorted(maps.Keys(file.AuthInfos)))
	}
	return file.Clusters[context.Cluster], cmp.Or(file.AuthInfos[context.AuthInfo], &clientcmdapi.AuthInfo{}), nil
}
