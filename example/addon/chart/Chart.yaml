apiVersion: v2
name: addon
description: Installs the model extension in a seed.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
