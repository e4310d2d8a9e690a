apiVersion: v2
name: trellis-plant
description: Watches the health of the clusters that Plants name.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
