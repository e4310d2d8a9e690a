apiVersion: v2
name: shoot
description: What those components may do in the shoot.
version: 0.1.0
