# A name for a load balancer, which Route 53 stores as an A and an AAAA alias.
apiVersion: v1
kind: Secret
metadata:
  name: route53
stringData:
  accessKeyID: REPLACE-ME
  secretAccessKey: REPLACE-ME
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: DNSRecord
metadata:
  name: ingress
  annotations:
    dns.gardener.cloud/ip-stack: dual-stack
spec:
  type: aws-route53
  secretRef:
    name: route53
  name: "*.apps.example.test"
  recordType: CNAME
  values:
    - ingress-0123456789.eu-west-1.elb.amazonaws.com
