version: "2"
run:
  build-tags: [lab, released]
linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
  - errorlint
  - forbidigo
  - ginkgolinter
  - gocritic
  - gocyclo
  - lll
  - misspell
  - nilerr
  - nolintlint
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  settings:
    depguard:
      rules:
        api:
          files: ["**/api/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery]
        binding:
          files: ["**/internal/binding/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery, sdn.cozystack.io/address-controller/api]
        ledger:
          files: ["**/internal/ledger/**", "!$test"]
          list-mode: strict
          allow:
          - $gostd
          - k8s.io/apimachinery
          - k8s.io/utils
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/binding
        driver:
          files: ["**/internal/rangedriver/**", "!$test"]
          list-mode: lax
          allow: [sdn.cozystack.io/address-controller/api, sdn.cozystack.io/address-controller/internal/rangedriver]
          deny:
          - pkg: sdn.cozystack.io/address-controller
            desc: the driver imports the API alone, as an outsider would
        product:
          files: ["**/cmd/**", "**/internal/**", "!$test"]
          deny:
          - pkg: sdn.cozystack.io/address-controller/test
            desc: the product must not depend on test code
        everywhere:
          deny:
          - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
            desc: test against a real API server
    forbidigo:
      forbid:
      - pattern: ^time\.Sleep$
        msg: wait on a condition
    gocyclo:
      min-complexity: 20
    lll:
      line-length: 150
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
      - name: dot-imports
        arguments:
        - allowedPackages:
          - github.com/onsi/ginkgo/v2
          - github.com/onsi/gomega
          - sdn.cozystack.io/address-controller/test/fixtures
          - sdn.cozystack.io/address-controller/test/harness
    staticcheck:
      dot-import-whitelist:
      - github.com/onsi/ginkgo/v2
      - github.com/onsi/gomega
      - sdn.cozystack.io/address-controller/test/fixtures
      - sdn.cozystack.io/address-controller/test/harness
  exclusions:
    rules:
    - linters: [lll]
      source: "^\\s*// \\+kubebuilder:"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [sdn.cozystack.io/address-controller]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
