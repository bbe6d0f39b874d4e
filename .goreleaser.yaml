version: 2
project_name: tfbisect

before:
  hooks:
    - sh -c 'mkdir -p bin/completions && for shell in bash zsh fish powershell; do go run ./cmd/tfbisect completion $shell >bin/completions/tfbisect.$shell || exit; done'

builds:
  - main: ./cmd/tfbisect
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - README.md
      - CHANGELOG.md
      - SECURITY.md
      - docs/*
      - examples/*
      - action.yml
      - { src: bin/completions/*, dst: completions, strip_parent: true }

checksum:
  name_template: checksums.txt
