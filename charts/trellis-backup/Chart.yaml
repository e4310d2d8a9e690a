apiVersion: v2
name: trellis-backup
description: Runs "trellis backup" on a schedule.
version: 0.1.0
appVersion: devel
dependencies:
  - {name: trellis-common, version: 0.1.0}
