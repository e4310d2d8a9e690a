package incidents_test

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const day = 24 * time.Hour

// lease is held, and announces nothing.
func lease(name string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: tenant("default").meta(name), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("someone"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
}

func token(age, left time.Duration) *clientcmdapi.AuthInfo {
	claims := fmt.Appendf(nil, `{"iat":%d,"exp":%d}`, time.Now().Add(-age).Unix(), time.Now().Add(left).Unix())
	return &clientcmdapi.AuthInfo{Token: "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".signature"}
}

func certificate(age, left time.Duration) *clientcmdapi.AuthInfo {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-age), NotAfter: time.Now().Add(left)}
	der := must(x509.CreateCertificate(nil, template, template, key.Public(), key))
	return &clientcmdapi.AuthInfo{ClientCertificateData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
}

var _ = Describe("trellis doctor", func() {
	var (
		t      tenant
		doctor string
	)
	BeforeEach(func(ctx context.Context) {
		needSeed()
		t = tenant(seed.Namespace(ctx))
		doctor = "doctor -n " + t.String()
	})

	It("finds credentials that are about to expire, and shows none of them", func(ctx context.Context) {
		for name, user := range map[string]*clientcmdapi.AuthInfo{
			"a-expired": token(day, -time.Hour), "b-short": token(0, time.Hour), "c-old": certificate(350*day, 15*day),
			"d-new": certificate(0, 15*day), "e-long": token(10*365*day, 40*day), "f-opaque": {Token: "not.a.jwt"},
		} {
			plant := t.plant(name)
			plant.Spec.SecretRef.Key = "value"
			text := kubeconfig(func(c *clientcmdapi.Config) { c.AuthInfos["seed-a"], c.AuthInfos["unused"] = user, token(day, -day) })
			create(ctx, plant, t.secret(name, map[string][]byte{"value": append([]byte("\ufeff"), text...)}))
			DeferCleanup(seed.Client.Delete, plant)
		}
		Expect(trellis(doctor)).To(And(HaveField("Out", Not(ContainSubstring("e30."))), prints(1, "Kubeconfigs: 3 problems",
			`token .*/a-expired expired \w+ ago.* plant/a-expired`, `token .*/b-short expires in`, `client certificate .*/c-old expires in 1\dd`)))
		Expect(trellis(doctor + " --expires-within 480h")).To(prints(1, "Kubeconfigs: 4 problems"))
	})

	It("finds terminating Secrets that an extension holds, and no others", func(ctx context.Context) {
		for name, finalizer := range map[string]string{"ours": "trellis.dev/dnsrecord.unserved", "theirs": "example.test/keep"} {
			secret := t.secret(name, nil)
			secret.Finalizers = []string{finalizer}
			create(ctx, secret)
			Expect(seed.Client.Delete(ctx, secret)).To(Succeed())
		}
		create(ctx, t.record("www", "unserved", "ours"))
		Expect(trellis(doctor)).To(prints(1, `Secrets: 1 problem\n.*/ours has been terminating.*\n.*used by dnsrecord/www`))
	})

	It("finds a move that has stopped halfway", func(ctx context.Context) {
		for entry, verdict := range map[string]string{
			`{"version":1,"move":1,"from":"a","to":"b"}`:             "The move of the namespace " + t.String() + " is unfinished",
			`{"version":1,"move":1,"from":"backup","to":"b"}`:        "trellis restore again",
			`{"version":1,"move":1,"from":"a","to":"b","done":true}`: "Moves: ok",
		} {
			patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.String()}}, fmt.Sprintf(`{"metadata":{"annotations":{"trellis.dev/move":%q}}}`, entry))
			Expect(trellis(doctor).Out).To(ContainSubstring(verdict))
		}
	})

	It("finds two extensions on one type, and takes shards for none", func() {
		var running []extension
		for _, flag := range []string{"--leader-election-id=one", "--leader-election-id=two", "--worker-name=blue"} {
			running = append(running, startProvider("twice", flag, "--leader-election-namespace="+t.String()))
		}
		Eventually(func(ctx context.Context) ([]coordinationv1.Lease, error) {
			var list coordinationv1.LeaseList
			err := seed.Client.List(ctx, &list, client.InNamespace(t))
			return list.Items, err
		}).WithContext(context.Background()).Should(HaveLen(3))
		Expect(trellis(doctor)).To(prints(1, `Overlaps: 1 problem\n.*/one\) and .*/two\) both serve the kind Extension of type twice`))
		for _, e := range running {
			Eventually(e.Terminate()).Should(gexec.Exit(0))
		}
		Expect(seed.Client.DeleteAllOf(context.Background(), &coordinationv1.Lease{}, client.InNamespace(t))).To(Succeed())
	})

	It("finds CRDs that are missing, out of date or without status", func(ctx context.Context) {
		for kind, change := range map[string]string{"workers": "schema/openAPIV3Schema/properties/spec/properties/region", "bastions": "subresources", "containerruntimes": ""} {
			crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: kind + ".extensions.gardener.cloud"}}
			Expect(seed.Client.Get(ctx, client.ObjectKeyFromObject(crd), crd)).To(Succeed())
			whole := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: crd.Name}, Spec: *crd.Spec.DeepCopy()}
			DeferCleanup(func(ctx context.Context) {
				Expect(client.IgnoreNotFound(seed.Client.Delete(ctx, crd))).To(Succeed())
				Eventually(seed.Client.Create).WithArguments(ctx, whole).Should(Succeed())
			})
			if change == "" {
				Expect(seed.Client.Delete(ctx, crd)).To(Succeed())
			} else {
				Expect(seed.Client.Patch(ctx, crd, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/spec/versions/0/`+change+`"}]`)))).To(Succeed())
			}
		}
		soon(doctor).Should(prints(1, "CRDs: 3 problems", `workers\S+ is out of date: it lacks the field spec.region`, `bastions\S+ has no status subresource`, `containerruntimes\S+ is not installed`))
	})
})
