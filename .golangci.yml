version: "2"

run:
  timeout: 20m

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
          files: ["!$test", "!${config-path}/{extensions/cni,test,hack}/**"]
          deny: [{pkg: helm.sh/helm, desc: only trellis-cni links Helm}]
        cloud-sdk:
          files: ["!$test", "!${config-path}/{extensions/dns/route53,extensions/dns/internal/dnstest,test}/**"]
          deny: [{pkg: github.com/aws, desc: only a DNS backend's own subpackage links a cloud SDK}]

        # No extension imports another, and only the CLI imports any.
        dns:
          files: ["!$test", "!${config-path}/{extensions/dns,cmd,test,hack}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/extensions/dns, desc: not from here}]
        cni:
          files: ["!$test", "!${config-path}/{extensions/cni,cmd,test,hack}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/extensions/cni, desc: not from here}]
        plant:
          files: ["!$test", "!${config-path}/{extensions/plant,cmd,test,hack}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/extensions/plant, desc: not from here}]
        seedsync:
          files: ["!$test", "!${config-path}/{extensions/seedsync,cmd,test,hack}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/extensions/seedsync, desc: not from here}]
        secretsync:
          files: ["!$test", "!${config-path}/{extensions/secretsync,cmd,test,hack}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/extensions/secretsync, desc: not from here}]

        # The layers, from the top. Each rule lists the packages that may not import its own.
        cli:
          files: ["!$test", "${config-path}/{extensions,example,pkg,charts}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/internal/cli, desc: a higher layer}]
        example:
          files: ["!$test", "${config-path}/{pkg,charts}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/example, desc: a higher layer}]
        actuatortest:
          files: ["!$test", "${config-path}/{pkg,charts}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/actuator/actuatortest, desc: a higher layer}]
        sandbox:
          files: ["!$test", "${config-path}/pkg/{migration,app,controller,operation,ownership,clientmap,statusupdater,actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/sandbox, desc: not a lower layer}]
        migration:
          files: ["!$test", "${config-path}/pkg/{app,controller,operation,ownership,clientmap,statusupdater,actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/migration, desc: not a lower layer}]
        app:
          files: ["!$test", "${config-path}/pkg/{controller,operation,ownership,clientmap,statusupdater,actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/app, desc: not a lower layer}]
        controller:
          files: ["!$test", "${config-path}/pkg/{operation,ownership,clientmap,statusupdater,actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/controller, desc: not a lower layer}]
        operation:
          files: ["!$test", "${config-path}/pkg/{ownership,clientmap,statusupdater,actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/operation, desc: not a lower layer}]
        ownership:
          files: ["!$test", "${config-path}/pkg/{clientmap,statusupdater,actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/ownership, desc: not a lower layer}]
        clientmap:
          files: ["!$test", "${config-path}/pkg/{ownership,statusupdater,actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/clientmap, desc: not a lower layer}]
        statusupdater:
          files: ["!$test", "${config-path}/pkg/{actuator,cluster,apis}/**", "!${config-path}/pkg/actuator/actuatortest/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/statusupdater, desc: not a lower layer}]
        actuator:
          files: ["!$test", "${config-path}/pkg/{cluster,apis}/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/actuator, desc: not a lower layer}]
        cluster:
          files: ["!$test", "${config-path}/pkg/apis/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/cluster, desc: not a lower layer}]
        apis:
          files: ["!$test", "${config-path}/pkg/cluster/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg/apis, desc: not a lower layer}]
        charts:
          files: ["!$test", "${config-path}/charts/**"]
          deny: [{pkg: github.com/trellis-kit/trellis/pkg, desc: a higher layer}]
