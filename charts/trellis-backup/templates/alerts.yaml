{{- if .Values.monitoring.enabled }}
{{ include "trellis.rules" (dict "root" . "rules" (include "backup.alerts" .)) }}
{{- end }}
