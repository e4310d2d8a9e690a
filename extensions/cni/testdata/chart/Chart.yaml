# The tests serve this chart under the name and version of each CNI.
apiVersion: v2
name: cilium
version: 1.18.0
description: Stands in for a CNI's chart in tests
