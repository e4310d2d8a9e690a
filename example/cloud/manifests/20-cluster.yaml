# What gardenlet tells the extensions of a shoot. To hibernate it, set spec.shoot.spec.hibernation.enabled,
# and ask the Worker to reconcile.
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Cluster
metadata:
  name: shoot--dev--cloud
spec:
  cloudProfile:
    apiVersion: core.gardener.cloud/v1beta1
    kind: CloudProfile
    metadata: {name: cloud}
    spec:
      type: cloud
      machineTypes:
        - {name: small, cpu: "2", gpu: "0", memory: 8Gi, architecture: amd64}
      machineImages:
        - name: linux
          versions: [{version: 1.0.0, architectures: [amd64]}]
  seed:
    apiVersion: core.gardener.cloud/v1beta1
    kind: Seed
    metadata: {name: seed}
  shoot:
    apiVersion: core.gardener.cloud/v1beta1
    kind: Shoot
    metadata: {name: cloud, namespace: garden-dev}
    spec:
      region: north
      kubernetes: {version: 1.35.2}
      provider: {type: cloud}
    status:
      technicalID: shoot--dev--cloud
