package webhook_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

var _ = Describe("Before anything is connected to, an App", func() {
	handler := webhook.Mutate(func(context.Context, podRequest) error { return nil })
	run := func(ctx context.Context, a *app.App, args string) error {
		return a.Run(ctx, append(strings.Fields(args), "--version"))
	}

	DescribeTable("checks the flags", func(ctx context.Context, args, message string) {
		a := app.New("test")
		webhook.Serve(a, webhook.ForControlPlane("a", handler), webhook.ForShoot(handler))
		if err := run(ctx, a, args); message == "" {
			Expect(err).NotTo(HaveOccurred())
		} else {
			Expect(err).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("hunter2")))))
		}
	},
		EntryDescription("%s: %s"),
		Entry(nil, "--disable-webhooks= --webhook-config-server-port= --webhook-config-url= --webhook-config-cert-dir=/a", ""),
		Entry(nil, "--webhook-config-mode=URL --webhook-config-url=[::1]", ""),
		Entry(nil, "--webhook-config-mode=service --disable-webhooks=*", ""),
		Entry(nil, "--disable-webhooks=*,other", `does not know "other"; choose from: *, controlplane, shoot`),
		Entry(nil, "--webhook-config-mode=ingress", "choose from: service, url, url-service"),
		Entry(nil, "--webhook-config-mode=url", "--webhook-config-url is not HOST"),
		Entry(nil, "--webhook-config-mode=url --webhook-config-url=https://ann:hunter2@a.test", "leave out the scheme"),
		Entry(nil, "--webhook-config-mode=url --webhook-config-url=a.test/path", "--webhook-config-url is not HOST"),
		Entry(nil, "--webhook-config-url=a.test", "set --webhook-config-namespace, or --webhook-config-mode=url"),
		Entry(nil, "--webhook-config-namespace=A_b", `--webhook-config-namespace="A_b"`),
		Entry(nil, "--webhook-config-server-port=65536", "up to 65535"),
		Entry(nil, "--webhook-drain-period=-1s", "negative"),
	)

	DescribeTable("refuses", func(ctx context.Context, serve func(*app.App), message string) {
		a := app.New("test")
		serve(a)
		Expect(run(ctx, a, "")).To(MatchError(ContainSubstring(message)))
	},
		Entry("two calls of Serve", func(a *app.App) { webhook.Serve(a); webhook.Serve(a) }, "one call"),
		Entry("two webhooks at one path", func(a *app.App) {
			webhook.Serve(a, webhook.ForShoot(handler), webhook.Webhook{Name: "b", Path: "/shoot", Handlers: []webhook.Handler{handler}})
		}, "same Name or Path"),
		Entry("a name that is too long for its certificates", func(a *app.App) {
			webhook.ServeWith(a, webhook.Options{Name: strings.Repeat("a", 37)}, webhook.ForShoot(handler))
		}, "webhook.Options.Name"),
		Entry("the ManagedResource of every provider", func(a *app.App) {
			webhook.ServeWith(a, webhook.Options{ShootResource: "extension-controlplane-shoot-webhooks"}, webhook.ForShoot(handler))
		}, "ShootNamespaces"),
	)
})
