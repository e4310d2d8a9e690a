# A Trellis backup, for "trellis restore". It holds Secrets: keep it as you keep them.
# Comments and layout may change; the checksum at the end covers the content.
{
  "format": "trellis.dev/backup",
  "version": 1,
  "takenAt": "2026-12-25T10:45:00Z",
  "source": "5b0c7f0e-6f0a-4c53-9d57-0d6f3c1a2b01",
  "namespace": {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {
      "name": "team"
    }
  },
  "objects": [
    {
      "apiVersion": "extensions.gardener.cloud/v1alpha1",
      "kind": "Extension",
      "metadata": {
        "name": "addon",
        "namespace": "team",
        "uid": "0e7a3d52-1c49-4d0b-8a55-7c2f9e4b6a02"
      },
      "spec": {
        "type": "cloud"
      },
      "status": {
        "state": {
          "\u003c\u003c": "merge",
          "serial": 9007199254740993,
          "unprintable": "a\U00000085b\U0000feff\U0000007f"
        }
      }
    }
  ],
  "checksum": "sha256:b608c6d491ca7f94e033b64e9fb811bd4db4dc626026138512ac0e2378cff4b1"
}
