# It needs the cluster's kubeconfig:
#   kubectl create secret generic workload-cluster --from-file=kubeconfig=FILE
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Network
metadata:
  name: flannel
spec:
  type: flannel
  podCIDR: 10.244.0.0/16
  serviceCIDR: 10.96.0.0/12
  providerConfig:
    kubeconfigSecretName: workload-cluster
    version: v0.28.9
