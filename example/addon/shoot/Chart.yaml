apiVersion: v2
name: addon
description: What the add-on runs in a shoot.
version: 0.1.0
