name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      VERSION: ${{ github.ref_name }}
      PUSH: "true"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false # What is published is built from source alone.
      - uses: azure/setup-helm@v4
      - uses: docker/login-action@v3 # Helm and the packer both read its credentials.
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: echo "IMAGE_REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"
      # The images come first, so that no published chart names one that is missing.
      - run: mkdir dist && make --no-print-directory image >dist/IMAGES
      - run: make dist
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          rm -r dist/images
          flags=(--verify-tag --generate-notes)
          [[ $VERSION != *-* ]] || flags+=(--prerelease)
          gh release create "$VERSION" "${flags[@]}" dist/*
