apiVersion: v1
kind: ConfigMap
metadata:
  name: cloud-provider-config
  namespace: {{ .Release.Namespace }}
data:
  region: {{ .Values.region | quote }}
  network: {{ .Values.networkID | quote }}
