# The cloud is made up, and so are its images.
images:
  - name: cloud-controller-manager
    repository: example.test/cloud/controller-manager
  - name: machine-provider
    repository: example.test/cloud/machine-provider
    tag: v1.0.0
