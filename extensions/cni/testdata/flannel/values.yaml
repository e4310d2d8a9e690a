podCidr: 10.244.0.0/16
flannel:
  backend: vxlan
  args: [--ip-masq, --kube-subnet-mgr]
# Labels that an installation from a manifest also selects by.
selector: {}
