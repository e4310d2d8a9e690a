apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "backup.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "trellis.selector" . | nindent 4 }}
spec:
  schedule: {{ toJson .Values.schedule }}
  {{- with .Values.timeZone }}
  timeZone: {{ toJson . }}
  {{- end }}
  suspend: {{ .Values.suspend | default false }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- /* A second try would save the other namespaces again, and so push out their older backups. */}}
      backoffLimit: 0
      activeDeadlineSeconds: {{ int64 .Values.deadlineSeconds }}
      template:
        metadata:
          labels: {{- merge (include "trellis.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 12 }}
          {{- with .Values.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ include "trellis.name" . }}
          {{- include "trellis.podSecurity" (dict "root" . "defaults" (dict "fsGroup" 65532 "fsGroupChangePolicy" "OnRootMismatch")) | nindent 10 }}
          {{- with pick .Values "nodeSelector" "tolerations" "affinity" "imagePullSecrets" "priorityClassName" }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
          volumes:
            {{- with .Values.volumeClaim }}
            - {name: backups, persistentVolumeClaim: {claimName: {{ toJson . }}}}
            {{- end }}
            {{- with .Values.volumes }}{{ toYaml . | nindent 12 }}{{ end }}
          containers:
            - name: {{ .Chart.Name }}
              image: {{ include "trellis.image" . | quote }}
              imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
              args: {{- include "backup.args" . | trim | nindent 16 }}
              {{- /* The job does not borrow its node's role, unless env says otherwise. */}}
              {{- $env := dict "AWS_EC2_METADATA_DISABLED" "true" "AWS_ENDPOINT_URL" .Values.s3.endpoint "AWS_REGION" .Values.s3.region }}
              {{- range .Values.env }}{{ $env = unset $env .name }}{{ end }}
              env:
                {{- range $name, $value := $env }}{{ with $value }}
                - {name: {{ $name }}, value: {{ include "backup.text" . }}}
                {{- end }}{{ end }}
                {{- with .Values.env }}{{ toYaml . | nindent 16 }}{{ end }}
              {{- with .Values.s3.secretName }}
              envFrom:
                - secretRef: {name: {{ toJson . }}}
              {{- end }}
              resources: {{- toYaml .Values.resources | nindent 16 }}
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                {{- if .Values.volumeClaim }}
                - {name: backups, mountPath: /backups}
                {{- end }}
                {{- with .Values.volumeMounts }}{{ toYaml . | nindent 16 }}{{ end }}
