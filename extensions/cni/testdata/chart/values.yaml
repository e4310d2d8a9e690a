# Makes the template fail with this message.
refuse: ""
# Adds a Job that runs after an install or upgrade, and one that runs before an uninstall.
hooks: false
operator:
  replicas: 1
