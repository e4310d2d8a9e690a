apiVersion: v2
name: seed
description: What runs beside the shoot's API server.
version: 0.1.0
