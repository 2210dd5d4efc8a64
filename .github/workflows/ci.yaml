name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
    - uses: actions/checkout@v7
      with:
        persist-credentials: false
        # The release is built from the history.
        fetch-depth: 0
    - uses: actions/setup-go@v7
      with:
        go-version: "1.26"
        check-latest: true
    - uses: actions/cache@v5
      with:
        path: bin/controlplane
        key: controlplane-${{ runner.os }}-${{ hashFiles('hack/controlplane/*') }}
    - run: sudo --preserve-env env "PATH=$PATH" .ci/run
    # The caches are saved as the runner's user.
    - run: sudo chown -R "$USER" bin "$(go env GOCACHE)" "$(go env GOMODCACHE)"
