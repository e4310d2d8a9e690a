apiVersion: extensions.gardener.cloud/v1alpha1
kind: Extension
metadata:
  name: card
  namespace: default
spec:
  type: hello
  providerConfig:
    to: gardeners
