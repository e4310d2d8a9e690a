# A Trellis backup, for "trellis restore". It holds Secrets: keep it as you keep them.
# Comments and layout may change; the checksum at the end covers the content.
format: trellis.dev/backup
version: 1
takenAt: "2026-12-25T10:45:00Z"
source: 5b0c7f0e-6f0a-4c53-9d57-0d6f3c1a2b01
namespace:
  apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      gardener.cloud/role: shoot
      kubernetes.io/metadata.name: shoot--team--one
    name: shoot--team--one
objects:
- apiVersion: extensions.gardener.cloud/v1alpha1
  kind: Extension
  metadata:
    annotations:
      description: |
        Größe: two lines,
        # and this one is no comment
      trellis.dev/move: '{"version":1,"move":3,"origin":"first-copy","restored":3}'
    name: addon
    namespace: shoot--team--one
    uid: 0e7a3d52-1c49-4d0b-8a55-7c2f9e4b6a02
  spec:
    providerConfig:
      country: "no"
      ratio: 0.5
      version: "1.10"
    type: cloud
  status:
    resources:
    - name: terraform
      resourceRef:
        apiVersion: v1
        kind: ConfigMap
        name: terraform
    state:
      serial: 9007199254740993
- apiVersion: example.test/v1
  kind: Widget
  metadata:
    labels:
      tier: web
    name: gear
    namespace: shoot--team--one
    uid: 93d1b7c4-2e58-4f6a-b0c3-5a8e1d7f4c03
  spec:
    secretRef:
      name: credentials
    type: cloud
  status:
    state:
      serial: 9007199254740993
companions:
- apiVersion: extensions.gardener.cloud/v1alpha1
  kind: Cluster
  metadata:
    name: shoot--team--one
    uid: 4f62a9e1-7b3d-4e80-9c14-b6d0a3e85f04
  spec:
    cloudProfile: {}
    seed: {}
    shoot:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata:
        name: one
- apiVersion: v1
  data:
    terraform.tfstate: '{"resources":[]}'
  kind: ConfigMap
  metadata:
    name: terraform
    namespace: shoot--team--one
    uid: c85e0f37-9a16-4b2d-a7e9-3f4c6b1d8e05
- apiVersion: v1
  data:
    token: Zmlyc3Q=
  kind: Secret
  metadata:
    name: credentials
    namespace: shoot--team--one
    uid: 2a9c4e68-d0f5-4713-86b2-e1f7a5c30d06
  type: Opaque
checksum: sha256:eaa2b8ea2d04e370a4cbbc0faaf8cb4aabd40aa9b605ca6689a263dadcd10d9f
