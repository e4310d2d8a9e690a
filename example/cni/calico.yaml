# It needs the cluster's kubeconfig:
#   kubectl create secret generic workload-cluster --from-file=kubeconfig=FILE
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Network
metadata:
  name: calico
spec:
  type: calico
  podCIDR: 192.168.0.0/16
  serviceCIDR: 10.96.0.0/12
  providerConfig:
    kubeconfigSecretName: workload-cluster
    version: v3.32.1
