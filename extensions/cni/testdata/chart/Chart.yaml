# The tests serve this chart under several versions.
apiVersion: v2
name: cilium
version: 1.18.0
description: Stands in for Cilium's chart in tests
