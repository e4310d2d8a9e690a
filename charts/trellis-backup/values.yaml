# The page "Backups" of the manual lists every value.
schedule: "17 * * * *"
# What to back up: these namespaces, or with allNamespaces every one that matches the selector.
namespaces: []
allNamespaces: false
selector: ""
# Where to: a bucket, or a PersistentVolumeClaim.
s3:
  url: ""
  keep: 24
  keepFor: 7d
volumeClaim: ""
# Public keys of age or SSH. Without one, set unencrypted to true.
encryptTo: []
deadlineSeconds: 3000
monitoring:
  enabled: false
  maxAgeHours: 3
image:
  registry: ""
resources:
  requests: {cpu: 50m, memory: 128Mi}
