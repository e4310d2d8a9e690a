# First: kubectl create secret generic edge --from-file=kubeconfig=FILE
apiVersion: trellis.dev/v1alpha1
kind: Plant
metadata:
  name: edge
spec:
  secretRef:
    name: edge
  endpoints:
  - name: dashboard
    url: https://dashboard.edge.example.test
    purpose: monitoring
