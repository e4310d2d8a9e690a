apiVersion: v1
data:
  values.yaml: |
    # The owner's own.
    hooks: true
kind: ConfigMap
metadata:
  annotations:
    trellis.dev/format: v1
  creationTimestamp: "2026-12-26T11:26:04Z"
  labels:
    trellis.dev/managed-by: trellis-cni
    trellis.dev/type: cni
  name: trellis-cilium-values
  namespace: kube-system
  resourceVersion: "258"
  uid: 2d4098f1-a634-4349-9db7-fb584c6ed249
