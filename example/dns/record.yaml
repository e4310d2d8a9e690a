# An address record. Its zone is found by asking the server that the Secret names.
apiVersion: extensions.gardener.cloud/v1alpha1
kind: DNSRecord
metadata:
  name: api
spec:
  type: rfc2136
  secretRef:
    name: dns
  name: api.example.test
  recordType: A
  values:
    - 192.0.2.1
  ttl: 60
