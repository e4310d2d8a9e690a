# Cilium in place of kube-proxy, with both IP families. It needs the cluster's kubeconfig:
#   kubectl create secret generic workload-cluster --from-file=kubeconfig=FILE
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Network
metadata:
  name: cilium
spec:
  type: cilium
  podCIDR: 172.25.0.0/16
  serviceCIDR: 10.96.0.0/12
  ipFamilies: [IPv4, IPv6]
  providerConfig:
    kubeconfigSecretName: workload-cluster
    version: 1.18.12
    proxyMode: ebpf
    apiServer: {host: api.example.com, port: 6443}
    additionalPodCIDRs: ["fd01::/48"]
    nodeCIDRMaskSizeIPv4: 24
    nodeCIDRMaskSizeIPv6: 64
    values:
      operator:
        replicas: 2
