apiVersion: apps/v1
kind: Deployment
metadata:
  name: cloud-controller-manager
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: cloud-controller-manager}
  template:
    metadata:
      labels: {app: cloud-controller-manager}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: manager
          image: {{ index .Values.images "cloud-controller-manager" | quote }}
          args: [--kubeconfig=/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig/kubeconfig]
          envFrom:
            - configMapRef: {name: cloud-provider-config}
            - secretRef: {name: cloudprovider}
          volumeMounts:
            - {name: server, mountPath: /srv/tls, readOnly: true}
            - {name: kubeconfig, mountPath: /var/run/secrets/gardener.cloud/shoot/generic-kubeconfig, readOnly: true}
      volumes:
        - name: server
          secret: {secretName: {{ .Values.serverSecret | quote }}}
        - name: kubeconfig
          projected:
            sources:
              - secret: {name: {{ .Values.kubeconfigSecret | quote }}, items: [{key: kubeconfig, path: kubeconfig}]}
              - secret: {name: shoot-access-cloud-controller-manager, items: [{key: token, path: token}]}
