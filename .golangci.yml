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
      # Imports run one way. Each package is in one rule, which lists what it may import of ours.
      rules:
        api:
          files: ["**/api/v1alpha1/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery]
        binding:
          files: ["**/internal/binding/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery, sdn.cozystack.io/address-controller/api, sdn.cozystack.io/address-controller/internal/events]
        ledger:
          files: ["**/internal/ledger/*.go", "!$test"]
          list-mode: strict
          allow:
          - $gostd
          - k8s.io/apimachinery
          - k8s.io/utils
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/binding
        events:
          files: ["**/internal/events/*.go", "!$test"]
          list-mode: lax
          deny: &ours
          - pkg: sdn.cozystack.io/address-controller
            desc: imports run one way, as docs/contributors/architecture.md shows
        kube:
          files: ["**/internal/kube/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/internal/events
        controller:
          files: ["**/internal/controller/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/binding
          - sdn.cozystack.io/address-controller/internal/events
          - sdn.cozystack.io/address-controller/internal/kube
          - sdn.cozystack.io/address-controller/internal/ledger
        public:
          files: ["**/pkg/daemon/*.go", "**/pkg/conformance/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
        library:
          files: ["**/pkg/driver/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/events
          - sdn.cozystack.io/address-controller/internal/kube
          - sdn.cozystack.io/address-controller/pkg/daemon
        outsiders:
          files: ["**/internal/drivers/ranges/*.go", "**/examples/driver/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/pkg/driver
        backends:
          files: ["**/internal/drivers/metallb/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/drivers/ranges
          - sdn.cozystack.io/address-controller/pkg/driver
        plugin-commands:
          files: ["**/internal/cli/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/cli/
          - sdn.cozystack.io/address-controller/internal/ledger
        plugin-logic:
          files: ["**/internal/cli/diagnosis/*.go", "**/internal/cli/manage/*.go", "**/internal/cli/restore/*.go", "**/internal/cli/usage/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/binding
          - sdn.cozystack.io/address-controller/internal/cli/editor
          - sdn.cozystack.io/address-controller/internal/cli/kinds
          - sdn.cozystack.io/address-controller/internal/cli/snapshot
          - sdn.cozystack.io/address-controller/internal/cli/textfile
          - sdn.cozystack.io/address-controller/internal/events
          - sdn.cozystack.io/address-controller/internal/kube
          - sdn.cozystack.io/address-controller/internal/ledger
        plugin-migrate:
          files: ["**/internal/cli/migrate/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/binding
          - sdn.cozystack.io/address-controller/internal/cli/
          - sdn.cozystack.io/address-controller/internal/drivers/
          - sdn.cozystack.io/address-controller/internal/kube
          - sdn.cozystack.io/address-controller/internal/ledger
        plugin-cluster:
          files: ["**/internal/cli/editor/*.go", "**/internal/cli/snapshot/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/binding
          - sdn.cozystack.io/address-controller/internal/cli/kinds
          - sdn.cozystack.io/address-controller/internal/kube
          - sdn.cozystack.io/address-controller/internal/ledger
        plugin-text:
          files: ["**/internal/cli/addresslist/*.go", "**/internal/cli/kinds/*.go", "**/internal/cli/textfile/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
        manager:
          files: ["**/cmd/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/controller
          - sdn.cozystack.io/address-controller/pkg/daemon
        range-driver:
          files: ["**/cmd/range-driver/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/internal/drivers/
        plugin:
          files: ["**/cmd/kubectl-ipaddr/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/internal/cli$
          - sdn.cozystack.io/address-controller/internal/drivers/metallb
        conformance:
          files: ["**/cmd/conformance/*.go", "**/cmd/conformance/app/*.go", "**/test/conformance/*.go", "**/test/conformance/runner/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/cmd/conformance/app
          - sdn.cozystack.io/address-controller/pkg/conformance
        test-basics:
          files: ["**/test/controlplane/*.go", "**/test/fixtures/*.go", "**/test/wiretap/*.go", "**/test/compat/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
        test-harness:
          files: ["**/test/harness/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/internal/controller
          - sdn.cozystack.io/address-controller/pkg/daemon
          - sdn.cozystack.io/address-controller/pkg/driver
          - sdn.cozystack.io/address-controller/test/controlplane
          - sdn.cozystack.io/address-controller/test/fixtures
          - sdn.cozystack.io/address-controller/test/wiretap
        test-tools:
          files: ["**/test/health/*.go", "**/test/invariants/*.go", "**/test/lab/*.go", "**/test/perf/*.go", "**/hack/demo/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
          - sdn.cozystack.io/address-controller/api
          - sdn.cozystack.io/address-controller/test/controlplane
          - sdn.cozystack.io/address-controller/test/fixtures
          - sdn.cozystack.io/address-controller/test/harness
          - sdn.cozystack.io/address-controller/test/invariants
        stand-in-cloud:
          files: ["**/examples/driver/cloud/*.go", "**/examples/driver/cmd/cloud/*.go", "!$test"]
          deny: *ours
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
