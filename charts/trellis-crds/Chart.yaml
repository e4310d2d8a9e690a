apiVersion: v2
name: trellis-crds
description: The kinds that Trellis extensions serve. Uninstalling leaves them, and their objects, in place.
type: application
version: 0.1.0
