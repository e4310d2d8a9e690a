{{- define "backup.alerts" }}
{{- $name := include "backup.name" . }}
{{- $hours := int64 .Values.monitoring.maxAgeHours }}
{{- /* kube-state-metrics has no such series until a job has succeeded. */}}
{{- $succeeded := printf `kube_cronjob_status_last_successful_time{namespace="%s", cronjob="%s"}` .Release.Namespace $name }}
{{- $advice := printf "run: kubectl logs -n %s -l app.kubernetes.io/instance=%s" .Release.Namespace .Release.Name }}
- alert: TrellisBackupTooOld
  expr: time() - max by (namespace, cronjob) ({{ $succeeded }}) > {{ $hours }} * 3600
  for: 5m
  labels: {severity: critical}
  annotations: {summary: "{{ $name }} has not backed up all its namespaces for {{ $hours }} hours; {{ $advice }}"}
- alert: TrellisBackupNeverSucceeded
  expr: absent({{ $succeeded }})
  for: {{ $hours }}h
  labels: {severity: critical}
  annotations: {summary: "{{ $name }} has never succeeded, or kube-state-metrics does not report it; {{ $advice }}"}
{{- end }}
