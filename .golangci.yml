version: "2"

run:
  build-tags: [slow]
  allow-serial-runners: true

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - forbidigo
    - govet
    - ineffassign
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unused
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, io.WriteString]
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: the search has no clock, so that a workflow can replay it
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    # cmd -> internal/cli -> {report, fleet} -> bisect -> internal/engine -> internal/job -> {internal/search, sandbox} -> registry,
    # with release, finding and scenario under all. Tests may import anything.
    depguard:
      rules:
        cli:
          list-mode: lax
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/internal/cli/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/internal/cli, desc: only cmd imports the CLI }
        fleet:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/cli/**", "!${base-path}/fleet/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/fleet, desc: only the CLI imports fleet }
        temporal:
          list-mode: lax
          files: ["$all", "!${base-path}/fleet/**", "!$test"]
          deny:
            - { pkg: go.temporal.io, desc: only fleet imports Temporal }
        test-support:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/testing/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/internal/testing, desc: only tests use test support }
        bisect:
          list-mode: lax
          files: ["${base-path}/bisect/*.go", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
        engine:
          list-mode: lax
          files: ["${base-path}/internal/engine/**", "${base-path}/internal/job/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
        sandbox:
          list-mode: lax
          files: ["${base-path}/sandbox/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/engine, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/search, desc: imports point downwards }
        registry:
          list-mode: lax
          files: ["${base-path}/registry/**", "${base-path}/internal/module/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/engine, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/search, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/sandbox, desc: imports point downwards }
        leaves:
          list-mode: lax
          files: ["${base-path}/release/**", "${base-path}/finding/**", "${base-path}/scenario/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/engine, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/search, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/sandbox, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/registry, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/module, desc: imports point downwards }
        search:
          list-mode: lax
          files: ["${base-path}/internal/search/**", "!$test"]
          allow:
            - github.com/tfbisect/tfbisect/finding
            - github.com/tfbisect/tfbisect/release
            - github.com/tfbisect/tfbisect/scenario
            - github.com/tfbisect/tfbisect/internal/search
          deny:
            - { pkg: github.com/tfbisect/tfbisect, desc: the search is a pure state machine }
            - { pkg: context, desc: the search is a pure state machine }
            - { pkg: math/rand, desc: the search is a pure state machine }
            - { pkg: net, desc: the search is a pure state machine }
            - { pkg: os, desc: the search is a pure state machine }
            - { pkg: sync, desc: the search is a pure state machine }
            - { pkg: syscall, desc: the search is a pure state machine }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(search|engine)/
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tfbisect/tfbisect]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
