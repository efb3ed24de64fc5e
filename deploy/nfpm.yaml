# The recipe for the .deb and the .rpm. deploy/package runs it, in the folder that it has filled.
name: ibkit
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
section: net
maintainer: The ibkit maintainers
license: MIT
description: |-
  Tools to diagnose, monitor and configure InfiniBand subnets
  The ibkit command finds what is wrong with a fabric, routes it and plans its QoS.
  ibkit-exporter serves its metrics to Prometheus.
recommends: [procps]
contents:
  - {src: bin/*, dst: /usr/bin/}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: share/ibkit, dst: /usr/share/ibkit, type: tree}
  - {src: share/doc/ibkit, dst: /usr/share/doc/ibkit, type: tree}
  - {src: lib/systemd/system/*, dst: /usr/lib/systemd/system/}
  - {src: lib/udev/rules.d/*, dst: /usr/lib/udev/rules.d/}
scripts:
  postinstall: ../postinstall
