apiVersion: v2
name: trellis-dns
description: Keeps the records that DNSRecords ask for.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
