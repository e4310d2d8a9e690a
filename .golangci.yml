version: "2"

run:
  timeout: 45m # CI gives the linter only the time that the tests leave

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/trellis-kit/trellis]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - fatcontext
    - ginkgolinter
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling] # Close, Print and the like
    rules:
      # A Describe block is one function, and a spec's helpers spell out their arguments.
      - path: _test\.go$
        linters: [gocognit, unparam]

  settings:
    ginkgolinter:
      forbid-focus-container: true
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: context-keys-type
        - name: early-return
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
    staticcheck:
      checks: [all, -ST1000, -ST1001, -ST1003, -ST1020, -ST1021, -ST1022, -QF1008] # revive has the rules on comments and imports

    depguard:
      rules:
        gardener:
          list-mode: lax
          files: [$all, "!${config-path}/test/gardener/**"]
          allow: [github.com/gardener/gardener/pkg/apis/]
          deny: [{pkg: github.com/gardener/gardener, desc: only Gardener's light pkg/apis module may be used}]
        helm:
          files: ["!$test", "!${config-path}/{extensions/cni,pkg/toolkit/chart,test,hack}/**"]
          deny: [{pkg: helm.sh/helm, desc: only trellis-cni and the toolkit's chart package link Helm}]
        cloud-sdk:
          files: ["!$test", "!${config-path}/{cmd/trellis/internal/bucket,extensions/dns/route53,extensions/dns/internal/dnstest,internal/testenv/seaweed,test}/**"]
          deny: [{pkg: github.com/aws, desc: only a DNS backend's own subpackage and the CLI's buckets link a cloud SDK}]
        backups:
          files: ["!$test", "!${config-path}/{cmd/trellis,internal/testenv/seaweed}/**"]
          deny:
            - {pkg: filippo.io/age, desc: only the CLI encrypts}
            - {pkg: github.com/aws/aws-sdk-go-v2/service/s3, desc: only the CLI links the S3 SDK}
