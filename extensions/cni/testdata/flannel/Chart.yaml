apiVersion: v2
name: flannel
version: v0.28.0
description: Stands in for Flannel's chart in tests
