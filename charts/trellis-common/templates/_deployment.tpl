{{- define "trellis.deployment" -}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "trellis.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 2
  {{- if .Values.hostNetwork }}
  {{- /* A further pod may find no node whose ports are free. */}}
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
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
      {{- with merge dict (.Values.podAnnotations | default dict) (include "trellis.scrapeAnnotations" . | fromYaml) }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec: {{- include "trellis.pod" . | nindent 6 }}
{{- end }}

{{- define "trellis.pod" -}}
serviceAccountName: {{ include "trellis.name" . | quote }}
{{- $seedPriority := ternary "" "gardener-system-900" (empty (.Values.gardener).seed) }}
{{- with .Values.priorityClassName | default ((.Values.gardener).runtimeCluster).priorityClassName | default $seedPriority }}
priorityClassName: {{ . }}
{{- end }}
{{ include "trellis.podSecurity" (dict "root" .) }}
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
name: {{ .Chart.Name | quote }}
image: {{ include "trellis.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
args: {{- include "trellis.args" . | nindent 2 }}
env:
  - {name: HOME, value: /tmp}
  {{- if include "trellis.webhookName" . }}
  - {name: WEBHOOK_CONFIG_NAMESPACE, value: {{ .Release.Namespace | quote }}}
  {{- end }}
  {{- with .Values.env }}{{ toYaml . | nindent 2 }}{{ end }}
ports:
  - {name: metrics, containerPort: {{ include "trellis.metricsPort" . }}}
  - {name: health, containerPort: {{ include "trellis.healthPort" . }}}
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

{{- define "trellis.image" -}}
{{- $image := .Values.image -}}
{{- /* A packaged chart has a registry already, so a repository is the whole name. */ -}}
{{- $name := $image.repository | default (compact (list (trimSuffix "/" ($image.registry | default "")) .Chart.Name) | join "/") -}}
{{- if $image.digest }}{{ $name }}{{ with $image.tag }}:{{ . }}{{ end }}@{{ $image.digest }}
{{- else }}{{ $name }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- end }}

{{/* Takes the root context, and more defaults. podSecurityContext replaces each key that it has; an empty text drops one. */}}
{{- define "trellis.podSecurity" -}}
{{- $context := merge (dict "runAsNonRoot" true "runAsUser" 65532 "runAsGroup" 65532 "seccompProfile" (dict "type" "RuntimeDefault")) (.defaults | default dict) -}}
{{- range $key, $value := .root.Values.podSecurityContext -}}
{{- if has (toJson $value) (list "null" `""`) }}{{ $_ := unset $context $key }}{{ else }}{{ $_ := set $context $key $value }}{{ end -}}
{{- end -}}
securityContext: {{- toYaml $context | nindent 2 }}
{{- if .root.Values.hostNetwork }}
hostNetwork: true
dnsPolicy: ClusterFirstWithHostNet
{{- end }}
{{- end }}

{{- define "trellis.metricsPort" }}{{ (.Values.ports).metrics | default 8080 | int }}{{ end }}

{{- define "trellis.healthPort" -}}
{{- $port := (.Values.ports).health | default 8081 | int -}}
{{- if eq (toString $port) (include "trellis.metricsPort" .) }}{{ fail "ports.metrics and ports.health are the same; give each its own" }}{{ end -}}
{{- $port -}}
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
