apiVersion: extensions.gardener.cloud/v1alpha1
kind: Extension
metadata:
  name: addon
spec:
  type: addon
  providerConfig:
    greeting: Good morning
