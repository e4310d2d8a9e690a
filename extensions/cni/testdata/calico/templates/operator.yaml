apiVersion: apps/v1
kind: Deployment
metadata:
  name: tigera-operator
spec:
  selector:
    matchLabels: {name: tigera-operator}
  template:
    metadata:
      labels: {name: tigera-operator}
    spec:
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      containers:
        - {name: tigera-operator, image: example.com/operator}
---
apiVersion: operator.tigera.io/v1
kind: Installation
metadata:
  name: default
spec: {{ toJson .Values.installation }}
