# The page "Installing" of the manual lists every value.
image:
  registry: ""
# The made-up cloud lives in a folder of the pod, so there is one pod, and the cloud ends with it.
replicas: 1
volumes: [{name: cloud, emptyDir: {}}]
volumeMounts: [{name: cloud, mountPath: /tmp/trellis-cloud}]
resources:
  requests: {cpu: 20m, memory: 64Mi}
flags: {}
