name: lacode
version: ${VERSION}
arch: ${ARCH}
section: devel
maintainer: The lacode authors
description: Desktop notifications and answers for coding agents on remote hosts
license: MIT
overrides:
  deb: {depends: [openssh-client]}
  rpm: {depends: [/usr/bin/ssh]}
contents:
  - {expand: true, src: "${FILES}/lacode", dst: /usr/bin/lacode}
  # The binaries for hosts of other architectures.
  - {expand: true, src: "${FILES}/lib", dst: /usr/lib/lacode, type: tree}
  - {expand: true, src: "${FILES}/man/*", dst: /usr/share/man/man1/}
  - {expand: true, src: "${FILES}/completions/lacode.bash", dst: /usr/share/bash-completion/completions/lacode}
  - {expand: true, src: "${FILES}/completions/lacode.fish", dst: /usr/share/fish/vendor_completions.d/lacode.fish}
  - {expand: true, src: "${FILES}/completions/lacode.zsh", dst: /usr/share/zsh/vendor-completions/_lacode, packager: deb}
  - {expand: true, src: "${FILES}/completions/lacode.zsh", dst: /usr/share/zsh/site-functions/_lacode, packager: rpm}
  - {src: LICENSE, dst: /usr/share/doc/lacode/copyright}
  - {src: README.md, dst: /usr/share/doc/lacode/README.md}
  - {src: docs, dst: /usr/share/doc/lacode/docs, type: tree}
