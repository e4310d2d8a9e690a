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
        - name: cilium-agent
          image: {{ .Values.agentImage | default "example.com/agent" }}:{{ .Chart.Version }}
          {{- with .Values.k8sServiceHost }}
          env:
            - {name: KUBERNETES_SERVICE_HOST, value: {{ quote . }}}
            - {name: KUBERNETES_SERVICE_PORT, value: {{ quote $.Values.k8sServicePort }}}
          {{- end }}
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
