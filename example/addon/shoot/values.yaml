greeting: ""
caBundle: ""
images:
  server: ""
