version: "2"
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  exclusions:
    rules:
      # There is nowhere to report a failed write to the terminal.
      - linters: [errcheck]
        text: "`fmt\\.Fprint(f|ln)?` is not checked"
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
