apiVersion: v2
name: images
version: 1.0.0
