apiVersion: v2
name: provider-cloud
description: Installs the model cloud provider in a seed.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
