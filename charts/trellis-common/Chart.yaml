apiVersion: v2
name: trellis-common
description: The templates that the charts of all Trellis extensions share.
type: library
version: 0.1.0
