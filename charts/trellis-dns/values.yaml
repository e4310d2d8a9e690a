# The page "Installing" of the manual lists every value.
# The values of spec.type to serve. Empty means all, or under Gardener gardenerTypes.
types: []
# Gardener allows one extension for each type, and its AWS provider has aws-route53.
gardenerTypes: [rfc2136, cloudflare-dns]
image:
  registry: ""
replicas: 2
resources:
  requests: {cpu: 20m, memory: 64Mi}
flags: {}
