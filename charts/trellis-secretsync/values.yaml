# The page "Installing" of the manual lists every value.
# The namespace of the Seeds. Empty means that of the release.
watchNamespace: ""
image:
  registry: ""
replicas: 2
resources:
  requests: {cpu: 20m, memory: 64Mi}
flags: {}
