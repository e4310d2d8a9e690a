apiVersion: v2
name: trellis-seedsync
description: Keeps a copy of each Seed in the cluster that it describes.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
