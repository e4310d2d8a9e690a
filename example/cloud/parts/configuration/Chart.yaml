apiVersion: v2
name: configuration
description: What the cloud's components are told about the shoot.
version: 0.1.0
