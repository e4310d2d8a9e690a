{{/* The arguments of the binary, as a YAML list. */}}
{{- define "trellis.args" -}}
{{- $gardener := .Values.gardener | default dict -}}
{{- $underGardener := not (empty (include "trellis.underGardener" .)) -}}
- --leader-election-namespace={{ .Release.Namespace }}
- --leader-election-id={{ include "trellis.lease" . }}
- --ignore-operation-annotation={{ not $underGardener }}
{{- with .Values.types | default (ternary .Values.gardenerTypes nil $underGardener) }}
- --types={{ join "," . }}
{{- end }}
{{- with ($gardener.seed).name | default .Values.seedName }}
- {{ printf "--seed-name=%s" . | quote }}
{{- end }}
{{- if .Values.ports }}
- --metrics-bind-address=:{{ include "trellis.metricsPort" . }}
- --health-bind-address=:{{ include "trellis.healthPort" . }}
{{- end }}
{{- with .Values.workerName }}
- --worker-name={{ . }}
{{- end }}
{{- if .Values.ownerCheck }}
- --owner-check
{{- end }}
{{- with $gardener.version }}
- --gardener-version={{ . }}
- --heartbeat-namespace={{ $.Release.Namespace }}
- --extension-classes=shoot,seed
{{- end }}
{{- /* gardener-operator sends no version. */}}
{{- if and $gardener.runtimeCluster (not $gardener.version) }}
- --gardener-version=unknown
- --extension-classes=garden
{{- end }}
{{- include "trellis.webhookArgs" . }}
{{- include "extension.args" . }}
{{- range $name, $value := .Values.flags }}
{{- include "trellis.refuseReserved" $name }}
{{- range ternary $value (list $value) (kindIs "slice" $value) }}
- {{ printf "--%s=%s" $name (ternary . (toJson .) (kindIs "string" .)) | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* Permissions, the Lease, the probes and the registration with Gardener depend on these flags. */}}
{{- define "trellis.refuseReserved" -}}
{{- $values := dict "types" "types" "seed-name" "seedName" "worker-name" "workerName" "namespace" "watchNamespace" "owner-check" "ownerCheck" -}}
{{- with get $values . }}{{ fail (printf "flags.%s cannot be set; use the value %s" $ .) }}{{ end -}}
{{- if has . (list "leader-election" "leader-election-id" "leader-election-namespace" "metrics-bind-address" "health-bind-address") -}}
{{- fail (printf "flags.%s cannot be set, because the chart relies on its value; remove it" .) -}}
{{- end -}}
{{- end }}

{{- define "trellis.lease" -}}
{{ include "trellis.name" . }}-leader-election
{{- end }}
