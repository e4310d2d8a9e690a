# The page "Installing" of the manual lists every value.
image:
  registry: ""
replicas: 2
resources:
  requests: {cpu: 20m, memory: 64Mi}
flags: {}
