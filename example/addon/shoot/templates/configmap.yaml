apiVersion: v1
kind: ConfigMap
metadata:
  name: addon
  namespace: {{ .Release.Namespace }}
data:
  greeting: {{ .Values.greeting | quote }}
  ca.crt: {{ .Values.caBundle | quote }}
