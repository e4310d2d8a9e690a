{{- define "trellis.monitoring" -}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "trellis.metricsService" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "trellis.selector" . | nindent 4 }}
  {{- if (.Values.gardener).version }}
  {{- /* A seed denies all traffic that no such annotation asks for. */}}
  annotations:
    networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports: '[{"port":{{ include "trellis.metricsPort" . }},"protocol":"TCP"}]'
    networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}}]'
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
  {{- end }}
spec:
  clusterIP: None
  selector: {{- include "trellis.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ include "trellis.metricsPort" . }}, targetPort: metrics}
{{- if (.Values.monitoring).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "trellis.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "trellis.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .Values.monitoring.interval | default "15s" }}}
{{ include "trellis.rules" (dict "root" . "rules" (include "trellis.alerts" .)) }}
{{- end }}
{{- if ((.Values.monitoring).dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "trellis.name" . }}-dashboard
  namespace: {{ .Values.monitoring.dashboard.namespace | default .Release.Namespace | quote }}
  labels: {{- merge (include "trellis.selector" . | fromYaml) (.Values.monitoring.dashboard.labels | default (dict "grafana_dashboard" "1")) | toYaml | nindent 4 }}
data:
  trellis.json: {{ (index .Subcharts "trellis-common").Files.Get "dashboard.json" | toJson }}
{{- end }}
{{- end }}

{{/* It gives way to the webhooks' Service, whose name is fixed. */}}
{{- define "trellis.metricsService" -}}
{{- $name := include "trellis.name" . -}}
{{- ternary (printf "%s-metrics" (trunc 55 $name)) $name (eq $name (include "trellis.webhookName" .)) -}}
{{- end }}

{{/* The pod annotations by which a seed's Prometheus finds an extension. */}}
{{- define "trellis.scrapeAnnotations" -}}
{{- if (.Values.gardener).version -}}
prometheus.io/scrape: "true"
prometheus.io/port: {{ include "trellis.metricsPort" . | quote }}
prometheus.io/name: {{ include "trellis.metricsService" . }}
{{- end -}}
{{- end }}
