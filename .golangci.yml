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
          msg: planners have no clock, so that a workflow can replay them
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
    # Imports point down the first table of docs/architecture.md. Tests may import anything.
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
            - { pkg: github.com/tfbisect/tfbisect/internal/render, desc: imports point downwards }
        below-bisect:
          list-mode: lax
          files: ["${base-path}/internal/run/local/**", "${base-path}/internal/explain/**", "${base-path}/internal/reproduce/**", "${base-path}/internal/run/remote/**", "${base-path}/internal/resolve/**", "${base-path}/internal/source/axis/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/render, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
        sandbox:
          list-mode: lax
          files: ["${base-path}/sandbox/**", "${base-path}/internal/run/sandbox/**", "${base-path}/internal/run/snapshot/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/render, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/run/local, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/resolve, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/search, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/job, desc: imports point downwards }
        registry:
          list-mode: lax
          files: ["${base-path}/registry/**", "${base-path}/internal/tf/module/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/render, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/run/local, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/resolve, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/search, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/job, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/run/sandbox, desc: imports point downwards }
        leaves:
          list-mode: lax
          files: ["${base-path}/release/**", "${base-path}/finding/**", "${base-path}/scenario/**", "!$test"]
          deny:
            - { pkg: github.com/tfbisect/tfbisect/report, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/render, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/bisect, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/run/local, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/resolve, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/search, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/job, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/run/sandbox, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/registry, desc: imports point downwards }
            - { pkg: github.com/tfbisect/tfbisect/internal/tf/module, desc: imports point downwards }
        planners:
          list-mode: lax
          files: ["${base-path}/internal/search/**", "${base-path}/internal/judge/**", "${base-path}/internal/job/**", "${base-path}/internal/trial/**", "!$test"]
          allow:
            - github.com/tfbisect/tfbisect/finding
            - github.com/tfbisect/tfbisect/release
            - github.com/tfbisect/tfbisect/scenario
            - github.com/tfbisect/tfbisect/internal/tf/address
            - github.com/tfbisect/tfbisect/internal/sys/backoff
            - github.com/tfbisect/tfbisect/internal/tf/corefile
            - github.com/tfbisect/tfbisect/internal/source/history
            - github.com/tfbisect/tfbisect/internal/judge
            - github.com/tfbisect/tfbisect/internal/tf/module
            - github.com/tfbisect/tfbisect/internal/job
            - github.com/tfbisect/tfbisect/internal/tf/reduce
            - github.com/tfbisect/tfbisect/internal/tf/mend
            - github.com/tfbisect/tfbisect/internal/source/modsource
            - github.com/tfbisect/tfbisect/internal/run/snapshot
            - github.com/tfbisect/tfbisect/internal/trial
          deny:
            - { pkg: github.com/tfbisect/tfbisect, desc: planners have no I/O }
            - { pkg: context, desc: planners have no I/O }
            - { pkg: math/rand, desc: planners have no I/O }
            - { pkg: net, desc: planners have no I/O }
            - { pkg: os, desc: planners have no I/O }
            - { pkg: sync, desc: planners have no I/O }
            - { pkg: syscall, desc: planners have no I/O }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(search|judge|job|trial)/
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
