apiVersion: v2
name: trellis-cni
description: Installs and keeps Cilium, Calico or Flannel in the clusters that Networks describe.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
