{{- define "trellis.monitoring" -}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "trellis.metricsService" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "trellis.selector" . | nindent 4 }}
  {{- if (.Values.gardener).version }}
  {{- /* A seed denies all traffic that no such annotation asks for. */}}
  annotations:
    networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports: '[{"port":8080,"protocol":"TCP"}]'
    networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}}]'
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
  {{- end }}
spec:
  clusterIP: None
  selector: {{- include "trellis.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if (.Values.monitoring).enabled }}
{{- $metadata := include "trellis.metadata" . | fromYaml | merge (dict "labels" (deepCopy (.Values.monitoring.labels | default dict))) | toYaml | nindent 2 }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- $metadata }}
spec:
  selector:
    matchLabels: {{- include "trellis.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- $metadata }}
spec:
  groups:
    - name: {{ include "trellis.name" . }}
      rules: {{- include "trellis.alerts" . | trim | nindent 8 }}
{{- end }}
{{- end }}

{{/* It gives way to the webhooks' Service, whose name is fixed. */}}
{{- define "trellis.metricsService" -}}
{{- $name := include "trellis.name" . -}}
{{- ternary (printf "%s-metrics" (trunc 55 $name)) $name (eq $name (include "trellis.webhookName" .)) -}}
{{- end }}

{{/* A ServiceMonitor's targets have the Service's name as their job. */}}
{{- define "trellis.job" -}}
job="{{ include "trellis.metricsService" . }}", namespace="{{ .Release.Namespace }}"
{{- end }}

{{- define "trellis.alerts" }}
{{- $job := include "trellis.job" . }}
- alert: TrellisNoLeader
  expr: absent(leader_election_master_status{ {{- $job -}} } == 1)
  for: 5m
  labels: {severity: critical}
  annotations: {summary: "No replica of {{ include "trellis.name" . }} leads, so nothing is reconciled."}
- alert: TrellisAPIRequestsFailing
  expr: sum by (job, namespace, code) (rate(rest_client_requests_total{ {{- $job }}, code=~"401|403|5..|<error>"}[10m])) > 0.1
  for: 30m
  labels: {severity: warning}
  annotations: {summary: "Requests of {{ include "trellis.name" . }} to an API server keep failing; see its log."}
- alert: TrellisQueueBacklog
  {{- /* A standby's queue is full too, since its caches are warm. */}}
  expr: |-
    sum by (job, namespace, pod) (workqueue_depth{ {{- $job -}} }) > 100
      and on (pod) leader_election_master_status{ {{- $job -}} } == 1
  for: 30m
  labels: {severity: warning}
  annotations: {summary: "Work is piling up in {{ include "trellis.name" . }}; add workers or shards."}
{{- with include "extension.kind" . }}
- alert: TrellisObjectsFailing
  expr: sum by (job, namespace, type) (max_over_time(trellis_objects{ {{- $job }}, state="error"}[2m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations: {summary: "{{ . }} objects keep failing; run: trellis status -A"}
- alert: TrellisOperationsFailing
  expr: |-
    sum by (job, namespace, type) (rate(trellis_operations_total{ {{- $job }}, result="error"}[15m]))
      / sum by (job, namespace, type) (rate(trellis_operations_total{ {{- $job -}} }[15m])) > 0.5
  for: 15m
  labels: {severity: warning}
  annotations: {summary: "Most operations on {{ . }} objects fail; run: trellis status -A"}
- alert: TrellisOperationsSlow
  expr: histogram_quantile(0.9, sum by (job, namespace, type, le) (rate(trellis_operation_duration_seconds_bucket{ {{- $job -}} }[15m]))) > 80
  for: 30m
  labels: {severity: warning}
  annotations: {summary: "A tenth of the operations on {{ . }} objects take over 80 seconds."}
{{- end }}
{{- include "extension.alerts" . }}
{{- end }}
