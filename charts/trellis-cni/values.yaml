# The page "Installing" of the manual lists every value.
# The values of spec.type to serve. Empty means all, or under Gardener gardenerTypes.
types: []
gardenerTypes: [cilium, calico, flannel]
# Under Gardener, lets the pods through to the API servers of shoots.
reachesShoots: true
image:
  registry: ""
replicas: 2
resources:
  requests: {cpu: 20m, memory: 128Mi}
flags: {}
