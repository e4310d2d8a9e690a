{{- with .Values.refuse }}{{ fail . }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
data:
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
  # Like Cilium's certificates, this differs with each render.
  random: {{ randAlpha 8 | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
