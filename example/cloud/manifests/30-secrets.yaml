apiVersion: v1
kind: Secret
metadata:
  name: cloudprovider
  namespace: shoot--dev--cloud
stringData:
  token: example-token
---
# Under Gardener, the pool's OperatingSystemConfig makes this one.
apiVersion: v1
kind: Secret
metadata:
  name: user-data
  namespace: shoot--dev--cloud
stringData:
  cloud_config: |
    #!/bin/sh
    echo "Joining the cluster"
