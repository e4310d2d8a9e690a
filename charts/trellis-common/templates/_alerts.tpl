{{/* A ServiceMonitor's targets have the Service's name as their job, and so have those of Gardener's Prometheus. */}}
{{- define "trellis.job" -}}
job="{{ include "trellis.metricsService" . }}", namespace="{{ .Release.Namespace }}"
{{- end }}

{{/* Rules for trellis.rules. Each tells one cause from the others. */}}
{{- define "trellis.alerts" }}
{{- $job := include "trellis.job" . }}
{{- $name := include "trellis.name" . }}
- alert: TrellisNoLeader
  expr: |-
    max by (job, namespace) (leader_election_master_status{ {{- $job -}} }) == 0
      or absent(leader_election_master_status{ {{- $job -}} })
  for: 30s
  labels: {severity: critical}
  annotations: {summary: "No replica of {{ $name }} leads, so nothing is reconciled."}
- alert: TrellisAPIRequestsFailing
  expr: sum by (job, namespace, code) (rate(rest_client_requests_total{ {{- $job }}, code=~"401|403|5..|<error>"}[10m])) > THRESHOLD
  threshold: 0.1
  for: 30m
  annotations: {summary: "Requests of {{ $name }} to an API server keep failing; see its log."}
- alert: TrellisQueueBacklog
  {{- /* A standby's queue is full too, since its caches are warm. */}}
  expr: |-
    sum by (job, namespace, pod) (workqueue_depth{ {{- $job -}} }) > THRESHOLD
      and on (pod) leader_election_master_status{ {{- $job -}} } == 1
  threshold: 100
  for: 30m
  annotations: {summary: "Work is piling up in {{ $name }}; add workers or shards."}
{{- with include "extension.kind" . }}
{{- $look := "run: trellis status -A --failing" }}
- alert: TrellisBackendDown
  {{- /* A cluster that does not answer shows in the health or the errors of its objects. */}}
  expr: min by (job, namespace, type, backend) (trellis_backend_up{ {{- $job }}, type!="kubernetes"}) == 0
  for: 15s
  labels: {severity: critical}
  annotations: {summary: "The backend {{ `{{ $labels.backend }}` }} does not answer {{ $name }}; {{ $look }}"}
- alert: TrellisObjectsUnhealthy
  expr: sum by (job, namespace, kind, type, condition) (trellis_health_conditions{ {{- $job }}, status=~"False|Unknown"}) > THRESHOLD
  threshold: 0
  for: 15s
  annotations: {summary: "{{ . }} objects fail the health check {{ `{{ $labels.condition }}` }}; {{ $look }}"}
- alert: TrellisTerminalErrors
  expr: sum by (job, namespace, kind, type, code) (trellis_objects_failing{ {{- $job }}, retry="false"}) > THRESHOLD
  threshold: 0
  for: 15s
  annotations: {summary: "{{ . }} objects have failed with {{ `{{ $labels.code }}` }}, and are not tried again; {{ $look }}"}
- alert: TrellisObjectsFailing
  expr: sum by (job, namespace, kind, type, code) (trellis_objects_failing{ {{- $job }}, retry="true"}) > THRESHOLD
  threshold: 0
  for: 15m
  annotations: {summary: "{{ . }} objects keep failing with {{ `{{ $labels.code }}` }}; {{ $look }}"}
- alert: TrellisOperationStuck
  expr: max by (job, namespace, kind, type) (trellis_oldest_operation_age_seconds{ {{- $job }}, state="polling"}) > THRESHOLD
  threshold: 900
  for: 15s
  annotations: {summary: "An operation on {{ . }} objects reports progress, and does not finish; {{ $look }}"}
- alert: TrellisCallHung
  expr: max by (job, namespace, kind, type) (trellis_oldest_call_age_seconds{ {{- $job -}} }) > THRESHOLD
  threshold: 60
  for: 15s
  annotations: {summary: "A call for {{ . }} objects does not return; {{ $look }}"}
- alert: TrellisCallIgnoresDeadline
  expr: sum by (job, namespace, kind, type) (trellis_overdue_calls{ {{- $job -}} }) > THRESHOLD
  threshold: 0
  for: 15s
  annotations: {summary: "A call for {{ . }} objects runs on after its deadline, and blocks its object until {{ $name }} is restarted."}
- alert: TrellisDeletionStuck
  expr: max by (job, namespace, kind, type) (trellis_oldest_deletion_age_seconds{ {{- $job -}} }) > THRESHOLD
  threshold: 900
  for: 15s
  annotations: {summary: "A deletion of {{ . }} objects does not finish; run: trellis doctor"}
- alert: TrellisOperationsFailing
  expr: |-
    sum by (job, namespace, kind, type) (rate(trellis_operations_total{ {{- $job }}, result="error"}[15m]))
      / sum by (job, namespace, kind, type) (rate(trellis_operations_total{ {{- $job -}} }[15m])) > THRESHOLD
  threshold: 0.5
  for: 15m
  annotations: {summary: "Most operations on {{ . }} objects fail; {{ $look }}"}
- alert: TrellisOperationsSlow
  expr: histogram_quantile(0.9, sum by (job, namespace, kind, type, le) (rate(trellis_operation_duration_seconds_bucket{ {{- $job -}} }[15m]))) > THRESHOLD
  threshold: 80
  for: 30m
  annotations: {summary: "A tenth of the operations on {{ . }} objects are slow."}
{{- end }}
{{- include "extension.alerts" . }}
{{- end }}

{{/*
A PrometheusRule of rules, tuned by monitoring.alerts. Takes the root context, and the rules as YAML. A rule's threshold
stands for THRESHOLD in its expr, and its severity is warning unless it says otherwise. Those whose name begins with
Trellis link to the troubleshooting page.
*/}}
{{- define "trellis.rules" -}}
{{- $values := .root.Values.monitoring -}}
{{- $page := $values.runbookURL | default "https://github.com/trellis-kit/trellis/blob/main/docs/guides/troubleshooting.md" -}}
{{- $rules := list }}{{ $names := list -}}
{{- range $rule := fromYamlArray .rules -}}
{{- if kindIs "string" $rule }}{{ fail (print "the chart's alert rules are not YAML: " $rule) }}{{ end -}}
{{- $name := $rule.alert | default "" -}}
{{- $names = append $names $name -}}
{{- $tuned := get ($values.alerts | default dict) $name | default dict -}}
{{- if hasKey $rule "threshold" -}}
{{- $_ := set $rule "expr" (replace "THRESHOLD" (toJson (float64 (dig "threshold" $rule.threshold $tuned))) $rule.expr) -}}
{{- else if hasKey $tuned "threshold" }}{{ fail (printf "monitoring.alerts.%s has no threshold; remove it" $name) }}{{ end -}}
{{- if $name -}}
{{- $_ := set $rule "labels" (merge (pick $tuned "severity") (deepCopy ($tuned.labels | default dict)) ($rule.labels | default dict) (dict "severity" "warning")) -}}
{{- end -}}
{{- if hasPrefix "Trellis" $name }}{{ $_ := set $rule "annotations" (merge ($rule.annotations | default dict) (dict "runbook_url" (printf "%s#%s" $page (lower $name)))) }}{{ end -}}
{{- if dig "enabled" true $tuned }}{{ $rules = append $rules (merge (pick $tuned "for") (omit $rule "threshold")) }}{{ end -}}
{{- end -}}
{{- range $name, $_ := $values.alerts -}}
{{- if not (has $name $names) }}{{ fail (printf "monitoring.alerts.%s is not an alert of this chart; there are %s" $name (join ", " $names)) }}{{ end -}}
{{- end -}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "trellis.monitoringMetadata" .root | nindent 2 }}
spec:
  groups:
    - name: {{ include "trellis.name" .root | quote }}
      interval: {{ $values.interval | default "15s" }}
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}

{{- define "trellis.monitoringMetadata" -}}
{{ include "trellis.metadata" . | fromYaml | merge (dict "labels" (deepCopy (.Values.monitoring.labels | default dict))) | toYaml }}
{{- end }}
