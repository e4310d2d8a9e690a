apiVersion: v2
name: trellis-secretsync
description: Copies annotated Secrets to every Seed.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
