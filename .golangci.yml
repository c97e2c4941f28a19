version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - intrange
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    errorlint:
      errorf: false # %v is a deliberate way to keep an error out of the chain.
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code

    # The layers of docs/architecture.md.
    depguard:
      rules:
        types:
          files: ["**/expr/types/*.go", "!$test"]
          deny:
            - {pkg: github.com/egret/egret/connectors, desc: it is a higher layer}
            - &compile {pkg: github.com/egret/egret/compile, desc: it is a higher layer}
            - &backends {pkg: github.com/egret/egret/backends, desc: it is a higher layer}
        connectors:
          files: ["**/connectors/**", "!$test"]
          deny: [*compile, *backends]
        expr:
          files: ["**/expr/*.go", "**/expr/col/**", "**/expr/lit/**", "**/expr/op/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/egret/egret/connectors$
            - github.com/egret/egret/expr
            - github.com/egret/egret/internal
        compile:
          files: ["**/compile/**", "!$test"]
          deny: [*backends]
        duckdb:
          files: ["**/backends/duckdb/**", "!$test"]
          deny:
            - &flink {pkg: github.com/egret/egret/backends/flink, desc: no backend imports another}
            - &risingwave {pkg: github.com/egret/egret/backends/risingwave, desc: no backend imports another}
            - &spark {pkg: github.com/egret/egret/backends/spark, desc: no backend imports another}
        flink:
          files: ["**/backends/flink/**", "!$test"]
          deny:
            - &duckdb {pkg: github.com/egret/egret/backends/duckdb, desc: no backend imports another}
            - *risingwave
            - *spark
        risingwave:
          files: ["**/backends/risingwave/**", "!$test"]
          deny: [*duckdb, *flink, *spark]
        spark:
          files: ["**/backends/spark/**", "!$test"]
          deny: [*duckdb, *flink, *risingwave]

  exclusions:
    generated: strict
    presets: [std-error-handling]
