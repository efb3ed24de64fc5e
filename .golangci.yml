version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - funlen
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    funlen:
      lines: 80
      statements: 50
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|log\..*|os\.Exit|os\.Std(out|err)|panic)$
          msg: the library never prints, panics or exits
    # The layering. Each rule lists all that a folder may import.
    depguard:
      rules:
        ibmad:
          list-mode: strict
          files: ["**/ibmad/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/internal/
        umad:
          list-mode: strict
          files: ["**/ibmad/umad/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/smp$
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/internal/
            - golang.org/x/sys/unix
            - github.com/pkg/errors
        ibsim:
          list-mode: strict
          files: ["**/ibmad/ibsim/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/internal/
            - golang.org/x/sys/unix
            - github.com/pkg/errors
        local:
          list-mode: strict
          files: ["**/ibmad/local/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/ibmad/umad$
            - github.com/ibkit/ibkit/ibmad/ibsim$
        capture:
          list-mode: strict
          files: ["**/ibmad/capture/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/internal/
            - github.com/google/gopacket
        smp:
          list-mode: strict
          files: ["**/smp/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/internal/
        dump:
          list-mode: strict
          files: ["**/dump/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/smp$
            - github.com/ibkit/ibkit/internal/
        sa:
          list-mode: strict
          files: ["**/sa/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/smp$
            - github.com/ibkit/ibkit/dump$
            - github.com/ibkit/ibkit/internal/
        pma:
          list-mode: strict
          files: ["**/pma/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/smp$
            - github.com/ibkit/ibkit/internal/
        lft:
          list-mode: strict
          files: ["**/lft/*.go", "**/lft/internal/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/smp$
            - github.com/ibkit/ibkit/dump$
            - github.com/ibkit/ibkit/internal/
            - github.com/ibkit/ibkit/lft/internal/
        mlx:
          list-mode: strict
          files: ["**/mlx/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/smp$
            - github.com/ibkit/ibkit/internal/
        health:
          list-mode: lax
          files: ["**/health/*.go", "!$test", "!**/cmd/**"]
          deny:
            - pkg: github.com/ibkit/ibkit/sim
              desc: a check must not depend on the simulator
        sim:
          list-mode: lax
          files: ["**/sim/*.go", "!$test"]
          deny:
            - pkg: github.com/ibkit/ibkit/health
              desc: health is tested on sim
        qos:
          list-mode: strict
          files: ["**/qos/*.go", "!$test", "!**/cmd/**"]
          allow:
            - $gostd
            - github.com/ibkit/ibkit/dump$
            - github.com/ibkit/ibkit/ibmad$
            - github.com/ibkit/ibkit/smp$
            - github.com/ibkit/ibkit/internal/
        examples:
          list-mode: lax
          files: ["**/examples/**/*.go", "!$test"]
          deny:
            - pkg: github.com/ibkit/ibkit/internal
              desc: an example uses only what any program can
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: (_test\.go$|^(cmd|examples)/|^internal/(codecgen|testutil)/)
      - linters: [funlen]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]
