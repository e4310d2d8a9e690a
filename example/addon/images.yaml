images:
  - name: server
    repository: busybox
    tag: "1.37.0"
