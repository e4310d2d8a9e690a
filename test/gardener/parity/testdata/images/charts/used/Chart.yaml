apiVersion: v2
name: used
version: 1.0.0
