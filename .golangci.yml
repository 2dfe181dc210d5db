version: "2"
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [depguard]
  settings:
    # The floors of docs/architecture.md. Each rule names what its files may import of this module.
    depguard:
      rules:
        ground:
          list-mode: lax
          files: ["${base-path}/internal/**", "!${base-path}/internal/link/**", "!${base-path}/internal/consent/**", "!${base-path}/internal/phone/push/**"]
          allow: [github.com/lacode-dev/lacode/internal/]
          deny:
            - &upwards { pkg: github.com/lacode-dev/lacode/, desc: "a package imports nothing above its floor; see docs/architecture.md" }
        libraries:
          list-mode: lax
          files: ["${base-path}/pool/**", "${base-path}/presets/**", "${base-path}/receiver/**", "${base-path}/relay/**", "${base-path}/tunnel/**", "!$test"]
          allow: [github.com/lacode-dev/lacode/internal/, github.com/lacode-dev/lacode/presets]
          deny: [*upwards]
        # These two are shared by the installer and the commands, so Go lets them be internal nowhere else.
        link:
          list-mode: lax
          files: ["${base-path}/internal/link/**"]
          allow: [github.com/lacode-dev/lacode/internal/, github.com/lacode-dev/lacode/relay, github.com/lacode-dev/lacode/tunnel]
          deny: [*upwards]
        consent:
          list-mode: lax
          files: ["${base-path}/internal/consent/**"]
          allow: [github.com/lacode-dev/lacode/internal/, github.com/lacode-dev/lacode/pool]
          deny: [*upwards]
        # This one takes prompts from the relay's outboxes to the phone.
        push:
          list-mode: lax
          files: ["${base-path}/internal/phone/push/**"]
          allow: [github.com/lacode-dev/lacode/internal/, github.com/lacode-dev/lacode/relay]
          deny: [*upwards]
        below-link-and-consent:
          files:
            - ${base-path}/internal/**
            - ${base-path}/pool/**
            - ${base-path}/receiver/**
            - ${base-path}/relay/**
            - ${base-path}/tunnel/**
          deny:
            - { pkg: github.com/lacode-dev/lacode/internal/link, desc: "it stands above the libraries; see docs/architecture.md" }
            - { pkg: github.com/lacode-dev/lacode/internal/consent, desc: "it stands above the libraries; see docs/architecture.md" }
        plugin:
          list-mode: lax
          files: ["${base-path}/plugin/**", "!$test"]
          allow: [github.com/lacode-dev/lacode/internal/, github.com/lacode-dev/lacode/plugin, github.com/lacode-dev/lacode/pool, github.com/lacode-dev/lacode/presets]
          deny: [*upwards]
  exclusions:
    rules:
      # There is nowhere to report a failed write to the terminal.
      - linters: [errcheck]
        text: "`fmt\\.Fprint(f|ln)?` is not checked"
      # lacode's own names are deprecated only for other programs, which cannot name their internal types.
      - linters: [staticcheck]
        text: "SA1019: .* for lacode's own"
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
