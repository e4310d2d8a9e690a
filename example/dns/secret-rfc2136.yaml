# How to reach a server such as BIND. Copy the key from the file that tsig-keygen wrote.
apiVersion: v1
kind: Secret
metadata:
  name: dns
stringData:
  server: ns.example.test:53
  tsigKeyName: trellis
  tsigSecret: cmVwbGFjZSB0aGlzIHdpdGggeW91ciBrZXk=
  algorithm: hmac-sha256
