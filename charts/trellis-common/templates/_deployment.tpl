{{- define "trellis.deployment" -}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "trellis.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 2
  selector:
    matchLabels: {{- include "trellis.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "trellis.selector" . | nindent 8 }}
        {{- if include "trellis.underGardener" . }}
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        networking.gardener.cloud/to-public-networks: allowed
        networking.gardener.cloud/to-private-networks: allowed
        {{- if .Values.reachesShoots }}
        networking.resources.gardener.cloud/to-all-shoots-kube-apiserver-tcp-443: allowed
        {{- end }}
        {{- end }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec: {{- include "trellis.pod" . | nindent 6 }}
{{- end }}

{{- define "trellis.pod" -}}
serviceAccountName: {{ include "trellis.name" . }}
{{- $seedPriority := ternary "" "gardener-system-900" (empty (.Values.gardener).seed) }}
{{- with .Values.priorityClassName | default ((.Values.gardener).runtimeCluster).priorityClassName | default $seedPriority }}
priorityClassName: {{ . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "trellis.selector" . | nindent 8 }}
{{- with pick .Values "nodeSelector" "tolerations" "affinity" "imagePullSecrets" }}
{{ toYaml . }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- with .Values.volumes }}{{ toYaml . | nindent 2 }}{{ end }}
containers:
  - {{- include "trellis.container" . | nindent 4 }}
{{- end }}

{{- define "trellis.container" -}}
{{- $image := .Values.image -}}
name: {{ .Chart.Name }}
image: {{ printf "%s:%s" (compact (list $image.registry .Chart.Name) | join "/") ($image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy | default "IfNotPresent" }}
args: {{- include "trellis.args" . | nindent 2 }}
env:
  - {name: HOME, value: /tmp}
  {{- if include "trellis.webhookName" . }}
  - {name: WEBHOOK_CONFIG_NAMESPACE, value: {{ .Release.Namespace | quote }}}
  {{- end }}
  {{- with .Values.env }}{{ toYaml . | nindent 2 }}{{ end }}
ports:
  - {name: metrics, containerPort: 8080}
  - {name: health, containerPort: 8081}
  {{- with include "trellis.webhookPort" . }}
  - {name: webhooks, containerPort: {{ . }}}
  {{- end }}
livenessProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 20
readinessProbe:
  httpGet: {path: /readyz, port: health}
  periodSeconds: 5
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- with .Values.volumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "trellis.disruptionBudget" -}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "trellis.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "trellis.selector" . | nindent 6 }}
{{- end }}
