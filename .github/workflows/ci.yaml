name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # "make apidiff" reads the released commits
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      # .ci/run takes Helm, the linter, moto and the Kubernetes servers from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # Ubuntu's AppArmor profile keeps named out of the folders that the tests give it.
      - run: sudo mkdir -p /etc/apparmor.d/disable && sudo ln -s /etc/apparmor.d/usr.sbin.named /etc/apparmor.d/disable/
      - run: .ci/run
