apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      annotations:
      labels: {app: agent}
    spec:
      hostNetwork: true
      # The server stores neither this nor the quantity below as it is written.
      hostPID: false
      containers:
        - name: agent
          image: example.com/agent:{{ .Chart.Version }}
          resources:
            requests: {cpu: 1000m}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      hostNetwork: true
      containers:
        - {name: operator, image: example.com/operator}
