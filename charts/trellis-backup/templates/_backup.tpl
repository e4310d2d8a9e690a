{{/* Each of these choices has a cost, so none has a default. */}}
{{- define "backup.check" -}}
{{- if eq (empty .Values.namespaces) (not .Values.allNamespaces) }}
{{- fail "set either namespaces, or allNamespaces=true, which lets the job read any Secret whose name it knows" }}
{{- else if and .Values.selector (not .Values.allNamespaces) }}
{{- fail "selector needs allNamespaces=true, since permissions cannot follow labels" }}
{{- else if eq (empty .Values.s3.url) (empty .Values.volumeClaim) }}
{{- fail "set either s3.url or volumeClaim, to say where the backups go" }}
{{- else if eq (empty .Values.encryptTo) (not .Values.unencrypted) }}
{{- fail "backups hold Secrets; set either encryptTo, to a list of public keys, or unencrypted=true" }}
{{- else if regexMatch "(?i)AGE-SECRET-KEY-|PRIVATE KEY" (toJson .Values.encryptTo) }}
{{- fail "encryptTo holds a private key; give its public one, which age-keygen -y prints" }}
{{- end }}
{{- end }}

{{/* A CronJob's name has at most 52 characters. */}}
{{- define "backup.name" -}}
{{- $name := include "trellis.name" . -}}
{{- ternary (printf "%s-%s" (trunc 43 $name) (trunc 8 (sha256sum $name))) $name (gt (len $name) 52) -}}
{{- end }}

{{/* A value for a container. The kubelet would put a variable, such as a credential, in the place of $(NAME). */}}
{{- define "backup.text" }}{{ replace "$" "$$" . | toJson }}{{ end }}

{{- define "backup.args" -}}
{{- $args := concat (list "backup") (.Values.namespaces | default list) }}
{{- if .Values.allNamespaces }}{{ $args = append $args (ternary "--all-namespaces" (print "--selector=" .Values.selector) (empty .Values.selector)) }}{{ end }}
{{- $args = append $args (print "--output=" (.Values.s3.url | default "/backups/")) }}
{{- if .Values.s3.url }}
{{- with .Values.s3.keep }}{{ $args = append $args (print "--keep=" (int64 .)) }}{{ end }}
{{- with .Values.s3.keepFor }}{{ $args = append $args (print "--keep-for=" .) }}{{ end }}
{{- end }}
{{- range .Values.encryptTo }}{{ $args = append $args (print "--encrypt-to=" .) }}{{ end }}
{{- range .Values.include }}{{ $args = append $args (print "--include=" .) }}{{ end }}
{{- range $args }}
- {{ include "backup.text" . }}
{{- end }}
{{- end }}

{{/* What a backup reads in a namespace. It asks for Secrets by name, and so cannot find those that nothing names. */}}
{{- define "backup.namespaceRules" }}
- {apiGroups: [extensions.gardener.cloud, trellis.dev], resources: ["*"], verbs: [list]}
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [get]}
{{- with .Values.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Leases tell the seed's name, and a BackupEntry goes with its shoot's namespace. */}}
{{- define "backup.clusterRules" }}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
{{- with .Values.namespaces }}
- {apiGroups: [""], resources: [namespaces], resourceNames: {{ append . "kube-system" | toJson }}, verbs: [get]}
- {apiGroups: [extensions.gardener.cloud], resources: [clusters], resourceNames: {{ toJson . }}, verbs: [get]}
- {apiGroups: [extensions.gardener.cloud], resources: [backupentries], verbs: [list]}
{{- else }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list]}
- {apiGroups: [extensions.gardener.cloud], resources: [clusters], verbs: [get]}
{{- include "backup.namespaceRules" . }}
{{- end }}
{{- end }}
