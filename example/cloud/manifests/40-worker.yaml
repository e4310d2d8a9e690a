# It gets its MachineClasses and MachineDeployments at once, and is Processing until a machine controller has
# made their machines.
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Worker
metadata:
  name: cloud
  namespace: shoot--dev--cloud
spec:
  type: cloud
  region: north
  secretRef: {name: cloudprovider, namespace: shoot--dev--cloud}
  infrastructureProviderStatus: {networkID: net-example}
  pools:
    - name: general
      machineType: small
      machineImage: {name: linux, version: 1.0.0}
      kubernetesVersion: 1.35.2
      volume: {size: 50Gi}
      zones: [north-a, north-b]
      minimum: 3
      maximum: 6
      maxSurge: 2
      maxUnavailable: 0
      # Gardener changes this name with whatever needs new machines. Any other name rolls the pool.
      nodeAgentSecretName: gardener-node-agent-general-1
      userDataSecretRef: {name: user-data, key: cloud_config}
