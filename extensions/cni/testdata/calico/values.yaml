installation:
  # The operator fills this in.
  kubernetesProvider: ""
