images:
  agent: default
  other: default
