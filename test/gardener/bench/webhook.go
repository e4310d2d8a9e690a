package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// reviews is how many requests a run makes.
	reviews = 2000
	// usualVolumes is about how many gardenlet gives kube-apiserver. It has three times as many flags.
	usualVolumes = 20
)

// webhook times a control-plane hook that reads the Cluster. It plays the API server, whose own work would hide the difference.
func (b *bench) webhook(ctx context.Context) ([]row, error) {
	if err := b.prepare(ctx, work{b.records, b.namespaces, largeProfileKB}); err != nil {
		return nil, err
	}
	bare, err := b.webhookRows(ctx, 0)
	if err != nil {
		return nil, err
	}
	whole, err := b.webhookRows(ctx, usualVolumes)
	return append(bare, whole...), err
}

func (b *bench) webhookRows(ctx context.Context, volumes int) ([]row, error) {
	bodies, err := b.newReviews(ctx, volumes)
	if err != nil {
		return nil, err
	}
	served := samples{}
	err = b.interleave(func(who contestant) error {
		if who == floor {
			return nil
		}
		return served.add(who)(b.serveReviews(ctx, who, bodies))
	})
	title := fmt.Sprintf("Webhook, requests of %d KB: ", len(bodies[0])/1000)
	return []row{
		served.row(title+"median latency", "%.2f ms", func(s sample) float64 { return 1000 * s.medianSeconds }),
		served.row(title+"p99 latency", "%.2f ms", func(s sample) float64 { return 1000 * s.seconds }).timesLess(3),
		served.row(title+"CPU time of one", "%.2f ms", func(s sample) float64 { return 1000 * s.cpuSeconds / reviews }).timesLess(5),
		served.row(title+"peak memory", "%.0f MiB", peakMemory),
	}, err
}

// serveReviews returns the 99th percentile as the sample's time, and the CPU time without that of the start.
func (b *bench) serveReviews(ctx context.Context, who contestant, bodies [][]byte) (s sample, err error) {
	address, err := freeAddress()
	if err != nil {
		return s, err
	}
	host, port, _ := net.SplitHostPort(address)
	registration := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "gardener-extension-bench"}}
	if err := b.client.Delete(ctx, registration); client.IgnoreNotFound(err) != nil {
		return s, err
	}
	p, ctx, err := b.start(ctx, who+webhookSuffix, "webhook", []string{
		"--webhook-config-mode=url", "--webhook-config-url=" + address, "--webhook-config-cert-dir=" + b.tether.Path("certificates"),
		"--webhook-config-server-host=" + host, "--webhook-config-server-port=" + port,
	})
	if err != nil {
		return s, err
	}
	defer p.stop()
	ask, err := b.awaitWebhook(ctx, registration, bodies[0])
	if err := errors.Join(err, p.awaitIdle(ctx)); err != nil {
		return s, errors.Join(err, context.Cause(ctx))
	}
	before, _, err := p.usage()
	latencies := make([]time.Duration, reviews)
	for i := 0; i < reviews && err == nil; i++ {
		latencies[i], err = ask(bodies[i%len(bodies)])
	}
	if err != nil {
		return s, errors.Join(err, context.Cause(ctx))
	}
	slices.Sort(latencies)
	s.medianSeconds, s.seconds = latencies[reviews/2].Seconds(), latencies[reviews*99/100-1].Seconds()
	s.cpuSeconds, s.peakMiB, err = p.usage()
	s.cpuSeconds -= before
	log.Printf("%-8s webhook, requests of %d KB: median %.2f ms, p99 %.2f ms, CPU %.2f s", who, len(bodies[0])/1000, 1000*s.medianSeconds, 1000*s.seconds, s.cpuSeconds)
	return s, err
}

// awaitWebhook returns, once the registered webhook has answered, a function that times one request to it.
func (b *bench) awaitWebhook(ctx context.Context, registration *admissionregistrationv1.MutatingWebhookConfiguration, first []byte) (ask func([]byte) (time.Duration, error), err error) {
	var lastErr error
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		if lastErr = b.client.Get(ctx, client.ObjectKeyFromObject(registration), registration); lastErr != nil {
			return false, nil //nolint:nilerr // The process has yet to register.
		}
		target := registration.Webhooks[0].ClientConfig
		caller, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: target.CABundle, NextProtos: []string{"http/1.1"}}})
		if err != nil {
			return false, err
		}
		ask = func(body []byte) (time.Duration, error) { return timeReview(caller, *target.URL, body) }
		_, lastErr = ask(first)
		return lastErr == nil, nil
	})
	return ask, errors.Join(err, lastErr)
}

func timeReview(caller *http.Client, url string, body []byte) (time.Duration, error) {
	started := time.Now()
	response, err := caller.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	took := time.Since(started)
	var review admissionv1.AdmissionReview
	if err != nil || json.Unmarshal(reply, &review) != nil || review.Response == nil || !bytes.Contains(review.Response.Patch, []byte("--region=region-0")) {
		return 0, errors.Join(err, fmt.Errorf("the reply has no patch with the Shoot's region: %s", reply))
	}
	return took, nil
}

// newReviews returns an update of kube-apiserver for each shoot. The objects have the defaults and managed fields of a real server.
func (b *bench) newReviews(ctx context.Context, volumes int) ([][]byte, error) {
	bodies, kind := make([][]byte, b.namespaces), appsv1.SchemeGroupVersion.WithKind("Deployment")
	return bodies, inParallel(b.namespaces, func(i int) error {
		deployment := newAPIServer(namespaceName(i), volumes)
		if err := b.client.Create(ctx, deployment, client.DryRunAll); err != nil {
			return err
		}
		deployment.SetGroupVersionKind(kind)
		old := deployment.DeepCopy()
		old.Spec.Template.Spec.Containers[0].Args = append(old.Spec.Template.Spec.Containers[0].Args, "--region=region-0")
		review := admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
			UID: uuid.NewUUID(), Kind: metav1.GroupVersionKind(kind), Operation: admissionv1.Update, Namespace: deployment.Namespace, Name: deployment.Name,
			Object: runtime.RawExtension{Object: deployment}, OldObject: runtime.RawExtension{Object: old},
		}}
		review.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"))
		var err error
		bodies[i], err = json.Marshal(review)
		return err
	})
}

func newAPIServer(namespace string, volumes int) *appsv1.Deployment {
	labels := map[string]string{"app": "kubernetes", "role": "apiserver"}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kube-apiserver", Labels: labels}}
	deployment.Spec.Selector, deployment.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	pod := &deployment.Spec.Template.Spec
	container := corev1.Container{Name: "kube-apiserver", Image: "registry.example.test/kube-apiserver:v1.34.3"}
	container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("500Mi")}
	for i := range 3 * volumes {
		container.Args = append(container.Args, fmt.Sprintf("--setting-number-%d=/srv/kubernetes/value-%[1]d", i))
	}
	for i := range volumes {
		name := fmt.Sprint("credential-", i)
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/srv/kubernetes/" + name})
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name + "-0123abcd"}}})
	}
	pod.Containers = []corev1.Container{container}
	return deployment
}
