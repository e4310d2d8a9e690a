package fleet_test

import (
	"context"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var permissionRow = regexp.MustCompile("(?m)^\\| `([a-z]+)\\.?([a-z0-9.]*)(/status)?`([^|]*)\\|([^|]*)\\|([^|]*)\\|([^|]*)\\|$")

// documentedRules reads an extension's column in the manual, and returns the rules by namespace.
func documentedRules(extension, namespace string, onHub bool) map[string][]rbacv1.PolicyRule {
	GinkgoHelper()
	page, err := os.ReadFile(testenv.Root("docs/reference/fleet.md"))
	Expect(err).NotTo(HaveOccurred())
	_, tables, _ := strings.Cut(string(page), "| On the hub |")
	table, remote, _ := strings.Cut(tables, "| With the kubeconfig |")
	if !onHub {
		table = remote
	}
	rules := map[string][]rbacv1.PolicyRule{}
	for _, row := range permissionRow.FindAllStringSubmatch(table, -1) {
		resource, group, where := row[1]+row[3], row[2], row[4]
		verbs := strings.TrimSpace(row[5+slices.Index([]string{"plant", "seedsync", "secretsync"}, extension)])
		if verbs == "" || strings.HasPrefix(verbs, "(") {
			continue
		}
		scope := namespace
		// A seed's namespace is yet to be made.
		if !onHub || resource == "namespaces" || resource == "clusters" || extension == "plant" && !strings.Contains(where, "Lease") {
			scope = ""
		}
		rules[scope] = append(rules[scope], rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: strings.Split(verbs, ", ")})
	}
	return rules
}

// documentedAccess returns credentials that have just the permissions that the manual gives the extension.
func documentedAccess(ctx context.Context, server *testenv.Seed, extension, namespace string) *rest.Config {
	GinkgoHelper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: extension + "-"}}
	Expect(server.Client.Create(ctx, account)).To(Succeed())
	for scope, granted := range documentedRules(extension, namespace, server == hub) {
		grant(ctx, server, account, scope, granted)
	}
	request := &authenticationv1.TokenRequest{}
	Expect(server.Client.SubResource("token").Create(ctx, account, request)).To(Succeed())
	config := rest.AnonymousClientConfig(server.Config())
	config.BearerToken = request.Status.Token
	return config
}

func grant(ctx context.Context, server *testenv.Seed, account *corev1.ServiceAccount, namespace string, rules []rbacv1.PolicyRule) {
	GinkgoHelper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: account.Name + namespace}, Rules: rules}
	Expect(server.Client.Create(ctx, role)).To(Succeed())
	meta, ref := metav1.ObjectMeta{Namespace: namespace, Name: role.Name}, rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: account.Namespace, Name: account.Name}}
	if namespace == "" {
		Expect(server.Client.Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects})).To(Succeed())
	} else {
		Expect(server.Client.Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects})).To(Succeed())
	}
}

func kubeconfigOf(config *rest.Config) []byte {
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"it": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"me": {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:  map[string]*clientcmdapi.Context{"it": {Cluster: "it", AuthInfo: "me"}}, CurrentContext: "it",
	})
	Expect(err).NotTo(HaveOccurred())
	return text
}

// via returns the same credentials for another address.
func via(host string, config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host = host
	return config
}

// silentCluster is a listener that never answers.
func silentCluster(cleanUp func(func())) *rest.Config {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	cleanUp(func() { _ = listener.Close() })
	return &rest.Config{Host: "https://" + listener.Addr().String(), BearerToken: "unheard"}
}
