apiVersion: v2
name: storageclasses
description: The cloud's disks.
version: 0.1.0
