# Copied to every Seed in trellis-system. The annotation's value is for the copy's readers.
apiVersion: v1
kind: Secret
metadata:
  name: chart-repository
  namespace: trellis-system
  annotations:
    trellis.dev/secret-type: helm
type: kubernetes.io/basic-auth
stringData:
  username: reader
  password: replace this
