{{/* The name of the webhooks' Service and registration, as the binary derives it. Empty for a chart that has none. */}}
{{- define "trellis.webhookName" -}}
{{- with include "extension.webhooks" . | trim -}}
{{- ternary . (print "gardener-extension-" .) (hasPrefix "gardener-" .) -}}
{{- if hasPrefix "runtime-extension-" $.Release.Namespace }}-runtime{{ end -}}
{{- else -}}
{{- if .Values.webhooks }}{{ fail "webhooks cannot be set, because this extension has none; remove it" }}{{ end -}}
{{- end -}}
{{- end }}

{{/* Empty unless this release serves webhooks. */}}
{{- define "trellis.webhookPort" -}}
{{- $values := .Values.webhooks | default dict -}}
{{- if and (include "trellis.webhookName" .) (dig "enabled" true $values) -}}
{{- $port := dig "port" 10250 $values | int -}}
{{- if has (toString $port) (list (include "trellis.metricsPort" .) (include "trellis.healthPort" .)) }}{{ fail "webhooks.port cannot be 8080 or 8081, or what ports has in their place, which serve metrics and health; choose another" }}{{ end -}}
{{- $port -}}
{{- end -}}
{{- end }}

{{- define "trellis.webhooks" -}}
{{- $name := include "trellis.webhookName" . -}}
{{- with include "trellis.webhookPort" . -}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "trellis.selector" $ | nindent 4 }}
  {{- if include "trellis.underGardener" $ }}
  {{- /* The seed's own API server calls from outside, and those of shoots from their namespaces. */}}
  annotations:
    networking.resources.gardener.cloud/from-world-to-ports: '[{"port":{{ . }},"protocol":"TCP"}]'
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: '[{"port":{{ . }},"protocol":"TCP"}]'
    networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}},{"matchLabels":{"gardener.cloud/role":"shoot"}}]'
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
  {{- end }}
spec:
  selector: {{- include "trellis.selector" $ | nindent 4 }}
  ports:
    - {name: webhooks, port: 443, targetPort: {{ . }}}
{{- /* The binary fills these in, and Helm removes them with it. Gardener would keep emptying them, and removes the namespace that owns them. */}}
{{- if not (include "trellis.underGardener" $) }}
{{- range list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
metadata:
  name: {{ $name | quote }}
  labels: {{- include "trellis.selector" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "trellis.webhookArgs" }}
{{- if include "trellis.webhookName" . }}
- --webhook-config-namespace={{ .Release.Namespace }}
{{- with include "trellis.webhookPort" . }}
- --webhook-config-server-port={{ . }}
- --webhook-config-service-port=443
{{- else }}
- --disable-webhooks=*
{{- end }}
{{- range $flag, $_ := pick (.Values.flags | default dict) "webhook-config-namespace" "webhook-config-server-port" "webhook-config-service-port" }}
{{- fail (printf "flags.%s cannot be set, because the Service relies on its value; use the value webhooks.port, or remove it" $flag) }}
{{- end }}
{{- end }}
{{- end }}

{{/* A release that has stopped serving webhooks still takes its registration away. */}}
{{- define "trellis.registrationRules" }}
{{- with include "trellis.webhookName" . }}
{{- $kinds := "apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]" }}
- { {{- $kinds }}, resourceNames: [{{ . }}], verbs: [get, patch, delete]}
{{- if include "trellis.webhookPort" $ }}
{{- if include "trellis.underGardener" $ }}
- { {{- $kinds }}, verbs: [create]}
{{- end }}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [extensions.gardener.cloud], resources: [clusters], verbs: [get, list, watch]}
{{- end }}
{{- end }}
{{- end }}

{{- define "trellis.certificateRules" }}
{{- if include "trellis.webhookPort" . }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, create, patch, delete]}
{{- end }}
{{- end }}

{{/* For extension.rules, if there are webhooks in shoots: to tell which shoot calls, and to send each a new CA. */}}
{{- define "trellis.shootWebhookRules" }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], verbs: [list]}
- {apiGroups: [""], resources: [secrets], verbs: [get, create, patch, delete]}
- {apiGroups: [resources.gardener.cloud], resources: [managedresources], verbs: [get, create, patch, delete]}
{{- end }}
