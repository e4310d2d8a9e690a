{{/* What Helm prints after an install or upgrade. */}}
{{- define "trellis.notes" -}}
{{- $name := include "trellis.name" . -}}
{{ .Chart.Name }} runs {{ include "trellis.image" . }} in the namespace {{ .Release.Namespace }}. Check it with:

  kubectl -n {{ .Release.Namespace }} rollout status deployment/{{ $name }}
  trellis doctor
  trellis status -A --failing
{{- include "trellis.imageNote" . }}
{{- if not (or .Values.seedName (.Values.gardener).seed) }}

seedName is not set, so this cluster goes by the UID of kube-system, which a rebuilt cluster does not keep.
{{- end }}
{{- if .Values.hostNetwork }}

The pods use their node's network, and its ports {{ include "trellis.metricsPort" . }} and {{ include "trellis.healthPort" . }}. The namespace must allow privileged pods.
{{- end }}
{{- if not (.Values.monitoring).enabled }}

There are no alerts. With the Prometheus operator, set monitoring.enabled=true.
{{- end }}

Before you uninstall it, delete its objects, which destroys what they made, or keep that with trellis release.
{{- end }}

{{- define "trellis.imageNote" -}}
{{- if not (or .Values.image.registry .Values.image.repository) }}

The image names no registry, so the nodes must have it already. Else set image.registry or image.repository.
{{- end }}
{{- end }}
