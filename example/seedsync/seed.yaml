# First: kubectl -n trellis-system create secret generic europe --from-file=kubeconfig=FILE
apiVersion: trellis.dev/v1alpha1
kind: Seed
metadata:
  name: europe
  namespace: trellis-system
  labels:
    example.test/tier: production
spec:
  secretRef:
    name: europe
  exposeStrategy: LoadBalancer
