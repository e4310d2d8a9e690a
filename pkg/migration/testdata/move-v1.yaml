copy:
  apiVersion: extensions.gardener.cloud/v1alpha1
  kind: Extension
  metadata:
    annotations:
      trellis.dev/move: '{"version":1,"move":3,"origin":"first-copy","from":"cluster-a","staged":true,"restored":2}'
    name: addon
    namespace: team
    uid: 0e7a3d52-1c49-4d0b-8a55-7c2f9e4b6a02
moved:
  apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      trellis.dev/move: '{"version":1,"move":3,"from":"cluster-a","to":"cluster-b","abort":true,"done":true}'
      trellis.dev/moved-to: seed-b
    name: team
restored:
  apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      trellis.dev/move: '{"version":1,"move":1,"from":"backup","to":"cluster-b"}'
    name: team
