{{/*
Every object of an extension. The chart that includes this defines:
  extension.rules         its permissions in the whole cluster, as a YAML list
and, where it has any:
  extension.kind          the kind that its actuator serves
  extension.watchedRules  its permissions in the one namespace that it watches
  extension.args          its own arguments
  extension.alerts        its own alert rules
  extension.webhooks      the name under which it serves webhooks, which is usually that of its App
*/}}
{{- define "trellis.extension" -}}
{{ include "trellis.rbac" . }}
{{ include "trellis.deployment" . }}
{{ include "trellis.disruptionBudget" . }}
{{ include "trellis.monitoring" . }}
{{- with include "trellis.webhooks" . }}
{{ . }}
{{- end }}
{{- end }}

{{- define "trellis.name" -}}
{{- $name := .Values.fullnameOverride | default (ternary .Release.Name (printf "%s-%s" .Chart.Name .Release.Name) (contains .Chart.Name .Release.Name)) -}}
{{- if gt (len $name) 63 }}{{ $name = printf "%s-%s" (trunc 54 $name) (trunc 8 (sha256sum $name)) }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* The name of an object outside the release's namespace, where releases of one name can meet. */}}
{{- define "trellis.globalName" -}}
{{ include "trellis.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "trellis.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "trellis.metadata" -}}
name: {{ include "trellis.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "trellis.selector" . | nindent 2 }}
{{- end }}

{{/* Not empty if gardenlet or gardener-operator renders the chart. */}}
{{- define "trellis.underGardener" -}}
{{- if or (.Values.gardener).version (.Values.gardener).runtimeCluster }}true{{ end -}}
{{- end }}

{{- /* A chart's own definitions replace these. */}}
{{- define "extension.kind" }}{{ "" }}{{ end }}
{{- define "extension.watchedRules" }}{{ "" }}{{ end }}
{{- define "extension.args" }}{{ "" }}{{ end }}
{{- define "extension.alerts" }}{{ "" }}{{ end }}
{{- define "extension.webhooks" }}{{ "" }}{{ end }}
