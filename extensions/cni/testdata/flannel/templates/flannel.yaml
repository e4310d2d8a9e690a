apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-flannel-cfg
data:
  net-conf.json: {{ dict "Network" .Values.podCidr "Backend" (dict "Type" .Values.flannel.backend) | toJson | quote }}
---
{{- $labels := merge (dict "app" "flannel") .Values.selector | toJson }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-flannel-ds
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      hostNetwork: true
      containers:
        - name: kube-flannel
          image: example.com/flannel:{{ .Chart.Version }}
          command: {{ prepend .Values.flannel.args "flanneld" | toJson }}
      volumes:
        - {name: config, configMap: {name: kube-flannel-cfg}}
