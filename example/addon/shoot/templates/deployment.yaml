apiVersion: apps/v1
kind: Deployment
metadata:
  name: addon
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: addon}
  template:
    metadata:
      labels: {app: addon}
      annotations:
        checksum/configmap-addon: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65534}
      containers:
        - name: server
          image: {{ .Values.images.server | quote }}
          command: [httpd, -f, -p, "8080", -h, /site]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: site, mountPath: /site}
      volumes:
        - name: site
          configMap: {name: addon}
