apiVersion: v1
kind: Namespace
metadata:
  name: shoot--dev--cloud
  labels:
    gardener.cloud/role: shoot
