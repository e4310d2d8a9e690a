# The commands and flags that the released binaries accept, hidden ones included. Add those of a new release; remove none.
- package: cmd/trellis
  switches: [--version, -v]
- package: cmd/trellis
  words: [backup]
  options:
  - --context=a
  - --include=deployments,secret/tls
  - --kubeconfig=a
  - --output=a
  - -o=a
- package: cmd/trellis
  words: [completion]
- package: cmd/trellis
  words: [completion, bash]
  switches: [--no-descriptions]
- package: cmd/trellis
  words: [completion, fish]
  switches: [--no-descriptions]
- package: cmd/trellis
  words: [completion, powershell]
  switches: [--no-descriptions]
- package: cmd/trellis
  words: [completion, zsh]
  switches: [--no-descriptions]
- package: cmd/trellis
  words: [crds]
- package: cmd/trellis
  words: [demo]
  switches: [--step]
- package: cmd/trellis
  words: [help]
- package: cmd/trellis
  words: [migrate]
  switches: [--abort, --dry-run]
  options:
  - --context=a
  - --from-context=a
  - --from-kubeconfig=a
  - --from-seed-name=a
  - --include=deployments,secret/tls
  - --kubeconfig=a
  - --parallelism=2
  - --patience=30s
  - --timeout=30s
  - --to-context=a
  - --to-kubeconfig=a
  - --to-seed-name=a
- package: cmd/trellis
  words: [new]
  options:
  - --dir=a
  - --framework-path=a
  - --kind=DNSRecord
- package: cmd/trellis
  words: [pause]
  options:
  - --context=a
  - --kubeconfig=a
  - --namespace=a
  - -n=a
- package: cmd/trellis
  words: [reconcile]
  switches: [--wait]
  options:
  - --context=a
  - --kubeconfig=a
  - --namespace=a
  - -n=a
  - --timeout=30s
- package: cmd/trellis
  words: [restore]
  switches: [--dry-run]
  options:
  - --context=a
  - --kubeconfig=a
  - --owner-check-period=30s
  - --parallelism=2
  - --patience=30s
  - --seed-name=a
  - --timeout=30s
- package: cmd/trellis
  words: [resume]
  options:
  - --context=a
  - --kubeconfig=a
  - --namespace=a
  - -n=a
- package: cmd/trellis
  words: [status]
  switches: [--all-namespaces, -A, --no-headers, --watch, -w]
  options:
  - --context=a
  - --kubeconfig=a
  - --namespace=a
  - -n=a
  - --output=json
  - -o=json
  - --selector=a=b
  - -l=a=b
- package: cmd/trellis
  words: [up]
  options:
  - --crds=a
  - --extension=a
- package: cmd/trellis
  words: [run-dns-extension]
  switches: [--adopt-unmarked, --allow-cross-namespace-secrets, --ignore-operation-annotation, --leader-election, --owner-check, --ownership-markers, --self-hosted-shoot-cluster, --version]
  options:
  - --controllers=heartbeat
  - --disable-controllers=heartbeat,healthcheck
  - --dnsrecord-max-concurrent-reconciles=2
  - --extension-classes=shoot,seed
  - --gardener-version=v1.155.2
  - --health-bind-address=0
  - --health-check-period=30s
  - --heartbeat-namespace=a
  - --heartbeat-renew-interval-seconds=2
  - --kube-api-qps=1.5
  - --kubeconfig=a
  - --leader-election-id=a
  - --leader-election-lease-duration=30s
  - --leader-election-namespace=a
  - --log-format=json
  - --log-level=info
  - --master=https://127.0.0.1:1
  - --max-concurrent-reconciles=2
  - --metrics-bind-address=0
  - --operation-timeout=30s
  - --owner-check-period=30s
  - --owner-dns-server=127.0.0.1:53
  - --pprof-bind-address=0
  - --resync-period=30s
  - --seed-name=a
  - --types=a,b
  - --worker-name=a
  - --disable-webhooks=a
  - --healthcheck-max-concurrent-reconciles=2
  - --webhook-config-mode=service
  - --webhook-config-url=a
  - --webhook-config-namespace=a
  - --webhook-config-owner-namespace=a
  - --webhook-config-service-port=443
  - --webhook-config-server-host=a
  - --webhook-config-server-port=10250
  - --webhook-config-cert-dir=a
- package: extensions/dns/cmd/trellis-dns
  switches: [--adopt-unmarked, --allow-cross-namespace-secrets, --ignore-operation-annotation, --leader-election, --owner-check, --ownership-markers, --route53-pod-credentials, --self-hosted-shoot-cluster, --version]
  options:
  - --cloudflare-api-url=http://127.0.0.1:1
  - --controllers=heartbeat
  - --disable-controllers=heartbeat,healthcheck
  - --dnsrecord-max-concurrent-reconciles=2
  - --extension-classes=shoot,seed
  - --gardener-version=v1.155.2
  - --health-bind-address=0
  - --health-check-period=30s
  - --heartbeat-namespace=a
  - --heartbeat-renew-interval-seconds=2
  - --kube-api-qps=1.5
  - --kubeconfig=a
  - --leader-election-id=a
  - --leader-election-lease-duration=30s
  - --leader-election-namespace=a
  - --log-format=json
  - --log-level=info
  - --master=https://127.0.0.1:1
  - --max-concurrent-reconciles=2
  - --metrics-bind-address=0
  - --operation-timeout=30s
  - --owner-check-period=30s
  - --owner-dns-server=127.0.0.1:53
  - --pprof-bind-address=0
  - --resync-period=30s
  - --route53-qps=1.5
  - --seed-name=a
  - --types=a,b
  - --worker-name=a
  - --disable-webhooks=a
  - --healthcheck-max-concurrent-reconciles=2
  - --webhook-config-mode=service
  - --webhook-config-url=a
  - --webhook-config-namespace=a
  - --webhook-config-owner-namespace=a
  - --webhook-config-service-port=443
  - --webhook-config-server-host=a
  - --webhook-config-server-port=10250
  - --webhook-config-cert-dir=a
- package: extensions/cni/cmd/trellis-cni
  switches: [--allow-cross-namespace-secrets, --allow-insecure-kubeconfigs, --allow-kubeconfig-proxies, --chart-plain-http, --ignore-operation-annotation, --leader-election, --owner-check, --self-hosted-shoot-cluster, --version]
  options:
  - --chart-repository=cilium=https://charts.example.test
  - --controllers=heartbeat
  - --default-values=cilium=/dev/null
  - --default-version=cilium=1.17.0
  - --disable-controllers=heartbeat,healthcheck
  - --extension-classes=shoot,seed
  - --gardener-version=v1.155.2
  - --health-bind-address=0
  - --health-check-period=30s
  - --heartbeat-namespace=a
  - --heartbeat-renew-interval-seconds=2
  - --kube-api-qps=1.5
  - --kubeconfig=a
  - --leader-election-id=a
  - --leader-election-lease-duration=30s
  - --leader-election-namespace=a
  - --legacy-object=cilium=HelmRelease.helm.toolkit.fluxcd.io/cilium
  - --log-format=json
  - --log-level=info
  - --master=https://127.0.0.1:1
  - --max-concurrent-reconciles=2
  - --metrics-bind-address=0
  - --network-max-concurrent-reconciles=2
  - --operation-timeout=30s
  - --owner-check-period=30s
  - --owner-dns-server=127.0.0.1:53
  - --pprof-bind-address=0
  - --registry-overwrite=a
  - --remote-timeout=30s
  - --resync-period=30s
  - --seed-name=a
  - --types=a,b
  - --worker-name=a
  - --disable-webhooks=a
  - --healthcheck-max-concurrent-reconciles=2
  - --webhook-config-mode=service
  - --webhook-config-url=a
  - --webhook-config-namespace=a
  - --webhook-config-owner-namespace=a
  - --webhook-config-service-port=443
  - --webhook-config-server-host=a
  - --webhook-config-server-port=10250
  - --webhook-config-cert-dir=a
- package: extensions/plant/cmd/trellis-plant
  switches: [--allow-cross-namespace-secrets, --allow-insecure-kubeconfigs, --allow-kubeconfig-proxies, --ignore-operation-annotation, --leader-election, --owner-check, --self-hosted-shoot-cluster, --version]
  options:
  - --controllers=heartbeat
  - --disable-controllers=heartbeat,healthcheck
  - --extension-classes=shoot,seed
  - --gardener-version=v1.155.2
  - --health-bind-address=0
  - --health-check-period=30s
  - --heartbeat-namespace=a
  - --heartbeat-renew-interval-seconds=2
  - --kube-api-qps=1.5
  - --kubeconfig=a
  - --leader-election-id=a
  - --leader-election-lease-duration=30s
  - --leader-election-namespace=a
  - --log-format=json
  - --log-level=info
  - --master=https://127.0.0.1:1
  - --max-concurrent-reconciles=2
  - --metrics-bind-address=0
  - --operation-timeout=30s
  - --owner-check-period=30s
  - --owner-dns-server=127.0.0.1:53
  - --plant-max-concurrent-reconciles=2
  - --pprof-bind-address=0
  - --remote-timeout=30s
  - --resync-period=30s
  - --seed-name=a
  - --types=a,b
  - --worker-name=a
  - --disable-webhooks=a
  - --healthcheck-max-concurrent-reconciles=2
  - --webhook-config-mode=service
  - --webhook-config-url=a
  - --webhook-config-namespace=a
  - --webhook-config-owner-namespace=a
  - --webhook-config-service-port=443
  - --webhook-config-server-host=a
  - --webhook-config-server-port=10250
  - --webhook-config-cert-dir=a
- package: extensions/seedsync/cmd/trellis-seedsync
  switches: [--allow-cross-namespace-secrets, --allow-insecure-kubeconfigs, --allow-kubeconfig-proxies, --ignore-operation-annotation, --leader-election, --owner-check, --self-hosted-shoot-cluster, --version]
  options:
  - --controllers=heartbeat
  - --disable-controllers=heartbeat,healthcheck
  - --extension-classes=shoot,seed
  - --gardener-version=v1.155.2
  - --health-bind-address=0
  - --health-check-period=30s
  - --heartbeat-namespace=a
  - --heartbeat-renew-interval-seconds=2
  - --kube-api-qps=1.5
  - --kubeconfig=a
  - --leader-election-id=a
  - --leader-election-lease-duration=30s
  - --leader-election-namespace=a
  - --log-format=json
  - --log-level=info
  - --master=https://127.0.0.1:1
  - --max-concurrent-reconciles=2
  - --metrics-bind-address=0
  - --namespace=a
  - --operation-timeout=30s
  - --owner-check-period=30s
  - --owner-dns-server=127.0.0.1:53
  - --pprof-bind-address=0
  - --remote-timeout=30s
  - --resync-period=30s
  - --seed-max-concurrent-reconciles=2
  - --seed-name=a
  - --types=a,b
  - --worker-name=a
  - --disable-webhooks=a
  - --healthcheck-max-concurrent-reconciles=2
  - --webhook-config-mode=service
  - --webhook-config-url=a
  - --webhook-config-namespace=a
  - --webhook-config-owner-namespace=a
  - --webhook-config-service-port=443
  - --webhook-config-server-host=a
  - --webhook-config-server-port=10250
  - --webhook-config-cert-dir=a
- package: extensions/secretsync/cmd/trellis-secretsync
  switches: [--allow-cross-namespace-secrets, --allow-insecure-kubeconfigs, --allow-kubeconfig-proxies, --ignore-operation-annotation, --leader-election, --owner-check, --self-hosted-shoot-cluster, --version]
  options:
  - --controllers=heartbeat
  - --disable-controllers=heartbeat,healthcheck
  - --extension-classes=shoot,seed
  - --gardener-version=v1.155.2
  - --health-bind-address=0
  - --health-check-period=30s
  - --heartbeat-namespace=a
  - --heartbeat-renew-interval-seconds=2
  - --kube-api-qps=1.5
  - --kubeconfig=a
  - --leader-election-id=a
  - --leader-election-lease-duration=30s
  - --leader-election-namespace=a
  - --log-format=json
  - --log-level=info
  - --master=https://127.0.0.1:1
  - --max-concurrent-reconciles=2
  - --metrics-bind-address=0
  - --namespace=a
  - --operation-timeout=30s
  - --owner-check-period=30s
  - --owner-dns-server=127.0.0.1:53
  - --pprof-bind-address=0
  - --remote-timeout=30s
  - --resync-period=30s
  - --seed-name=a
  - --types=a,b
  - --worker-name=a
  - --disable-webhooks=a
  - --healthcheck-max-concurrent-reconciles=2
  - --webhook-config-mode=service
  - --webhook-config-url=a
  - --webhook-config-namespace=a
  - --webhook-config-owner-namespace=a
  - --webhook-config-service-port=443
  - --webhook-config-server-host=a
  - --webhook-config-server-port=10250
  - --webhook-config-cert-dir=a
