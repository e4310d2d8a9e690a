# A text record. The token needs the rights Zone:Read and DNS:Edit.
apiVersion: v1
kind: Secret
metadata:
  name: cloudflare
stringData:
  apiToken: REPLACE-ME
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: DNSRecord
metadata:
  name: spf
spec:
  type: cloudflare-dns
  secretRef:
    name: cloudflare
  name: example.test
  recordType: TXT
  values:
    - v=spf1 -all
