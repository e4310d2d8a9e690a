// Command floor does the least that makes the benchmark's records healthy: two patches each, while a watch
// drains. It reads no Cluster and takes no lock, so its time is the API server's. With --full it also asks the server
// for the Clusters and the conditions that Trellis needs, and still decodes nothing.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/trellis-kit/trellis/test/gardener/bench/noop"
)

const (
	group = "/apis/extensions.gardener.cloud/v1alpha1"

	claim   = `{"metadata":{"finalizers":["extensions.gardener.cloud/dnsrecord"],"annotations":{"gardener.cloud/operation":null}}}`
	success = `{"status":{"observedGeneration":1,"lastOperation":` +
		`{"type":"Create","state":"Succeeded","progress":100,"description":"Done","lastUpdateTime":%[1]q}%[2]s}}`
	conditions = `,"conditions":[` +
		`{"type":"Ready","status":"True","lastTransitionTime":%[1]q,"lastUpdateTime":%[1]q,"reason":"Succeeded","message":"The last operation succeeded."},` +
		`{"type":"Created","status":"True","lastTransitionTime":%[1]q,"lastUpdateTime":%[1]q,"reason":"Success","message":"The resource was created."}]`
)

func main() {
	full := flag.Bool("full", false, "list the Clusters, and write conditions")
	flag.Parse()
	ctx, restConfig := context.Background(), config.GetConfigOrDie()
	restConfig.QPS, restConfig.DisableCompression = -1, true
	api := kubernetes.NewForConfigOrDie(restConfig).CoreV1().RESTClient()
	resource := extensionsv1alpha1.SchemeGroupVersion.WithResource("dnsrecords")
	records := must(metadata.NewForConfigOrDie(restConfig).Resource(resource).List(ctx, metav1.ListOptions{}))
	events := must(api.Get().AbsPath(group, "dnsrecords").Param("watch", "true").Param("resourceVersion", records.ResourceVersion).Stream(ctx))
	var more string
	if *full {
		must(api.Get().AbsPath(group, "clusters").Param("limit", "500").DoRaw(ctx))
		more = fmt.Sprintf(conditions, now())
	}

	go workqueue.ParallelizeUntil(ctx, noop.Workers, len(records.Items), func(i int) {
		patch := func(subresource string, body []byte) {
			record := &records.Items[i]
			must(api.Patch(types.MergePatchType).AbsPath(group, "namespaces", record.Namespace, "dnsrecords", record.Name, subresource).Body(body).DoRaw(ctx))
		}
		patch("", []byte(claim))
		patch("status", fmt.Appendf(nil, success, now(), more))
	})
	must(io.Copy(io.Discard, events))
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
